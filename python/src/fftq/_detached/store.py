"""Stores all of a batch's jobs, and waits for no worker."""

import asyncio
import contextlib
import math
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from .. import _tasks
from .._batch_key import DETACHED, BatchKey, new_name
from .._cancellations import Cancellations
from .._errors import Error, JobError
from .._fleet import QueueView
from .._flow import Slot
from .._peak_list import MAX_ROWS
from .._progress import progress_bar
from .._queue import MAX_JOBS_IN_FLIGHT, Queue
from .._request import Request
from .._retry import REQUEST_SECONDS, RetryableError, log
from .._sender import Sender
from .._split import Job
from .._split.task import JOB_WORK
from .._wire import Map
from .capacity import Capacity, Footprint, footprint_of
from .description import WEEK_SECONDS, Detachable
from .folder import Folder

_USUAL_PEAKS = 2048  # in one job
_META_BYTES = 128  # beside the description
_MAX_GROWTH = 1 / 32  # of a stream, for the sake of shorter jobs
_QUICK_SECONDS = 0.25
_LOOK_SECONDS = 0.5


# Finds a request's inputs that lie in shares, by their indexes.
LocateFiles = Callable[[Request[Any]], Awaitable[dict[int, Map]]]


async def store_batch(queue: Queue, batch: Detachable, locate_files: LocateFiles) -> str:
    """Returns the batch's id. If it fails, it keeps nothing."""
    return await _Storing(queue, batch, locate_files, None).run()


async def store_folder(queue: Queue, folder: Folder, locate_files: LocateFiles) -> str:
    """Like `store_batch`. Each input becomes a member of the batch, with a tag of its own."""
    first = await asyncio.to_thread(folder.open, 0)
    return await _Storing(queue, first, locate_files, folder).run()


