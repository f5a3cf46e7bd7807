"""Waits for a detached batch or folder, and decides what to do about the results that it lacks."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from .._assembly import raise_if_failed
from .._batch_key import BatchKey
from .._cancellations import Cancellations
from .._errors import Error, JobError
from .._fleet import QueueView
from .._fleet.view import Attendance
from .._progress import progress_bar
from .._queue import Queue
from .._request import Request
from .._result import Result
from .._retry import log, retrying_until
from .._waiting import WaitExplainer
from .._wire import Map, decode_result, output_blob
from .capacity import Footprint, read_metas
from .cursor import Cursor
from .description import read_description, restore
from .gathering import Gathering

_POLL_SECONDS = 0.1
_SILENCE_SECONDS = 1.0  # after which a wait is explained
_WORKER_START_SECONDS = 3.0  # a script may have started the worker just before
_MAX_FILES = 1 << 24  # more cannot have been stored

_GONE = "the batch has no job left, and results have expired or were removed"
_UNATTENDED = "jobs are still queued, and no worker is up"
_TIME_IS_UP = "jobs are still queued, and the time is up"


@dataclass
class Collection:
    """What the caller of `collect` asks for."""

    key: BatchKey
    is_partial: bool
    deadline: float  # in monotonic time
    removes: bool
    out: Any = None
    began: float = field(default_factory=time.monotonic)


class _NothingCameError(Error):
    """No job of a batch, or of one of a folder's files, has a result."""


async def collect_batch(queue: Queue, collection: Collection) -> Result[Any]:
    key = collection.key
    reader = _Reader(queue, collection, key.tag)
    with retrying_until(collection.deadline):
        if await _count_files(queue, key):
            raise Error(f"batch {key.id} is a folder's files; use collect_folder")
        result = await reader.run()
    if reader.is_whole:
        await _remove(queue, collection)
    return result


async def collect_folder(queue: Queue, collection: Collection) -> dict[str, Result[Any]]:
    with retrying_until(collection.deadline):
        results, is_whole = await _read_folder(queue, collection)
    if is_whole:
        await _remove(queue, collection)
    return results


async def _read_folder(queue: Queue, collection: Collection) -> tuple[dict[str, Result[Any]], bool]:
    """Also reports whether all its files are whole."""
    key = collection.key
    count = await _count_files(queue, key)
    if not count:
        await _raise_if_cancelled(queue, key)
        raise Error(f"queue {_name(queue)} holds no folder {key.id}; one file is for collect")
    results = {}
    is_whole = True
    for number in range(count):
        reader = _Reader(queue, collection, f"{key.tag}.{number}")
        try:
            result = await reader.run()
        except _NothingCameError as error:
            text = f"batch {key.id}: file {number + 1} of {count} has no result ({error})"
            if not collection.is_partial:
                raise Error(f"{text}; partial=True gives the other files") from None
            log.warning("%s", text)
            is_whole = False
            continue
        is_whole = is_whole and reader.is_whole
        name = str(reader.labels.get("file") or number)
        if reader.labels.get("error"):
            log.warning("batch %s: %r was not stored: %r", key.id, name, reader.labels["error"])
        else:
            results[name] = result
    return results, is_whole


def _name(queue: Queue) -> str:
    return queue.connection.access.queue


async def _count_files(queue: Queue, key: BatchKey) -> int:
    """Returns 0 unless the batch is a folder."""
    metas = await queue.connection.retry(
        partial(read_metas, QueueView(queue.connection), f"{key.tag}.*")
    )
    count = metas[key.id][0].get("members") if key.id in metas else 0
    return min(max(count, 0), _MAX_FILES) if isinstance(count, int) else 0


async def _remove(queue: Queue, collection: Collection) -> None:
    if not collection.removes:
        return
    try:
        await QueueView(queue.connection).remove(
            collection.key, keeps_results=queue.results.is_shared
        )
    except Error as error:  # the caller still gets the output
        log.warning("could not remove batch %s (%s); it will expire", collection.key.id, error)


async def _raise_if_cancelled(queue: Queue, key: BatchKey) -> None:
    await Cancellations(queue.batch_log, key.group).raise_if_cancelled(key)


