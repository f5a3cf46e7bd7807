"""Keeps a call's reads, or its writes, off the event loop."""

import asyncio
import contextlib
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")


class IOThread:
    """Runs functions one at a time, in order. Once one fails or is cancelled, the call is over."""

    def __init__(self, name: str) -> None:
        self._executor = ThreadPoolExecutor(1, name)
        self._stop_reason: BaseException | None = None

    async def run(self, function: Callable[[], T]) -> T:
        """If it is cancelled, it ends only once the function has stopped using the arrays."""
        running = self._executor.submit(self._call, function)
        ended = asyncio.wrap_future(running)
        try:
            await asyncio.wait([ended])
        except asyncio.CancelledError:
            self._stop_reason = self._stop_reason or CancelledError()
            running.cancel()
            while not running.done():
                with contextlib.suppress(asyncio.CancelledError):
                    await asyncio.wait([ended])
            raise
        finally:
            ended.cancel()  # this also keeps asyncio from logging an error that nobody has read
        return running.result()

    def raise_if_stopped(self) -> None:
        """A long function calls this between its steps."""
        if self._stop_reason:
            raise self._stop_reason

    def close(self) -> None:
        self._executor.shutdown(wait=False)

    def _call(self, function: Callable[[], T]) -> T:
        self.raise_if_stopped()
        try:
            return function()
        except Exception as error:
            self._stop_reason = error
            raise
