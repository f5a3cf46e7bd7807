"""Runs a producer on an event loop in its own thread, since the caller's may already run one."""

import asyncio
import contextlib
import os
import threading
from collections.abc import Coroutine
from concurrent.futures import CancelledError, Future
from functools import partial
from typing import Any, TypeVar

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
        self._producer = producer
        self._pid = os.getpid()
        self._loop = new_event_loop()
        self._closing = asyncio.Event()
        self._lock = threading.Lock()
        self._is_open = True
        self._thread = threading.Thread(target=self._run, name="fftq", daemon=True)
        self._thread.start()

    @property
    def may_block(self) -> bool:
        """Whether the calling thread may wait for a call. If not, `wait` raises the reason."""
        is_own_thread = threading.current_thread() is self._thread
        return self._is_open and os.getpid() == self._pid and not is_own_thread

    def start(self, coroutine: Coroutine[Any, Any, T]) -> Future[T]:
        """The future's `cancel` returns only once nothing writes to the call's output."""
        if os.getpid() == self._pid:
            with self._lock:
                if self._is_open:
                    future: Future[T] = Future()
                    self._loop.call_soon_threadsafe(self._begin, coroutine, future)
                    return future
        coroutine.close()
        if self._is_open:
            raise Error("a client does not survive a fork")
        raise Error("the client is closed")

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
                self.start(self._producer.wait_for_withdrawals()).result()

    def close(self) -> None:
        if os.getpid() != self._pid:
            return
        with self._lock:
            if self._is_open:
                self._is_open = False
                self._loop.call_soon_threadsafe(self._closing.set)
        if threading.current_thread() is not self._thread:
            self._thread.join()

    def _begin(self, coroutine: Coroutine[Any, Any, T], future: Future[T]) -> None:
        task = self._loop.create_task(coroutine)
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
            await self._producer.wait_for_transfers()

        with contextlib.suppress(Error, CancelledError):  # closing stops the task too
            self.start(stop()).result()

    def _run(self) -> None:
        try:
            self._loop.run_until_complete(self._serve())
        finally:
            self._loop.close()

    async def _serve(self) -> None:
        await self._closing.wait()
        await self._producer.close()
        others = asyncio.all_tasks() - {asyncio.current_task()}
        if others:
            # Give the calls under way time to report that the client is closed.
            await asyncio.wait(others, timeout=0.1)
            for task in others:
                task.cancel()
            await asyncio.wait(others, timeout=1)