class _Storing:
    def __init__(
        self, queue: Queue, first: Detachable, locate_files: LocateFiles, folder: Folder | None
    ) -> None:
        """`first` is the whole batch, or else the folder's first member."""
        self._queue = queue
        self._connection = queue.connection
        self._locate_files = locate_files
        self._folder = folder
        self._key = BatchKey(DETACHED + new_name())
        self._cancellations = Cancellations(queue.batch_log, self._key.group)
        self._capacity = Capacity(queue, self._key.id)
        self._began = time.monotonic()
        self._batch = first  # the member that is being stored
        self._jobs = 0  # stored so far
        self._footprint = Footprint()  # of the members so far, with the present one

    async def run(self) -> str:
        try:
            sender = await self._choose_first_sender()
            await self._store_or_withdraw(sender)
        finally:
            self._batch.request.close()
        return self._key.id

    async def _store_or_withdraw(self, sender: Sender) -> None:
        try:
            async with _tasks.group() as tasks:
                watching = tasks.create_task(self._watch())
                await self._store_member(sender)
                if self._folder:
                    await self._store_later_members(self._folder)
                watching.cancel()
            await self._write_record({"jobs": self._jobs})
            await self._cancellations.raise_if_cancelled(self._key)
        except BaseException:
            await self._withdraw()
            raise

    async def _choose_first_sender(self) -> Sender:
        files = await self._locate_files(self._batch.request)
        if not self._folder:  # over many members, what shorter jobs repeat would add up
            by_work = self._sender_by_work(files)
            with contextlib.suppress(JobError):
                await self._check_first(by_work)
                return by_work
        by_bytes = self._new_sender(0, files, math.inf)
        await self._check_first(by_bytes)
        return by_bytes

    async def _check_first(self, sender: Sender) -> None:
        self._footprint = footprint_of(sender, self._queue)
        await self._capacity.measure(sender)
        self._capacity.check(self._footprint, has_stored=False)

    def _sender_by_work(self, files: dict[int, Map]) -> Sender:
        """Pieces repeat their overlap, so a batch is cut by work only while that takes little."""
        by_bytes = self._new_sender(0, files, math.inf)
        least = footprint_of(by_bytes, self._queue)
        max_growth = min(self._queue.jobs.max_bytes, self._queue.results.max_bytes) * _MAX_GROWTH
        work = float(JOB_WORK)
        while True:
            by_work = self._new_sender(0, files, work)
            sizes = zip(footprint_of(by_work, self._queue), least, strict=True)
            growth = max(size - other for size, other in sizes)
            if by_work.jobs <= by_bytes.jobs or growth <= max_growth:
                return by_work
            work *= 2

    def _new_sender(self, number: int, files: dict[int, Map], max_job_work: float) -> Sender:
        """Only the latest sender may be used, since each sets the request's limit on peaks."""
        sender = Sender(
            self._queue,
            f"{self._key.tag}.{number}" if self._folder else self._key.tag,
            self._batch.request,
            files,
            self._connection.access.max_job_bytes,
            description_bytes=len(self._batch.description) + _META_BYTES,
            max_job_work=max_job_work,
        )
        _limit_peaks(sender)
        return sender

    async def _store_later_members(self, folder: Folder) -> None:
        for number in range(1, len(folder)):
            self._batch.request.close()
            self._batch = await asyncio.to_thread(folder.open, number)
            files = await self._locate_files(self._batch.request)
            sender = self._new_sender(number, files, math.inf)
            own = footprint_of(sender, self._queue)
            self._footprint = self._footprint.plus(own)
            # Looking at the server for each small member would be slow.
            if own.inputs or own.outputs or not self._capacity.is_fresh:
                await self._capacity.measure(sender)
            self._capacity.check(self._footprint, has_stored=True)
            await self._store_member(sender)
            if number == len(folder) - 1:  # others may have been detached since the last look
                await self._check_again(sender)

    async def _check_again(self, sender: Sender) -> None:
        await self._capacity.measure(sender)
        self._capacity.check(self._footprint, has_stored=True)

    async def _store_member(self, sender: Sender) -> None:
        with progress_bar(sender.request, self._connection.access.progress) as show:
            await self._store_jobs(sender, show)

    async def _store_jobs(self, sender: Sender, show: Callable[[float], object]) -> None:
        """Batches that are detached at the same time may all have found the same free space.

        So the first job, whose meta has the footprint, is stored alone as a claim, and the capacity
        is checked again. Of any two batches, the later then sees the other's claim.
        """
        plan = sender.plan
        meta: Map = {
            "batch": self._batch.description,
            "per_part": plan.units_per_job,
            "per_piece": plan.frames_per_piece,
            "takes": self._footprint,
        }
        if self._folder:
            meta["members"] = len(self._folder)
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

        is_claim = self._jobs == 0
        await store(plan.first_job, None)  # even an empty batch has one, for its description
        if is_claim:
            await self._check_again(sender)
        window = self._queue.window
        weight = window.weight_of(sender.input_bytes, MAX_JOBS_IN_FLIGHT)
        async with _tasks.group() as tasks:
            for job in plan.jobs():
                if job.first:
                    slot = await window.acquire(weight)
                    _tasks.start(tasks, store(job, slot), slot.cancel)

    async def _watch(self) -> None:
        """Shows the batch as being stored, and raises its cancellation."""
        await asyncio.sleep(_QUICK_SECONDS)
        while True:
            await self._cancellations.raise_if_cancelled(self._key)
            with contextlib.suppress(RetryableError):
                await self._write_record_once({})
            await asyncio.sleep(_LOOK_SECONDS)

    async def _write_record(self, keys: Map) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(2 * REQUEST_SECONDS):
                await self._connection.retry(partial(self._write_record_once, keys))

    async def _write_record_once(self, keys: Map) -> None:
        """If this process is killed, only the record shows that the batch is not whole."""
        # Results are kept from when they are made, and the jobs may first wait for a worker.
        lifetime = self._batch.keep + WEEK_SECONDS
        access = self._connection.access
        record: Map = {"owner": access.owner, "priority": access.priority}
        record["op"] = self._batch.request.op
        record |= keys | {"seconds": time.monotonic() - self._began}
        try:
            await self._queue.batch_log.write_record(self._key, record, lifetime)
        except RetryableError:
            raise
        except Error as error:
            log.debug("a detached batch has no owner or priority: %s", error)

    async def _withdraw(self) -> None:
        view = QueueView(self._connection)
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
        params["peak_limit"] = max(_USUAL_PEAKS, MAX_ROWS // max(1, sender.jobs))