class _Reader:
    """Collects one tag: a whole batch, or one of a folder's files."""

    def __init__(self, queue: Queue, collection: Collection, tag: str) -> None:
        self.is_whole = False
        self.labels: Map = {}  # the batch's own meta
        self._queue = queue
        self._connection = queue.connection
        self._collection = collection
        self._tag = tag
        self._view = QueueView(queue.connection)
        self._explainer = WaitExplainer(queue, collection.key.group)
        self._cleanup = contextlib.ExitStack()
        self._gathering: Gathering | None = None  # None until the first result
        self._show: Callable[[float], object] = lambda arrays: None
        self._cursor = Cursor(queue, tag)
        self._failure: JobError | None = None  # the first that was passed over

    async def run(self) -> Result[Any]:
        with self._cleanup:
            try:
                why_stopped = await self._read_all()
            except JobError:  # a cancellation removes blobs, and the caller should hear the cause
                await _raise_if_cancelled(self._queue, self._collection.key)
                raise
            if why_stopped:
                await _raise_if_cancelled(self._queue, self._collection.key)
                await self._fill_gaps_or_raise(why_stopped)
            assert self._gathering
            self.is_whole = not why_stopped
            return await self._gathering.result()

    async def _read_all(self) -> str:
        """Returns "" once the batch is whole, or else why it has stopped waiting."""
        while not (self._gathering and self._gathering.is_whole):
            message = await self._connection.retry(self._cursor.read_next)
            if message is not None:
                await self._accept(decode_result(message))
                continue
            why_stopped = await self._connection.retry(self._wait)
            if why_stopped:
                return why_stopped
        return ""

    async def _fill_gaps_or_raise(self, why_stopped: str) -> None:
        """Fills the gaps of a batch that is not whole, if the caller takes that."""
        batch_id = self._collection.key.id
        gathering = self._gathering
        if not gathering and not self._failure and why_stopped == _GONE:
            if self._tag != self._collection.key.tag:  # a file of a folder that is still there
                raise _NothingCameError("it has expired, was removed, or was never stored")
            raise _NothingCameError(
                f"queue {_name(self._queue)} holds no batch {batch_id}; "
                "it was removed, has expired, or is on another queue or server"
            )
        missing = gathering.describe_missing() if gathering else "all its arrays are missing"
        text = f"batch {batch_id}: {why_stopped}; {missing}"
        if self._failure:
            text += f"; a job has failed with {self._failure}"
        if why_stopped == _TIME_IS_UP and not self._collection.is_partial:
            raise TimeoutError(text)
        if not gathering:
            raise _NothingCameError(text)
        if not self._collection.is_partial:
            raise Error(f"{text}; partial=True gives the rest")
        log.warning("%s; it stays on the server", text)
        await gathering.fill_gaps()

    async def _wait(self) -> str:
        """Pauses before the next look for a result, or returns why that is not worth it."""
        # A job is removed only after its result is stored, so counting jobs first misses neither.
        jobs = await self._queue.jobs.count(self._tag)
        results = await self._queue.results.count(self._tag)
        silence = self._cursor.silence
        if results <= self._cursor.count:
            why_stopped = await self._why_stop(silence) if jobs else _GONE
            # Results that expired after they were read make the count too small, so look again.
            if why_stopped and not await self._cursor.has_more():
                return why_stopped
        if silence >= _SILENCE_SECONDS and jobs:
            await self._explainer.explain(silence, has_worker=False)
        elif silence >= _SILENCE_SECONDS:  # the stream was created again, and counts from 1 again
            self._cursor.rewind()
        await asyncio.sleep(_POLL_SECONDS)
        return ""

    async def _why_stop(self, silence: float) -> str:
        """Returns "" if queued jobs are worth waiting for."""
        collection = self._collection
        if time.monotonic() > collection.deadline:
            return _TIME_IS_UP
        if not collection.is_partial or time.monotonic() - collection.began < _WORKER_START_SECONDS:
            return ""
        workers, ack_wait = await self._view.attendance()
        # The jobs of a worker that has died count as held until another worker asks for them.
        is_dead = workers is Attendance.SILENT and silence > ack_wait
        return _UNATTENDED if workers is Attendance.NONE or is_dead else ""

    async def _accept(self, result: Map) -> None:
        meta = result.get("meta") or {}
        first = meta.get("first")
        if not isinstance(first, int) or first < 0:
            try:
                raise_if_failed(result)  # that of a job that has crashed many workers has no meta
            except JobError as error:
                self._pass_over(error)
                return
            raise Error("a worker sent a result without the job's meta")
        gathering = self._gathering or await self._begin(meta)
        if not gathering.lacks(first):
            return
        try:
            raise_if_failed(result)
            blob = output_blob(result)
            if blob:
                result["output"]["data"] = await self._queue.outputs.read(self._tag, blob)
        except JobError as error:
            # If a blob is gone, another worker may have answered the same job, so read on.
            input_blob_bytes = Footprint(*meta.get("takes", [])[:2]).inputs
            had_blobs = result["status"] != "failed" or bool(input_blob_bytes)
            self._pass_over(error, may_be_repeated=error.code == "not_found" and had_blobs)
            return
        self._show(await gathering.add(first, result))

    def _pass_over(self, failure: JobError, *, may_be_repeated: bool = False) -> None:
        """Raises a job's failure, unless the batch may do without that result."""
        if not self._collection.is_partial and not may_be_repeated:
            failure.add_note("The batch stays on the server; partial=True gives its good parts.")
            raise failure
        self._failure = self._failure or failure

    async def _begin(self, meta: Map) -> Gathering:
        job = read_description(meta.get("batch", b""))
        self.labels = job["meta"]
        request = await asyncio.to_thread(_allocate, job, self._collection.out)
        self._gathering = Gathering(request, job, meta)
        self._cleanup.callback(self._gathering.close)
        bar = progress_bar(request, self._connection.access.progress)
        self._show = self._cleanup.enter_context(bar)
        return self._gathering


def _allocate(job: Map, out: Any) -> Request[Any]:
    request = restore(job)
    if out is not None and request.peaks:
        raise ValueError("the batch gives a table of peaks, so it takes no out")
    request.out = out
    return request.allocate()
