"""A client's queues and its batches, all on one event loop."""

import asyncio
import itertools
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

from . import _fork, _tasks
from ._access import Access
from ._assembly import Assembly
from ._batch import Batch, Unsent
from ._batch_key import BatchKey, new_name
from ._call import fits_call
from ._errors import CANCELLED, BatchCancelledError, ConnectError, Error, JobError
from ._progress import Progress, progress_bar
from ._queue import Queue
from ._queue_client import QueueClient
from ._request import Request
from ._result import Result
from ._retry import log
from ._sender import Sender
from ._settings import Settings
from ._shares import Shares
from ._wire import Map

T = TypeVar("T")
_CONNECT_SECONDS = 20  # longer than a cluster takes to elect a leader


class Producer:
    def __init__(self, settings: Settings) -> None:
        self.access = Access(settings)
        self.calls: set[BatchKey] = set()  # those under way
        self._shares = Shares(settings.options.get("shares") or {})
        # Workers know a name of this form, and clear up after its client if that is killed.
        self._name = f"attached.{new_name().upper()}"
        self._batch_numbers = itertools.count(1)
        self._clients = [
            QueueClient(
                self.access.for_queue(queue), self._name, self._end, self._start_in_background
            )
            for queue in self.access.queues
        ]
        self._turns = itertools.cycle(range(len(self._clients)))
        self._is_auto = self.access.transport == "auto"
        self._batch_tasks: dict[asyncio.Task[Any], list[Batch]] = {}
        self._tasks: set[asyncio.Task[Any]] = set()
        self._opening = asyncio.Lock()
        self._opened = False
        self._closed = False
        self._loop: asyncio.AbstractEventLoop | None = None
        self.end_reason: Error | None = None  # why no more results will come
        _fork.leave_to_parent(self)

    @property
    def first_queue(self) -> Queue:
        return self._clients[0].queue

    async def open(self) -> None:
        self._check_event_loop()
        async with self._opening:
            if self._opened:
                return
            try:
                await self._run_until_ended(self._connect())
            except BaseException as error:
                self._end(error if isinstance(error, Error) else Error("the client is closed"))
                await self.close()
                raise
            self._opened = True

    def new_key(self) -> BatchKey:
        """Names the next call. Any thread may do so."""
        return BatchKey(self._name, str(next(self._batch_numbers)))

    async def run(self, request: Request[T], submitted_as: BatchKey | None = None) -> Result[T]:
        """Only a submitted request's result has the axes and the measured errors."""
        key = submitted_as or self.new_key()
        self.calls.add(key)
        try:
            return await self._run(request, key, is_submitted=submitted_as is not None)
        finally:
            self.calls.remove(key)

    async def do(self, action: Callable[["Producer"], Coroutine[Any, Any, T]]) -> T:
        """Runs something other than a call, once the queues are open, and until the client ends."""
        await self.open()
        return await self._run_until_ended(action(self))

    def locate_files(self, request: Request[Any]) -> Awaitable[dict[int, Map]]:
        return asyncio.to_thread(self._shares.locate, request)

    def try_blocking_call(self, request: Request[T]) -> Result[T] | None:
        """Runs in any thread but the event loop's. Returns None if `run` must do the request."""
        if self.end_reason or self.access.progress or self._shares.may_hold(request):
            return None
        for client in self._clients:
            if client.monitor.cancellations.cover_all_calls:
                return None
        return self._clients[next(self._turns)].blocking_caller.call(request)

    async def wait_for_transfers(self) -> None:
        """Waits until nothing writes to the outputs of the cancelled batches."""
        for task, batches in list(self._batch_tasks.items()):
            if task.cancelling():
                for batch in batches:
                    await batch.wait_for_last_write()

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
        for client in self._clients:
            await client.close()

    def _check_event_loop(self) -> None:
        self._loop = self._loop or asyncio.get_running_loop()
        if self._loop is not asyncio.get_running_loop():
            raise Error("this client belongs to another event loop; make one for each loop")

    async def _connect(self) -> None:
        for client in self._clients:
            try:
                async with asyncio.timeout(_CONNECT_SECONDS):
                    await client.open()
            except TimeoutError:
                why = client.connection.retry.last_warning or "JetStream does not answer"
                raise ConnectError(f"opening the queue at {self.access.address}: {why}") from None

    async def _run(self, request: Request[T], key: BatchKey, is_submitted: bool) -> Result[T]:
        await self.open()
        if self.end_reason:
            raise self.end_reason
        cancellation = self._cancellation_of(key)  # the whole client may have been cancelled
        if cancellation:
            raise cancellation
        files = await self.locate_files(request) if self._shares.may_hold(request) else {}
        senders = self._senders(request, key, files)
        client, sender = next(iter(senders.items()))
        assembly = Assembly(request, sender.plan, keep_errors=is_submitted)

        if not await self._try_call(client, sender, assembly):
            await self._run_until_ended(self._run_batch(key, senders, assembly))
        return await assembly.described_result() if is_submitted else assembly.result()

    def _senders(
        self, request: Request[Any], key: BatchKey, files: dict[int, Map]
    ) -> dict[QueueClient, Sender]:
        """Chooses a batch's queues. Batches begin on them in turn, so small ones are spread too."""
        queues = [client.queue for client in self._clients]

        def sender_on(client: QueueClient) -> Sender:
            max_job_bytes = self.access.max_job_bytes
            return Sender(client.queue, key.tag, request, files, max_job_bytes, peers=queues)

        first = self._clients[0]
        sender = sender_on(first)
        if len(queues) == 1 or sender.uses_blobs:
            return {first: sender}
        start = int(key.call) % len(queues)
        in_turn = self._clients[start:] + self._clients[:start]
        return {client: sender_on(client) for client in in_turn[: max(1, sender.jobs)]}

    def _cancellation_of(self, key: BatchKey) -> BatchCancelledError | None:
        errors = (client.monitor.cancellations.error_of(key) for client in self._clients)
        return next(filter(None, errors), None)

    async def _try_call(self, client: QueueClient, sender: Sender, assembly: Assembly[Any]) -> bool:
        """Reports whether a call has done the batch."""
        if not self._is_auto or not fits_call(sender) or client.queue.results.is_shared:
            return False
        request = sender.request
        job = sender.plan.first_job
        result = await client.caller.call(sender, job)
        if isinstance(result, str):
            log.info("%s: storing the job, since %s", request.op, result)
            return False
        assembly.add(job, result)
        if self.access.progress:  # otherwise a bar appears only after a second
            with progress_bar(request, show=True) as progress:
                progress(job.units)
        log.info("%s: the samples went in a call", request.op)
        return True

    async def _run_batch(
        self, key: BatchKey, senders: dict[QueueClient, Sender], assembly: Assembly[Any]
    ) -> None:
        task = asyncio.current_task()
        assert task
        first = next(iter(senders.values()))
        queues = [client.connection.access.queue for client in senders]
        unsent = Unsent(first.request.runs(first.plan), is_shared=len(senders) > 1)
        batches: list[Batch] = []
        with progress_bar(first.request, self.access.progress) as show:
            progress = Progress(first.request, show, queues)
            for client, sender in senders.items():
                direct_way = client.direct_way if self._is_auto else None
                batches.append(Batch(client.queue, direct_way, sender, assembly, progress))
                client.batches[key.tag] = batches[-1]
            self._batch_tasks[task] = batches
            try:
                await _run_together(key, unsent, list(senders))
            except JobError as error:
                if error.code != CANCELLED:
                    raise
                # Workers refuse the jobs of a client that may be unable to read its cancellation.
                raise self._cancellation_of(key) or BatchCancelledError(key.id, "") from None
            finally:
                assembly.close()
                for client in senders:
                    del client.batches[key.tag]
                del self._batch_tasks[task]
        ways = dict.fromkeys(way for batch in batches for way in batch.ways)
        if ways:
            what = (
                "the input went by reference, and the rest" if first.uses_files else "the samples"
            )
            log.info("%s: %s went %s", first.request.op, what, ", and ".join(ways))

    def _start(self, coroutine: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(coroutine)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def _start_in_background(self, coroutine: Coroutine[Any, Any, None]) -> None:
        if self.end_reason:
            coroutine.close()
        else:
            self._start(coroutine)

    async def _run_until_ended(self, coroutine: Coroutine[Any, Any, T]) -> T:
        """Runs a coroutine. If the producer ends first, it raises the reason for that."""
        if self.end_reason:
            coroutine.close()
            raise self.end_reason
        try:
            return await self._start(coroutine)
        except asyncio.CancelledError:
            caller = asyncio.current_task()
            if self.end_reason and caller and not caller.cancelling():
                raise self.end_reason from None
            raise

    def _end(self, reason: Error) -> None:
        self.end_reason = self.end_reason or reason
        for client in self._clients:
            client.blocking_caller.close()
        for task in self._tasks:
            if not task.cancelling():  # cancelling it again would interrupt its withdrawal
                task.cancel()


async def _run_together(key: BatchKey, unsent: Unsent, clients: list[QueueClient]) -> None:
    """Runs a batch on each of its queues. If it fails on one, it stops on all."""

    def run(client: QueueClient) -> Coroutine[Any, Any, None]:
        return client.batches[key.tag].run(key, client.monitor, unsent)

    if len(clients) == 1:
        await run(clients[0])
        return
    async with _tasks.group() as tasks:
        for client in clients:
            tasks.create_task(run(client))
