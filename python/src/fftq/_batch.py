"""Sends a batch's jobs and collects their results. Each job in flight has an asyncio task."""

import asyncio
import itertools
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from . import _tasks
from ._assembly import Assembly, raise_if_failed
from ._errors import Error, JobError
from ._queue import Queue
from ._request import Request
from ._retry import RetryableError, log
from ._sender import Sender
from ._split import Job, Plan
from ._wire import Map, output_blob

# How long the server keeps a result or a blob. It is short, so that those of a dead client soon
# expire. A live client sends the job again.
_KEEP_SECONDS = 300
_MAX_KEEP_SECONDS = 86400

_MAX_JOBS_IN_FLIGHT = 256
_MAX_LOST_BLOBS = 10  # for one job
_CHECK_SECONDS = 1.0  # between checks for lost jobs
_SILENT_CHECKS_TO_WARN = 5


@dataclass
class _Attempt:
    """One sending of a job."""

    # None means that the server has lost both the job and its result.
    outcome: asyncio.Future[Map | Error | None] = field(default_factory=asyncio.Future)
    is_stored: bool = False

    def finish(self, outcome: Map | Error | None) -> bool:
        """Reports whether this is its first outcome. Later ones are ignored."""
        if self.outcome.done():
            return False
        self.outcome.set_result(outcome)
        return True


class Batch:
    def __init__(
        self, queue: Queue, tag: str, request: Request[Any], plan: Plan, assembly: Assembly
    ) -> None:
        self._queue = queue
        self._tag = tag
        self._plan = plan
        self._assembly = assembly
        self._sender = Sender(queue, tag, request, plan)
        self._attempts: dict[int, _Attempt] = {}  # by the job's first unit
        self._results_received = 0
        self._unread_blobs: list[Map] = []
        self._reading_blob = asyncio.Lock()

    async def run(self, progress: Callable[[float], object]) -> None:
        """Calls `progress` with how many more arrays are done. Withdraws the jobs if it fails."""
        window = self._queue.window
        job_bytes = max(self._sender.max_transfer_bytes, window.size // _MAX_JOBS_IN_FLIGHT)
        # Two jobs always fit, so that one can travel while the other is computed.
        job_bytes = min(job_bytes, window.size // 2)

        watcher = asyncio.create_task(self._watch_for_lost_jobs())
        succeeded = False
        try:
            async with _tasks.group() as tasks:
                for job in self._plan.jobs():
                    await window.acquire(job_bytes)
                    task = tasks.create_task(self._complete(job, progress))
                    task.add_done_callback(lambda _: window.release(job_bytes))
            succeeded = True
        finally:
            watcher.cancel()
            if not succeeded or self._sender.uses_blobs:  # a worker that died may have left a blob
                await self._queue.withdraw(self._tag)

    def receive(self, result: Map) -> bool:
        """Passes a result to the job that waits for it. Returns False for a repeated result."""
        self._results_received += 1
        first = (result.get("meta") or {}).get("first")
        if not isinstance(first, int):
            raise_if_failed(result)
            raise Error("a worker sent a result without the job's meta")
        attempt = self._attempts.get(first)
        if attempt is None:
            return False
        is_new = attempt.finish(result)
        blob = output_blob(result)
        if is_new and blob:
            self._unread_blobs.append(blob)
        return is_new

    def needs_blob(self, blob: Map) -> bool:
        """Reports whether a blob has yet to be read. A repeated result may name such a blob."""
        return blob in self._unread_blobs

    def fail(self, error: Error) -> None:
        for attempt in self._attempts.values():
            attempt.finish(error)

    async def _complete(self, job: Job, progress: Callable[[float], object]) -> None:
        """Sends a job as often as it takes to get its output."""
        inputs = await self._sender.read_inputs(job)
        keep = _KEEP_SECONDS
        for tries in itertools.count(1):
            params = await self._sender.store_params(keep)
            try:
                result = None
                while result is None:
                    result = await self._send(job, inputs, params, keep)
                await self._accept(job, result)
                break
            except JobError as error:
                if error.code != "not_found" or tries == _MAX_LOST_BLOBS:
                    raise
            log.warning("a blob is gone from the server; sending its job again")
            keep = min(2 * keep, _MAX_KEEP_SECONDS)  # the blob may have expired in the queue
            await self._sender.forget_params(params)
        progress(job.span.count / self._plan.task.grid.count if job.span else job.units)

    async def _send(self, job: Job, inputs: list[Map], params: Map, keep: int) -> Map | None:
        """Sends a job once, and returns its result, or None if the server lost it."""
        attempt = _Attempt()
        self._attempts[job.first] = attempt
        input_blobs = await self._sender.publish(job, inputs, params, keep)
        attempt.is_stored = True
        outcome = await attempt.outcome
        del self._attempts[job.first]
        if isinstance(outcome, Error):
            raise outcome
        for blob in input_blobs:  # a worker removes them too, unless it died or never took the job
            await self._queue.inputs.remove(self._tag, blob)
        return outcome

    async def _accept(self, job: Job, result: Map) -> None:
        raise_if_failed(result)
        blob = output_blob(result)
        if not blob:
            self._assembly.add(job, result)
            return

        remove_blob = partial(self._queue.outputs.remove, self._tag, blob)
        async with self._reading_blob:  # so that only one is in memory
            try:
                data = await self._queue.outputs.read(self._tag, blob)
            except JobError:
                await remove_blob()
                raise
            finally:
                self._unread_blobs.remove(blob)
            output = {**result["output"], "data": data}
            self._assembly.add(job, {**result, "output": output})
            if not self._queue.results.is_shared:
                await remove_blob()

    async def _watch_for_lost_jobs(self) -> None:
        """Asks the server whether it still has the jobs, whenever no result comes for a while."""
        silent_checks = 0
        while True:
            received = self._results_received
            await asyncio.sleep(_CHECK_SECONDS)
            if received != self._results_received:
                silent_checks = 0
                continue
            silent_checks += 1
            stored = [attempt for attempt in self._attempts.values() if attempt.is_stored]
            if not stored:
                continue

            try:
                jobs, results = await self._queue.count_pending(self._tag)
            except RetryableError:
                continue
            except Error as error:
                self.fail(error)
                continue
            if jobs == 0 and results == 0 and received == self._results_received:
                log.warning("jobs are gone from the server with no result; sending them again")
                for attempt in stored:
                    attempt.finish(None)
            elif jobs and silent_checks == _SILENT_CHECKS_TO_WARN:
                name = self._queue.connection.access.queue
                log.warning("waiting for a worker of queue %s; `fftq worker` starts one", name)
