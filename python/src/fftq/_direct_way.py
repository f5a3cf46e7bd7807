"""What all of a client's direct transfers have in common."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from nats.aio.msg import Msg

from ._connection import OFFERS_PREFIX, Connection
from ._direct import Dialer, Offer, Transfer, decode_offer
from ._flow import FIRST_LINK_BYTES, MAX_GROWTH, Window
from ._pause import Pause
from ._queue import MIN_JOBS_IN_FLIGHT

T = TypeVar("T")

MAX_BUNDLES = 64  # in flight. Each may need a thread at once, since a worker does not wait long.
_MAX_BYTES = 256 << 20  # in flight: sixteen of the largest bundles
_BUNDLE_SECONDS = 0.1  # how long one should take, from its offer to the end of its output
_MAX_BREAKS = 3  # transfers that may break, one after another, before the way is paused
_REMEMBERED_SIZES = 64
_MAX_KNOWN_WORKERS = 1024
_TIDY_SECONDS = 10


def _sending_window() -> Window:
    return Window(first_bytes=FIRST_LINK_BYTES, max_bytes=_MAX_BYTES, min_count=1)


class BundleSize:
    """How many jobs a bundle should have. It starts at one, and follows their measured time."""

    def __init__(self) -> None:
        self.jobs = 1

    def record(self, jobs: int, seconds: float) -> None:
        fitting = int(jobs * min(_BUNDLE_SECONDS / max(seconds, 1e-6), MAX_GROWTH))
        if seconds <= _BUNDLE_SECONDS:  # a bundle may have been small for other reasons
            fitting = max(fitting, self.jobs)
        self.jobs = max(fitting, 1)


class DirectWay:
    """A bundle takes space in three windows, each for a shorter time than the one before.

    - `window`, until its result is in;
    - `announced`, from when its job is published until the worker has its inputs;
    - `sending`, while those are written. On a slow link they then go one after another, so that
      one's output comes back while the next goes out. Each worker has such a window too, so that
      one whose link is crowded does not keep the others waiting.
    """

    def __init__(
        self, connection: Connection, owner: str, receive: Callable[[str, Offer], None]
    ) -> None:
        """Calls `receive` with the tag and the offer for each job whose tag is `owner.*`."""
        self.window = Window(
            first_bytes=_MAX_BYTES, max_bytes=_MAX_BYTES, min_count=MIN_JOBS_IN_FLIGHT
        )
        self.announced = Window(first_bytes=FIRST_LINK_BYTES, max_bytes=_MAX_BYTES, min_count=2)
        self.sending = _sending_window()
        self.pause = Pause()
        self.dialer = Dialer()

        self._connection = connection
        self._receive = receive
        self._prefix = f"{OFFERS_PREFIX}{connection.access.queue}."
        self._subject = f"{self._prefix}{owner}.*"
        self._subscribing = asyncio.Lock()
        self._may_subscribe: bool | None = None  # None until it has been tried
        self._threads = ThreadPoolExecutor(MAX_BUNDLES, "fftq-direct")
        self._sizes: dict[Hashable, BundleSize] = {}  # the most recently used is last
        self._sending_to: dict[str, Window] = {}  # by the worker's address
        self._breaks = 0  # since a transfer last succeeded
        self._last_break = 0.0

    async def receives_offers(self) -> bool:
        """Subscribes to offers when it is first called. Reports whether the user may do that."""
        async with self._subscribing:
            if self._may_subscribe is None:
                subscribe = self._connection.subscribe_if_allowed
                self._may_subscribe = await subscribe(self._subject, self._on_offer)
        return self._may_subscribe

    def window_to(self, address: str) -> Window:
        if address not in self._sending_to:
            if len(self._sending_to) == _MAX_KNOWN_WORKERS:
                self._sending_to.clear()  # most are gone, and the others are soon measured again
            self._sending_to[address] = _sending_window()
        return self._sending_to[address]

    def bundle_size(self, kind: Hashable) -> BundleSize:
        """Returns the size for a kind of job, so that a batch starts where a like one has ended."""
        size = self._sizes.pop(kind, BundleSize())
        self._sizes[kind] = size  # it is now the last
        if len(self._sizes) > _REMEMBERED_SIZES:
            del self._sizes[next(iter(self._sizes))]
        return size

    def in_thread(self, function: Callable[[], T]) -> asyncio.Future[T]:
        return asyncio.get_running_loop().run_in_executor(self._threads, function)

    async def run(self, transfer: Transfer) -> bool:
        """Runs a transfer. If it is cancelled, it ends only once the arrays are out of use."""
        began = time.monotonic()
        loop = asyncio.get_running_loop()
        has_ended = asyncio.Event()

        def wake(_: object) -> None:
            with contextlib.suppress(RuntimeError):  # the loop has been closed meanwhile
                loop.call_soon_threadsafe(has_ended.set)

        running = self._threads.submit(transfer.run)
        running.add_done_callback(wake)
        try:
            await has_ended.wait()
            has_output = running.result()
        except OSError:
            self._count_break(began)
            raise
        except asyncio.CancelledError:
            uses_arrays = transfer.abort()
            while uses_arrays and not running.done():
                with contextlib.suppress(asyncio.CancelledError):
                    await has_ended.wait()
            raise
        self._breaks = 0
        return has_output

    @property
    def keeps_breaking(self) -> bool:
        """Whether something seems to be in the way of transfers, such as a firewall."""
        return self._breaks >= _MAX_BREAKS

    async def close_unused_connections(self) -> None:
        """Runs until it is cancelled."""
        while True:
            await asyncio.sleep(_TIDY_SECONDS)
            self.dialer.close_unused()

    def close(self) -> None:
        self.dialer.close()
        self._threads.shutdown(wait=False)

    def _count_break(self, began: float) -> None:
        """A worker that dies breaks several transfers at once, and they count as one."""
        if began >= self._last_break:
            self._last_break = time.monotonic()
            self._breaks += 1

    async def _on_offer(self, message: Msg) -> None:
        offer = decode_offer(message.data)
        if offer:
            self._receive(message.subject.removeprefix(self._prefix), offer)
