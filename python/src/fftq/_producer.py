"""A client's connection and its batches, all on one event loop."""

import asyncio
import contextlib
import itertools
import uuid
from collections.abc import Coroutine
from typing import Any, TypeVar

from ._access import Access, Options
from ._assembly import Assembly
from ._batch import Batch
from ._connection import Connection
from ._errors import ConnectError, Error
from ._progress import progress_bar
from ._queue import Queue
from ._request import Request
from ._result import Result
from ._sender import plan_for_queue
from ._wire import decode_result, output_blob

T = TypeVar("T")
_CONNECT_SECONDS = 20  # longer than a cluster takes to elect a leader


class Producer:
    def __init__(self, url: str | None, options: Options) -> None:
        self.access = Access(url, options)
        self._progress = options.get("progress")
        self._max_job_bytes = options.get("max_job_bytes", 1 << 30)
        self._name = uuid.uuid4().hex
        self._batch_numbers = itertools.count(1)
        self._connection = Connection(self.access, self._end)
        self._queue = Queue(self._connection, self._name, self._dispatch)
        self._batches: dict[str, Batch] = {}
        self._tasks: set[asyncio.Task[Any]] = set()
        self._opening = asyncio.Lock()
        self._opened = False
        self._closed = False
        self._loop: asyncio.AbstractEventLoop | None = None
        self._end_reason: Error | None = None  # why no more results will come

    async def open(self) -> None:
        self._check_event_loop()
        async with self._opening:
            if self._opened:
                return
            try:
                await self._run_until_ended(self._connect())
            except BaseException as error:
                self._end(error if isinstance(error, Error) else Error("the client is closed"))
                await self._connection.close()
                raise
            self._opened = True
            self._start(self._read_results())

    async def run(self, request: Request[T], keep_errors: bool) -> Result[T]:
        await self.open()
        return await self._run_until_ended(self._run(request, keep_errors))

    async def wait_for_withdrawals(self) -> None:
        """Waits until the cancelled batches have been withdrawn."""
        cancelled = [task for task in self._tasks if task.cancelling()]
        if cancelled:
            await asyncio.wait(cancelled)

    async def close(self) -> None:
        if self._loop and self._loop.is_closed():
            return  # nothing can be sent, so what the client has on the server is left to expire
        self._check_event_loop()
        self._end(Error("the client is closed"))
        await self.wait_for_withdrawals()
        if self._closed:
            return
        self._closed = True
        if self._opened and self._connection.is_connected:
            with contextlib.suppress(Error):  # the consumer then expires by itself
                await self._queue.reader.remove()
            await self._queue.withdraw(f"{self._name}.*")
        await self._connection.close()

    def _check_event_loop(self) -> None:
        self._loop = self._loop or asyncio.get_running_loop()
        if self._loop is not asyncio.get_running_loop():
            raise Error("this client belongs to another event loop; make one for each loop")

    async def _connect(self) -> None:
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                await self._connection.open()
                await self._queue.open()
        except TimeoutError:
            raise ConnectError(f"JetStream does not answer at {self.access.address}") from None

    async def _run(self, request: Request[T], keep_errors: bool) -> Result[T]:
        plan = plan_for_queue(request, self._queue, self._max_job_bytes)
        assembly = Assembly(request, plan, keep_errors)
        tag = f"{self._name}.{next(self._batch_numbers)}"
        batch = Batch(self._queue, tag, request, plan, assembly)
        self._batches[tag] = batch
        try:
            with progress_bar(request, self._progress) as progress:
                await batch.run(progress)
        finally:
            del self._batches[tag]
        return Result(request.output, assembly.metrics())

    async def _read_results(self) -> None:
        try:
            await self._queue.reader.run()
        except Error as error:
            self._end(error)

    def _dispatch(self, tag: str, message: bytes) -> None:
        """Passes a result to its batch. It never waits, so a full stream of results drains."""
        batch = self._batches.get(tag)
        try:
            result = decode_result(message)
            is_wanted = batch is not None and batch.receive(result)
        except Error as error:
            if batch:
                batch.fail(error)
            return
        if is_wanted:
            return

        # The result is a repeat, or its batch is over. Free its output unless a job still reads it.
        blob = output_blob(result)
        if not blob or (batch and batch.needs_blob(blob)):
            return
        if not self._end_reason and not self._queue.results.is_shared:
            self._start(self._queue.outputs.remove(tag, blob))

    def _start(self, coroutine: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(coroutine)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def _run_until_ended(self, coroutine: Coroutine[Any, Any, T]) -> T:
        """Runs a coroutine. If the producer ends first, it raises the reason for that."""
        if self._end_reason:
            coroutine.close()
            raise self._end_reason
        try:
            return await self._start(coroutine)
        except asyncio.CancelledError:
            caller = asyncio.current_task()
            if self._end_reason and caller and not caller.cancelling():
                raise self._end_reason from None
            raise

    def _end(self, reason: Error) -> None:
        self._end_reason = self._end_reason or reason
        for task in self._tasks:
            if not task.cancelling():  # cancelling it again would interrupt its withdrawal
                task.cancel()
