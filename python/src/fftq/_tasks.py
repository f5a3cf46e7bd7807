"""Running coroutines side by side."""

import asyncio
import contextlib
from collections.abc import AsyncIterator


@contextlib.asynccontextmanager
async def group() -> AsyncIterator[asyncio.TaskGroup]:
    """A TaskGroup that raises its first error unwrapped, so that callers can catch it by type."""
    try:
        async with asyncio.TaskGroup() as tasks:
            yield tasks
        return
    except ExceptionGroup as errors:
        first = errors.exceptions[0]
    raise first


class FlowWindow:
    """Bounds the bytes in flight. Callers are served in turn, so a large one is not starved."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._free_bytes = size
        self._waiters_lock = asyncio.Lock()
        self._freed = asyncio.Event()

    async def acquire(self, size: int) -> None:
        async with self._waiters_lock:
            while self._free_bytes < size:
                self._freed.clear()
                await self._freed.wait()
            self._free_bytes -= size

    def release(self, size: int) -> None:
        self._free_bytes += size
        self._freed.set()
