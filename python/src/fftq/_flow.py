"""Decides how many bytes may be in flight, as internal/transport/flow does in Go.

It follows what it measures, and aims at about a second's worth. That fills a fast link, and does
not flood a slow one.
"""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

TARGET_SECONDS = 1.0  # how long a thing should be in flight
FIRST_LINK_BYTES = 256 << 10  # about a second on the slowest link that fftq is made for, 2 Mbit/s
MIN_ON_LINK = 2  # messages, so that one travels while another is answered
MAX_GROWTH = 4  # of a limit, in one round trip

_MAX_LINK_BYTES = 16 << 20  # keeps a fast link busy without flooding the server


class Mark(NamedTuple):
    """The moment at which something was sent."""

    time: float
    delivered_bytes: int


class Gauge:
    """Turns measured deliveries into a limit on the bytes in flight."""

    def __init__(self, first_bytes: int, max_bytes: int) -> None:
        self.limit = first_bytes
        self._max_bytes = max_bytes
        self._delivered_bytes = 0

    def mark(self, now: float) -> Mark:
        return Mark(now, self._delivered_bytes)

    def record(self, sent: Mark, size: int, now: float, target: float = TARGET_SECONDS) -> None:
        """Notes a delivery that should have taken no longer than `target` seconds.

        All that was delivered meanwhile gives the rate. So one slow delivery among many quick ones
        does not lower the limit much.
        """
        self._delivered_bytes += size
        took = max(now - sent.time, 1e-6)
        meanwhile = self._delivered_bytes - sent.delivered_bytes
        fitting = int(meanwhile * min(target / took, MAX_GROWTH))
        if took <= target:  # this proves that so much fits, and not that more would not
            fitting = max(fitting, self.limit)
        self.limit = min(fitting, self._max_bytes)


class Slot:
    """One thing's space in a window. Only the first call of `done` or `cancel` counts."""

    def __init__(self, window: "Window", size: int, wake: Callable[[], object]) -> None:
        self.size = size
        self.wake = wake
        self.sent: Mark | None = None  # None unless it is in flight
        self.is_freed = False
        self._window = window

    @property
    def age(self) -> float:
        return time.monotonic() - self.sent.time if self.sent else 0.0

    def done(self, target: float = TARGET_SECONDS) -> None:
        """Frees the space of a thing that has been delivered."""
        self._window.free(self, target)

    def cancel(self) -> None:
        """Frees the space of a thing whose time says nothing about the link."""
        if not self.is_freed:
            self._window.free(self, None)

    def __enter__(self) -> None:
        """Holds the space during a block, whose time counts as a delivery's unless it raises."""

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if error_type:
            self.cancel()
        else:
            self.done()


class Window:
    """Lets things go, in turn, while the bytes in flight are within a limit. Threads may share it.

    `min_count` things may be in flight however slow they are, so that the link never idles.
    `max_bytes` is exceeded only by one thing alone.
    """

    def __init__(self, *, first_bytes: int, max_bytes: int, min_count: int) -> None:
        self.max_bytes = max_bytes
        self._min_count = min_count
        self._gauge = Gauge(first_bytes, max_bytes)
        self._lock = threading.Lock()
        self._bytes = 0
        self._count = 0
        self._waiting: deque[Slot] = deque()

    def weight_of(self, size: int, max_count: int) -> int:
        """Returns the space to take for a thing, so that 2 to `max_count` fit in a full window."""
        return min(max(size, self.max_bytes // max_count), self.max_bytes // 2)

    def reserve(self, size: int, wake: Callable[[], object]) -> Slot:
        """Returns a slot at once. If it is not yet in flight, some thread will call `wake`."""
        slot = Slot(self, size, wake)
        with self._lock:
            if not self._waiting and self._fits(size):
                self._admit(slot)
            else:
                self._waiting.append(slot)
        return slot

    async def acquire(self, size: int) -> Slot:
        loop = asyncio.get_running_loop()
        loop_thread = threading.get_ident()
        admitted = asyncio.Event()

        def wake() -> None:
            if threading.get_ident() == loop_thread:
                admitted.set()
            else:
                loop.call_soon_threadsafe(admitted.set)  # this takes three system calls

        slot = self.reserve(size, wake)
        if not slot.sent:
            try:
                await admitted.wait()
            except asyncio.CancelledError:
                slot.cancel()
                raise
        return slot

    def free(self, slot: Slot, target: float | None) -> None:
        with self._lock:
            if slot.sent:
                if target is not None:
                    self._gauge.record(slot.sent, slot.size, time.monotonic(), target)
                slot.sent = None
                self._bytes -= slot.size
                self._count -= 1
            elif slot in self._waiting:
                self._waiting.remove(slot)
            slot.is_freed = True
            while self._waiting and self._fits(self._waiting[0].size):
                following = self._waiting.popleft()
                self._admit(following)
                following.wake()

    def _fits(self, size: int) -> bool:
        total = self._bytes + size
        if self._count == 0 or total <= self._gauge.limit:
            return True
        return self._count < self._min_count and total <= self.max_bytes

    def _admit(self, slot: Slot) -> None:
        self._bytes += slot.size
        self._count += 1
        slot.sent = self._gauge.mark(time.monotonic())


def link_window() -> Window:
    """Returns a window for messages on their way to or from the server."""
    return Window(first_bytes=FIRST_LINK_BYTES, max_bytes=_MAX_LINK_BYTES, min_count=MIN_ON_LINK)
