"""Any queue on a client's server, which need not be one of its own. Nothing here creates one."""

import contextlib
import enum
from datetime import datetime
from functools import partial

from nats.aio.msg import Msg

from .. import _jetstream as js
from .._batch_key import OLD_PYTHON_ID, WHOLE_GROUP, BatchKey, consumer_name
from .._connection import Connection, status_of
from .._errors import DeniedError, Error
from .._retry import NoRespondersError
from .._stream import Stream

_BETWEEN_PULLS_SECONDS = 2


class Attendance(enum.Enum):
    """What is known of a queue's workers."""

    NONE = enum.auto()
    SILENT = enum.auto()  # they hold jobs and ask for no more, so they are busy or dead
    ASKING = enum.auto()  # they ask for jobs, but answer no roll call, as those of 0.1.0
    ANSWERING = enum.auto()
    UNKNOWN = enum.auto()


class ProducerState(enum.Enum):
    GONE = enum.auto()
    SILENT = enum.auto()  # it is suspended, or was killed in the last minute
    ALIVE = enum.auto()


def seconds_between(earlier: str, later: str) -> float:
    """Both are the server's timestamps."""
    return (datetime.fromisoformat(later) - datetime.fromisoformat(earlier)).total_seconds()


async def visible_queues(connection: Connection) -> list["QueueView"]:
    """Returns the client's queues if it has named any, and otherwise all that it may list."""
    names = connection.access.queues
    if not connection.access.names_queues:
        with contextlib.suppress(DeniedError):
            query = {"subject": "fft.jobs.>"}
            reply = await connection.retry(partial(js.call, connection, "STREAM.NAMES", query))
            streams = sorted(reply.get("streams") or [])
            names = [s.removeprefix("FFT_JOBS_") for s in streams if s.startswith("FFT_JOBS_")]
    return [QueueView(connection, name) for name in names]


class QueueView:
    """Each method tries once."""

    def __init__(self, connection: Connection, name: str = "") -> None:
        """By default it is of the connection's own queue."""
        name = name or connection.access.queue
        self.connection = connection
        self.name = name
        self.may_call_roll = True  # as far as is known
        self.jobs = Stream(connection, "jobs", queue=name)
        self.results = Stream(connection, "results", queue=name)
        self.batches = Stream(connection, "batches", queue=name)
        self._inputs = Stream(connection, "inputs", queue=name)
        self._outputs = Stream(connection, "outputs", queue=name)

    async def last_message(self, stream: Stream, subject: str) -> Msg | None:
        endpoint = f"DIRECT.GET.{stream.name}.{stream.prefix}{subject}"
        try:
            message = await self.connection.request(
                self.connection.api_subject(endpoint), wants_headers=True
            )
        except NoRespondersError:  # the stream is missing, or allows no direct gets
            return None
        return None if status_of(message) else message

    async def attendance(self) -> tuple[Attendance, float]:
        """Also returns the workers' --ack-wait in seconds, if they are silent."""
        if await self._call_roll():
            return Attendance.ANSWERING, 0
        try:
            endpoint = f"CONSUMER.INFO.{self.jobs.name}.workers"
            info = await js.call_if_exists(self.connection, endpoint) or {}
        except Error:
            return Attendance.UNKNOWN, 0
        if info.get("num_waiting"):
            return Attendance.ASKING, 0
        if info.get("num_ack_pending"):
            return Attendance.SILENT, info["config"]["ack_wait"] / 1e9
        return Attendance.NONE, 0

    async def _call_roll(self) -> bool:
        """Reports whether a worker has answered. A denial is not tried again."""
        if not self.may_call_roll:
            return False
        try:
            await self.connection.request(f"fft.workers.{self.name}")
        except Error as error:
            self.may_call_roll = not isinstance(error, DeniedError)
            return False
        return True

    async def producer_state(self, key: BatchKey) -> ProducerState:
        """Goes by an attached batch's consumer. If the user may not see it, it counts as alive."""
        owner = key.whole.tag
        name = f"results_{owner}" if OLD_PYTHON_ID.fullmatch(owner) else consumer_name(owner)
        try:
            endpoint = f"CONSUMER.INFO.{self.results.name}.{name}"
            info = await js.call_if_exists(self.connection, endpoint)
        except DeniedError:
            return ProducerState.ALIVE
        if not info:
            return ProducerState.GONE
        last_active = info["delivered"].get("last_active") or info["created"]
        if info["num_waiting"] or seconds_between(last_active, info["ts"]) < _BETWEEN_PULLS_SECONDS:
            return ProducerState.ALIVE
        return ProducerState.SILENT

    async def remove(self, key: BatchKey, *, keeps_results: bool = False) -> None:
        """Removes a batch's jobs first, so that no more of the rest will come."""
        streams = [self.jobs, self._inputs]
        if not keeps_results:
            streams += [self.results, self._outputs]
        for stream in streams:
            await stream.purge(f"{key.tag}.>")
            if stream in (self.jobs, self.results):  # a blob's subject goes on after its tag
                await stream.purge(key.tag)
        with contextlib.suppress(DeniedError):  # then this user has written no record
            await self.batches.purge(f"{key.group}.record.{key.call}")
            if key.call == WHOLE_GROUP:
                await self.batches.purge(f"{key.group}.notes.*")
