"""A client's connection and its batches, all on one event loop."""

import asyncio
import contextlib
import itertools
import secrets
from collections.abc import Coroutine
from typing import Any, TypeVar

from ._access import Access, Options
from ._assembly import Assembly
from ._batch import Batch
from ._batch_log import BatchKey
from ._blocking_call import BlockingCaller
from ._call import Caller, fits_call
from ._connection import Connection
from ._direct import Offer
from ._direct_way import DirectWay
from ._errors import CANCELLED, BatchCancelledError, ConnectError, Error, JobError
from ._oversight import Oversight
from ._progress import Progress, progress_bar
from ._queue import Queue
from ._request import Request
from ._result import Result
from ._retry import log
from ._sender import Sender
from ._shares import Shares
from ._wire import decode_result, output_blob

T = TypeVar("T")
_CONNECT_SECONDS = 20  # longer than a cluster takes to elect a leader
_NAME_LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"


class Producer:
    def __init__(self, url: str | None, options: Options) -> None:
        self.access = Access(url, options)
        self._progress = options.get("progress")
        self._max_job_bytes = options.get("max_job_bytes", 1 << 30)
        self._shares = Shares(options.get("shares") or {})
        # Workers know a name of this form, and clear up after its client if that is killed.
        self._name = "attached." + "".join(secrets.choice(_NAME_LETTERS) for _ in range(26))
        self._batch_numbers = itertools.count(1)
        self._connection = Connection(self.access, self._end)
        self._queue = Queue(self._connection, self._name, self._dispatch)
        self._oversight = Oversight(self._queue, self._name)
        self._cancellations = self._oversight.cancellations
        self._is_auto = self.access.transport == "auto"
        self._caller = Caller(self._connection)
        self._blocking_caller = BlockingCaller(
            self._queue, self._caller, f"{self._name}.0", self._max_job_bytes
        )
        self._direct_way = DirectWay(self._connection, self._name, self._dispatch_offer)
        self._batches: dict[str, Batch] = {}  # by tag
        self._batch_tasks: dict[asyncio.Task[Any], Batch] = {}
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
            self._start(self._cancellations.run())
            self._start(self._direct_way.close_unused_connections())

    async def run(self, request: Request[T], is_submitted: bool) -> Result[T]:
        """Only a submitted request's result has the axes and the measured errors."""
        await self.open()
        if self._end_reason:
            raise self._end_reason
        key = BatchKey(self._name, str(next(self._batch_numbers)))
        cancellation = self._cancellations.error_of(key)  # one of all the client's calls
        if cancellation:
            raise cancellation
        files = {}
        if self._shares.may_hold(request):
            files = await asyncio.to_thread(self._shares.locate, request)
        sender = Sender(self._queue, key.tag, request, files, self._max_job_bytes)
        assembly = Assembly(request, sender.plan, keep_errors=is_submitted)

        if not await self._try_call(sender, assembly):
            await self._run_until_ended(self._run_batch(key, sender, assembly))
        return await assembly.described_result() if is_submitted else assembly.result()

    def try_blocking_call(self, request: Request[T]) -> Result[T] | None:
        """Runs in any thread but the event loop's. Returns None if `run` must do the request."""
        if self._end_reason or self._cancellations.cover_all_calls:
            return None
        if self._progress or self._shares.may_hold(request):
            return None
        return self._blocking_caller.call(request)

    async def wait_for_transfers(self) -> None:
        """Waits until nothing writes to the outputs of the cancelled batches."""
        for task, batch in list(self._batch_tasks.items()):
            if task.cancelling():
                await batch.is_at_rest.wait()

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
        self._direct_way.close()
        await self._oversight.wait_until_idle()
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
            why = self._connection.retry.last_warning or "JetStream does not answer"
            raise ConnectError(f"opening the queue at {self.access.address}: {why}") from None

    async def _try_call(self, sender: Sender, assembly: Assembly[Any]) -> bool:
        """Reports whether a call has done the batch."""
        if not self._is_auto or not fits_call(sender) or self._queue.results.is_shared:
            return False
        request = sender.request
        job = sender.plan.first_job
        result = await self._caller.call(sender, job)
        if isinstance(result, str):
            log.info("%s: storing the job, since %s", request.op, result)
            return False
        assembly.add(job, result)
        if self._progress:  # otherwise a bar appears only after a second
            with progress_bar(request, show=True) as progress:
                progress(job.units)
        log.info("%s: the samples went in a call", request.op)
        return True

    async def _run_batch(self, key: BatchKey, sender: Sender, assembly: Assembly[Any]) -> None:
        task = asyncio.current_task()
        assert task
        direct_way = self._direct_way if self._is_auto else None
        with progress_bar(sender.request, self._progress) as show:
            progress = Progress(sender.request, show)
            batch = Batch(self._queue, direct_way, sender, assembly, progress)
            self._batches[sender.tag] = batch
            self._batch_tasks[task] = batch
            try:
                await batch.run(key, self._oversight)
            except JobError as error:
                if error.code != CANCELLED:
                    raise
                # Workers refuse the jobs of a client that may be unable to read its cancellation.
                raise self._cancellations.error_of(key) or BatchCancelledError(key.id, "") from None
            finally:
                assembly.close()
                del self._batches[sender.tag]
                del self._batch_tasks[task]
        if batch.ways:
            what = (
                "the input went by reference, and the rest" if sender.uses_files else "the samples"
            )
            log.info("%s: %s went %s", sender.request.op, what, ", and ".join(batch.ways))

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
            is_wanted = batch is not None and batch.attempts.receive_result(result)
        except Error as error:
            if batch:
                batch.attempts.fail(error)
            return
        if is_wanted:
            return

        # The result is a repeat, or its batch is over. Free its output unless a job still reads it.
        blob = output_blob(result)
        if not blob or (batch and blob in batch.attempts.unread_blobs):
            return
        if not self._end_reason and not self._queue.results.is_shared:
            self._start(self._queue.outputs.remove(tag, blob))

    def _dispatch_offer(self, tag: str, offer: Offer) -> None:
        batch = self._batches.get(tag)
        if batch:
            batch.attempts.receive_offer(offer)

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
        self._blocking_caller.close()
        for task in self._tasks:
            if not task.cancelling():  # cancelling it again would interrupt its withdrawal
                task.cancel()
