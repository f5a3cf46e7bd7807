"""Runs a producer on an event loop in its own thread, since the caller's may already run one."""

import asyncio
import contextlib
import os
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import CancelledError, Future
from functools import partial
from typing import Any, TypeVar

from . import _fork
from ._errors import Error
from ._loop import new_event_loop
from ._producer import Producer

T = TypeVar("T")


def _pass_on_outcome(future: Future[T], task: asyncio.Task[T]) -> None:
    if task.cancelled():
        future.cancel()
        future.set_running_or_notify_cancel()
        return
    error = task.exception()
    if not future.set_running_or_notify_cancel():
        return
    if error:
        future.set_exception(error)
    else:
        future.set_result(task.result())


class ProducerThread:
    def __init__(self, producer: Producer) -> None:
        self.producer = producer
        self._pid = os.getpid()
        self._loop = new_event_loop()
        self._closing = asyncio.Event()
        self._lock = threading.Lock()
        self._is_open = True
        self._thread = threading.Thread(target=self._run, name="fftq", daemon=True)
        self._calls = 0
        _fork.leave_to_parent(self)
        self._thread.start()

    @property
    def has_calls(self) -> bool:
        return self._calls > 0

    @property
    def may_block(self) -> bool:
        """Whether the calling thread may wait for a call. If not, `wait` raises the reason."""
        is_own_thread = threading.current_thread() is self._thread
        return self._is_open and os.getpid() == self._pid and not is_own_thread

    def start(
        self, coroutine: Coroutine[Any, Any, T], future: Future[T] | None = None
    ) -> Future[T]:
        """The future's `cancel` returns only once nothing writes to the call's output."""
        if os.getpid() == self._pid:
            with self._lock:
                if self._is_open:
                    future = future or Future()
                    self._loop.call_soon_threadsafe(self._begin, coroutine, future)
                    return future
        coroutine.close()
        raise self.producer.end_reason or Error("the client is closed")

    def wait(self, coroutine: Coroutine[Any, Any, T]) -> T:
        if threading.current_thread() is self._thread:
            coroutine.close()
            raise Error("a future's callback cannot wait for its own client; use submit")
        future = self.start(coroutine)
        try:
            return future.result()
        finally:
            was_interrupted = future.cancel()  # it is still running only after Ctrl-C
            if was_interrupted:
                self.start(self.producer.wait_for_withdrawals()).result()

    def close(self) -> None:
        if os.getpid() != self._pid:
            return
        with self._lock:
            if self._is_open:
                self._is_open = False
                self._loop.call_soon_threadsafe(self._closing.set)
        if threading.current_thread() is not self._thread:
            self._thread.join()

    def close_when(self, condition: Callable[[], bool], seconds: float) -> None:
        """Checks a condition every so many seconds, in its own thread."""

        def check() -> None:
            if condition():
                self.close()
            else:
                self._loop.call_later(seconds, check)

        self._loop.call_soon_threadsafe(self._loop.call_later, seconds, check)

    def _count_end(self, _: object) -> None:
        self._calls -= 1

    def _begin(self, coroutine: Coroutine[Any, Any, T], future: Future[T]) -> None:
        self._calls += 1
        task = self._loop.create_task(coroutine)
        task.add_done_callback(self._count_end)
        task.add_done_callback(partial(_pass_on_outcome, future))
        future.add_done_callback(partial(self._stop_if_cancelled, task))

    def _stop_if_cancelled(self, task: asyncio.Task[T], future: Future[T]) -> None:
        if not future.cancelled() or task.done():
            return
        if threading.current_thread() is self._thread:
            task.cancel()
            return

        async def stop() -> None:
            task.cancel()
            await self.producer.wait_for_transfers()

        with contextlib.suppress(Error, CancelledError):  # closing stops the task too
            self.start(stop()).result()

    def _run(self) -> None:
        try:
            self._loop.run_until_complete(self._serve())
        finally:
            self._loop.close()

    async def _serve(self) -> None:
        await self._closing.wait()
        await self.producer.close()
        others = asyncio.all_tasks() - {asyncio.current_task()}
        if others:
            # Give the calls under way time to report that the client is closed.
            await asyncio.wait(others, timeout=0.1)
            for task in others:
                task.cancel()
            await asyncio.wait(others, timeout=1)
