"""Chooses the way for each of a batch's jobs. Each job or bundle in flight has an asyncio task."""

import asyncio
import math
import time
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from . import _tasks
from ._assembly import Assembly
from ._attempts import Attempts
from ._batch_key import BatchKey
from ._direct_jobs import DirectJobs, NotDirectError
from ._direct_way import DirectWay
from ._flow import TARGET_SECONDS, Slot
from ._monitor import BatchMonitor
from ._pause import Permit
from ._progress import Progress
from ._queue import Queue
from ._sender import SMALL_BYTES, Sender
from ._split import Job
from ._stored_jobs import StoredJobs
from ._wire import Map


class Unsent:
    """The units of a batch that none of its queues has taken yet."""

    def __init__(self, runs: Iterable[range], *, is_shared: bool) -> None:
        """No job reaches from one run into another."""
        self.is_shared = is_shared
        self._runs = iter(runs)
        self._run = range(0)

    def peek(self) -> range | None:
        """Returns what is left of the present run, or None if all are taken."""
        if not self._run:
            self._run = next(filter(None, self._runs), range(0))
        return self._run or None

    def take(self, job: Job) -> None:
        self._run = self._run[job.units :]


class Batch:
    """A batch's part on one queue."""

    def __init__(
        self,
        queue: Queue,
        direct_way: DirectWay | None,
        sender: Sender,
        assembly: Assembly[Any],
        progress: Progress,
    ) -> None:
        """`direct_way` is None if it may not be taken."""
        self.attempts = Attempts(queue, sender.tag)
        self.ways: dict[str, None] = {}  # how the samples have gone, in words, as an ordered set
        self._has_stopped_writing = asyncio.Event()
        self._has_stopped_writing.set()
        self._queue = queue
        self._direct_way = direct_way
        self._sender = sender
        self._plan = sender.plan
        self._assembly = assembly
        self._progress = progress
        self._stored = StoredJobs(queue, sender, self.attempts, assembly)
        self._has_tried_directly = False
        self._quickest_seconds = math.inf  # that a job or a bundle has been in flight

    async def run(self, key: BatchKey, monitor: BatchMonitor, unsent: Unsent) -> None:
        """Withdraws the jobs if it fails."""
        succeeded = False
        self._has_stopped_writing.clear()
        try:
            async with _tasks.stoppable() as stop:
                with monitor.watch(key, self.attempts, self._record, stop):
                    async with _tasks.group() as tasks:
                        await self._feed(tasks, unsent)
            succeeded = True
        finally:
            self._has_stopped_writing.set()
            # A worker that died may have left a blob, or a direct job that was done another way.
            has_left_jobs = self._has_tried_directly and self._direct.may_have_left_jobs
            if not succeeded or self._sender.uses_blobs or has_left_jobs:
                await self._queue.withdraw(self._sender.tag)

    async def wait_for_last_write(self) -> None:
        """Waits until it writes no more to the output."""
        await self._has_stopped_writing.wait()

    def _record(self) -> Map:
        return self._progress.record() | {"flagged": self._assembly.flagged_parts}

    @cached_property
    def _direct(self) -> DirectJobs:
        assert self._direct_way
        return DirectJobs(
            self._queue, self._direct_way, self._sender, self.attempts, self._assembly
        )

    async def _feed(self, tasks: asyncio.TaskGroup, unsent: Unsent) -> None:
        """Starts the jobs in order, as fast as the windows allow."""
        way = self._direct_way
        why_stored = await self._why_never_direct()
        while run := unsent.peek():
            permit = way.pause.ask_permit(time.monotonic()) if way and not why_stored else None
            if way and permit:
                bundle = self._direct.bundle_at(run.start, run.stop)
                unsent.take(bundle)
                await self._start_direct(tasks, way, permit, bundle)
            else:
                job = self._plan.job_at(run.start)
                unsent.take(job)
                await self._start_stored(tasks, job, why_stored or (way.pause.why if way else ""))
            if unsent.is_shared:
                await asyncio.sleep(0)  # or this queue would fill its window before another began

    async def _why_never_direct(self) -> str:
        """Returns "" if the batch should go directly whenever that works."""
        sender = self._sender
        if not self._direct_way:
            return "the transport is set to stored"
        if self._queue.results.is_shared:
            return "the stream of results may have other readers"
        if not sender.sent_inputs and sender.result_bytes <= SMALL_BYTES:
            return "the output is small"
        if sender.jobs * max(sender.input_bytes, sender.result_bytes) <= SMALL_BYTES:
            return "the batch is small"
        if not await self._direct_way.receives_offers():
            return "this user may not receive workers' offers"
        return ""

    async def _start_stored(self, tasks: asyncio.TaskGroup, job: Job, why: str) -> None:
        slot = await self._queue.window.acquire(self._stored.weight)
        _tasks.start(tasks, self._complete_stored(job, slot, why), slot.cancel)

    async def _complete_stored(self, job: Job, slot: Slot, why: str) -> None:
        await self._stored.complete(job)
        await self._finish(job, slot, f"through the server ({why})")

    async def _start_direct(
        self, tasks: asyncio.TaskGroup, way: DirectWay, permit: Permit, bundle: Job
    ) -> None:
        self._has_tried_directly = True
        slots: list[Slot] = []

        def release() -> None:
            permit.end()
            for slot in slots:
                slot.cancel()

        try:
            slots.append(await way.window.acquire(self._direct.weight_of(bundle)))
            announced_bytes = min(self._direct.transfer_bytes(bundle), way.announced.max_bytes // 2)
            slots.append(await way.announced.acquire(announced_bytes))
        except asyncio.CancelledError:
            release()
            raise
        if permit.is_valid:
            _tasks.start(tasks, self._complete_direct(bundle, permit, *slots), release)
            return
        release()  # the way has failed during the wait for space
        for job in self._plan.jobs_of(bundle):
            await self._start_stored(tasks, job, way.pause.why)

    async def _complete_direct(
        self, bundle: Job, permit: Permit, slot: Slot, announced: Slot
    ) -> None:
        try:
            await self._direct.complete(bundle, permit, announced)
        except NotDirectError as error:
            why = str(error)
        else:
            await self._finish(bundle, slot, "directly")
            return
        async with _tasks.group() as tasks:
            for job in self._plan.jobs_of(bundle):
                await self._start_stored(tasks, job, why)

    async def _finish(self, job: Job, slot: Slot, way: str) -> None:
        # The job keeps its slot meanwhile, so that results come no faster than they are merged.
        await self._assembly.catch_up()
        # The quickest job shows the time of one that has not queued. The window shrinks only when
        # jobs take twice that and a second more, so each worker can have its next job waiting.
        self._quickest_seconds = min(self._quickest_seconds, slot.age)
        slot.done(2 * self._quickest_seconds + TARGET_SECONDS)
        self.ways[way] = None
        arrays_per_unit = job.span.count / self._plan.task.grid.count if job.span else 1
        self._progress.advance(job.units * arrays_per_unit)
