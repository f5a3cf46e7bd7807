"""Stores all of a batch's jobs, and waits for no worker."""

import asyncio
import contextlib
import math
import time
from collections.abc import Callable
from functools import partial

from .. import _tasks
from .._batch_key import DETACHED, BatchKey, new_name
from .._cancellations import Cancellations
from .._errors import Error, JobError
from .._fleet import QueueView
from .._flow import Slot
from .._progress import progress_bar
from .._queue import Queue
from .._retry import REQUEST_SECONDS, RetryableError, log
from .._sender import Sender
from .._split import Job
from .._split.task import JOB_WORK
from .._wire import Map
from .capacity import check_capacity, footprint_of
from .description import WEEK_SECONDS, Detachable

_MAX_PEAKS = 1_000_000
_USUAL_PEAKS = 2048  # in one job
_META_BYTES = 128  # beside the description
_MAX_GROWTH = 1 / 32  # of a stream, for the sake of shorter jobs
_MAX_JOBS_IN_FLIGHT = 256
_QUICK_SECONDS = 0.25
_LOOK_SECONDS = 0.5
_STORING_LIFETIME_SECONDS = 10


async def store_batch(queue: Queue, batch: Detachable, files: dict[int, Map]) -> str:
    """Returns the batch's id. If it fails, it keeps nothing."""
    try:
        return await _Storing(queue, batch, files).run()
    finally:
        batch.request.close()


class _Storing:
    def __init__(self, queue: Queue, batch: Detachable, files: dict[int, Map]) -> None:
        self._queue = queue
        self._connection = queue.connection
        self._batch = batch
        self._files = files
        self._key = BatchKey(DETACHED + new_name())
        self._cancellations = Cancellations(queue.batch_log, self._key.group)
        self._began = time.monotonic()
        self._jobs = 0  # stored so far

    async def run(self) -> str:
        sender = await self._choose_sender()
        try:
            async with _tasks.group() as tasks:
                watching = tasks.create_task(self._watch())
                with progress_bar(sender.request, self._connection.access.progress) as show:
                    await self._store_jobs(sender, show)
                watching.cancel()
            # Results are kept from when they are made, and the jobs may first wait for a worker.
            await self._write_record({"jobs": self._jobs}, self._batch.keep + WEEK_SECONDS)
            await self._raise_if_cancelled()
        except BaseException:
            await self._withdraw()
            raise
        return self._key.id

    async def _choose_sender(self) -> Sender:
        """Pieces repeat their overlap, so a batch is cut by work only while that takes little."""
        by_bytes = self._new_sender(math.inf)
        least = footprint_of(by_bytes, self._queue)
        max_growth = min(self._queue.jobs.max_bytes, self._queue.results.max_bytes) * _MAX_GROWTH
        work = float(JOB_WORK)
        while (by_work := self._new_sender(work)).jobs > by_bytes.jobs:
            sizes = zip(footprint_of(by_work, self._queue), least, strict=True)
            if max(size - other for size, other in sizes) <= max_growth:
                break
            work *= 2
        with contextlib.suppress(JobError):
            await check_capacity(self._queue, by_work, has_stored=False)
            return by_work
        by_bytes = self._new_sender(math.inf)  # this sets its own limit on peaks again
        await check_capacity(self._queue, by_bytes, has_stored=False)
        return by_bytes

    def _new_sender(self, max_job_work: float) -> Sender:
        sender = Sender(
            self._queue,
            self._key.tag,
            self._batch.request,
            self._files,
            self._connection.access.max_job_bytes,
            description_bytes=len(self._batch.description) + _META_BYTES,
            max_job_work=max_job_work,
        )
        _limit_peaks(sender)
        return sender

    async def _store_jobs(self, sender: Sender, show: Callable[[float], object]) -> None:
        """Batches that are detached at the same time may all have found the same free space.

        So the first job, whose meta has the footprint, is stored alone as a claim, and the capacity
        is checked again. Of any two batches, the later then sees the other's claim.
        """
        plan = sender.plan
        meta = {
            "batch": self._batch.description,
            "per_part": plan.units_per_job,
            "per_piece": plan.frames_per_piece,
            "takes": footprint_of(sender, self._queue),
        }
        keep = self._batch.keep
        blob_keep = max(keep, WEEK_SECONDS)  # a blob also waits for a worker
        params = await sender.store_params(blob_keep)

        async def store(job: Job, slot: Slot | None) -> None:
            inputs = await sender.read_inputs(job)
            await sender.publish(job, meta | {"first": job.first}, inputs, params, keep, blob_keep)
            self._jobs += 1
            if job.units:
                show(job.units / plan.pieces)
            if slot:
                slot.done()

        await store(plan.first_job, None)  # even an empty batch has one, for its description
        await check_capacity(self._queue, sender, has_stored=True)
        window = self._queue.window
        weight = max(sender.input_bytes, window.max_bytes // _MAX_JOBS_IN_FLIGHT)
        async with _tasks.group() as tasks:
            for job in plan.jobs():
                if job.first:
                    slot = await window.acquire(min(weight, window.max_bytes // 2))
                    _tasks.start(tasks, store(job, slot), slot.cancel)

    async def _watch(self) -> None:
        """Shows the batch as being stored, and raises its cancellation."""
        await asyncio.sleep(_QUICK_SECONDS)
        while True:
            await self._raise_if_cancelled()
            with contextlib.suppress(RetryableError):
                await self._write_record_once({}, _STORING_LIFETIME_SECONDS)
            await asyncio.sleep(_LOOK_SECONDS)

    async def _raise_if_cancelled(self) -> None:
        with contextlib.suppress(RetryableError):
            await self._cancellations.read_all()
        error = self._cancellations.error_of(self._key)
        if error:
            raise error

    async def _write_record(self, keys: Map, seconds: int) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(2 * REQUEST_SECONDS):
                await self._connection.retry(partial(self._write_record_once, keys, seconds))

    async def _write_record_once(self, keys: Map, seconds: int) -> None:
        access = self._connection.access
        record: Map = {"owner": access.owner, "priority": access.priority}
        record["op"] = self._batch.request.op
        record |= keys | {"seconds": time.monotonic() - self._began}
        try:
            await self._queue.batch_log.write_record(self._key, record, seconds)
        except RetryableError:
            raise
        except Error as error:
            log.debug("a detached batch has no owner or priority: %s", error)

    async def _withdraw(self) -> None:
        view = QueueView(self._connection, self._connection.access.queue)
        remove = partial(view.remove, self._key, keeps_results=self._queue.results.is_shared)
        try:
            await self._connection.wait_for_requests(self._key.tag)
            async with asyncio.timeout(2 * REQUEST_SECONDS):
                await self._connection.retry(remove)
        except (Error, TimeoutError) as error:
            reason = str(error) or "the server is unreachable"
            log.warning("could not withdraw batch %s (%s); cancel it", self._key.id, reason)


def _limit_peaks(sender: Sender) -> None:
    """Bounds each job's table if nothing else does, since all results must fit in their stream."""
    plan = sender.plan
    params = sender.request.params
    params.pop("peak_limit", None)
    rule = plan.task.peaks
    if not rule or not plan.returns_peaks:
        return
    gives_candidates = plan.task.cuts_peak_axis and (plan.frames_per_piece or "span" in params)
    if not rule.count or (gives_candidates and rule.distance > 1):
        params["peak_limit"] = max(_USUAL_PEAKS, _MAX_PEAKS // max(1, sender.jobs))
