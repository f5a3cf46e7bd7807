"""Says what a batch waits for when no result comes. The Go package producer has the same rule."""

import contextlib
import time
from functools import partial

from . import _jetstream as js
from ._errors import DeniedError, Error
from ._optional import OptionalRequest
from ._queue import Queue
from ._retry import CannotWriteError, log
from ._wire import Map

_LOOK_SECONDS = 0.75  # a batch asks every second, and one look serves all of a client's batches
_REPEAT_SECONDS = 300  # between two lines that give the same reason
_NEARLY_FULL = 0.75
# How long a silence is before busy workers are worth a warning.
_SHARED_SECONDS = 2
_ALONE_SECONDS = 10

_NO_WORKER = "waiting for a worker; `fftq worker` starts one"
_UNABLE = "waiting for a worker that can do the job: %s"
_NO_ROOM = (
    "waiting for room: results that nobody has collected fill %s; "
    "a larger --stream-bytes makes more"
)
_STUCK = (
    "waiting for workers that hold jobs and ask for no more: they are busy, or have died; "
    "`fftq worker` starts another"
)
_TAKING_TURNS = (
    "waiting for busy workers, which this batch shares with %s; `fftq batches` lists them"
)
_IN_ORDER = "waiting for busy workers, with up to %s ahead; `fftq batches` lists them"
_OWN_JOBS = "waiting for busy workers, which have jobs of this batch or of other queues"
_UNKNOWN = "waiting for a worker, or for busy ones: this user may not ask which"

# A message for the log, and then its arguments.
_Reason = tuple[str, *tuple[object, ...]]


class WaitExplainer:
    def __init__(self, queue: Queue, group: str) -> None:
        """`group` is the first two tokens of the client's own tags."""
        self._queue = queue
        self._connection = queue.connection
        self._name = queue.connection.access.queue
        self._group = group
        self._roll_call = OptionalRequest()
        self._consumer_info = OptionalRequest()
        self._next_look = 0.0
        self._last_message = ""
        self._last_logged = 0.0

    async def explain(self, silence: float, *, has_worker: bool) -> None:
        """Logs why a batch has had no result for so many seconds, unless it has said so already.

        `has_worker` says that a worker is known to have one of the batch's jobs.
        """
        now = time.monotonic()
        if now < self._next_look:
            return
        self._next_look = now + _LOOK_SECONDS
        reason = None
        with contextlib.suppress(Error):  # a server that is away is reported elsewhere
            reason = await self._find_reason(silence, has_worker)
        if not reason:
            return
        message, *arguments = reason
        if message != self._last_message or now - self._last_logged >= _REPEAT_SECONDS:
            self._last_message = message
            self._last_logged = now
            log.warning(f"queue %s: {message}", self._name, *arguments)

    async def _find_reason(self, silence: float, has_worker: bool) -> _Reason | None:
        try:
            await self._queue.check_disk()
        except CannotWriteError as error:
            return (f"{error.headline}: %s", error)

        lack = await self._call_roll()
        is_answered = lack is not None
        consumer = None if is_answered or has_worker else await self._workers_consumer()
        asks_for_nothing = consumer is not None and not consumer.get("num_waiting")
        if consumer is not None and asks_for_nothing and not consumer.get("num_ack_pending"):
            return (_NO_WORKER,)
        for stream in self._queue.answer_streams:
            if await stream.fullness() > _NEARLY_FULL:
                return (_NO_ROOM, stream.name)
        if consumer and asks_for_nothing and silence > consumer["config"]["ack_wait"] / 1e9:
            return (_STUCK,)

        if has_worker or silence < _SHARED_SECONDS:
            return None
        if lack:
            return (_UNABLE, lack)
        if not is_answered and consumer is None:
            return (_UNKNOWN,) if silence >= _ALONE_SECONDS else None
        others = await self._count_other_groups()
        if others:
            batches = "1 other batch" if others == 1 else f"{others} other batches"
            return (_TAKING_TURNS if is_answered else _IN_ORDER, batches)
        return (_OWN_JOBS,) if silence >= _ALONE_SECONDS else None

    async def _call_roll(self) -> str | None:
        """Returns why no worker can do one of the client's jobs, which is usually "".

        Returns None if no worker answers. Those of 0.1.0 do not.
        """
        ask = partial(self._connection.request, f"fft.workers.{self._name}", self._group.encode())
        try:
            answer = await self._roll_call(ask)
        except Error:
            if not self._connection.is_connected:
                raise
            return None
        return answer.data.decode(errors="replace")

    async def _workers_consumer(self) -> Map | None:
        """Returns its state, which is empty if it is missing, or None if the user may not ask."""
        endpoint = f"CONSUMER.INFO.{self._queue.jobs.name}.workers"
        try:
            info = await self._consumer_info(partial(js.call_if_exists, self._connection, endpoint))
        except DeniedError:
            return None
        return info or {}

    async def _count_other_groups(self) -> int:
        groups = set(map(_group_of, await self._queue.jobs.count_by_subject(">")))
        return len(groups - {self._group})


def _group_of(tag: str) -> str:
    """Workers give each group a turn."""
    tokens = tag.split(".")
    return ".".join(tokens[:2]) if tokens[0] in ("attached", "detached") else tag
