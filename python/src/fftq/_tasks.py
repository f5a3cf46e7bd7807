"""Running coroutines side by side."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any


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


def start(
    tasks: asyncio.TaskGroup, coroutine: Coroutine[Any, Any, None], release: Callable[[], None]
) -> None:
    """Runs a coroutine in a group, and then calls `release`, even if it never got to run."""
    try:
        task = tasks.create_task(coroutine)
    except RuntimeError:  # another task has failed, and the group is about to cancel the caller
        coroutine.close()
        release()
        raise asyncio.CancelledError from None
    task.add_done_callback(lambda _: release())


@contextlib.asynccontextmanager
async def stoppable() -> AsyncIterator[Callable[[Exception], None]]:
    """Yields a function that cancels the block, wherever it waits, and has it raise an error."""
    reasons: list[Exception] = []

    def stop(reason: Exception) -> None:
        reasons.append(reason)
        deadline.reschedule(0)

    try:
        async with asyncio.timeout(None) as deadline:
            yield stop
    except TimeoutError:
        if reasons:
            raise reasons[0] from None
        raise
