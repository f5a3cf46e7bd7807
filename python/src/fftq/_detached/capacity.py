"""Detached batches may fill only half of each stream, so that others can still work."""

import math
import operator
import time
from functools import partial
from typing import NamedTuple

import msgpack

from .._batch_key import DETACHED
from .._errors import JobError
from .._fleet import QueueView
from .._queue import Queue
from .._sender import Sender
from .._split.peaks import TABLE_COLUMNS
from .._stream import Stream
from .._wire import Map

_MEBIBYTE = 1 << 20
_MARGIN = 1.01  # with larger streams a batch is cut differently, which changes its footprint
_IDS_SHOWN = 5
_FRESH_SECONDS = 1.0  # for which a look at the server serves a folder's further files


class Footprint(NamedTuple):
    """The bytes that a whole batch takes in each stream. Its metas hold them in this order."""

    jobs: float = 0
    inputs: float = 0
    results: float = 0
    outputs: float = 0

    def plus(self, other: "Footprint") -> "Footprint":
        return Footprint(*map(operator.add, self, other))


def footprint_of(sender: Sender, queue: Queue) -> Footprint:
    """Estimates a little too much."""
    plan = sender.plan
    jobs = plan.units / max(1, plan.first_job.units)  # the last may be smaller than the others
    overhead = (math.ceil(jobs) + 1) * sender.overhead_bytes
    in_message = sender.input_bytes - sender.blob_input_bytes + plan.inline_bytes
    in_blobs = queue.inputs.stored_bytes(sender.blob_input_bytes)
    output = _result_bytes(sender)
    output_is_blob = output + sender.overhead_bytes > queue.results.max_message_bytes
    return Footprint(
        jobs=overhead + jobs * in_message,
        inputs=float(queue.inputs.stored_bytes(plan.large_bytes) + jobs * in_blobs),
        results=overhead + (0.0 if output_is_blob else jobs * output),
        outputs=jobs * queue.outputs.stored_bytes(output) if output_is_blob else 0.0,
    )


def _result_bytes(sender: Sender) -> int:
    plan = sender.plan
    limit: int = sender.request.params.get("peak_limit", 0)
    if not limit:
        return sender.result_bytes
    metric_bytes = plan.first_job.units * plan.task.metric_bytes
    return min(sender.result_bytes, limit * TABLE_COLUMNS * 8 + metric_bytes)


class Capacity:
    """Refuses a batch that, with the other detached ones, would take a stream past half full."""

    def __init__(self, queue: Queue, batch_id: str) -> None:
        self._queue = queue
        self._batch_id = batch_id
        self._others: dict[str, Footprint] = {}
        self._streams: dict[int, Stream] = {}
        self._measured_at = -math.inf

    @property
    def is_fresh(self) -> bool:
        return time.monotonic() - self._measured_at < _FRESH_SECONDS

    async def measure(self, sender: Sender) -> None:
        """Looks at the other batches, and prepares the streams that the sender needs."""
        queue = self._queue
        retry = queue.connection.retry
        view = QueueView(queue.connection)
        self._others = await retry(partial(_footprints, view))
        self._others.pop(self._batch_id, None)
        self._streams |= await retry(partial(_needed_streams, queue, sender))
        self._measured_at = time.monotonic()

    def check(self, own: Footprint, *, has_stored: bool) -> None:
        """Until the batch has stored a job, all that the streams hold is others', and counts."""
        overfull = []
        for index, stream in self._streams.items():
            taken = sum(other[index] for other in self._others.values())
            if not has_stored:
                taken = max(taken, stream.used_bytes)
            if taken + own[index] > stream.max_bytes / 2:
                overfull.append((taken + own[index], stream))
        if overfull:
            size, stream = max(overfull, key=lambda pair: pair[0])
            raise JobError("too_large", _explain(stream, size, sorted(self._others)))


async def _needed_streams(queue: Queue, sender: Sender) -> dict[int, Stream]:
    """Returns them by their indexes in a footprint, with their present sizes."""
    own = footprint_of(sender, queue)
    await queue.jobs.ensure()
    await queue.results.ensure()
    streams = {0: queue.jobs, 2: queue.results}
    if own.inputs:
        streams[1] = await queue.inputs.prepare(sender.blob_input_bytes + sender.plan.large_bytes)
    if own.outputs:
        streams[3] = await queue.outputs.prepare(_result_bytes(sender))
    return streams


async def _footprints(view: QueueView) -> dict[str, Footprint]:
    """Returns what the detached batches take or will take, by their ids."""
    footprints = {}
    for batch_id, (meta, has_jobs) in (await read_metas(view, f"{DETACHED}>")).items():
        try:
            footprint = Footprint._make(map(float, meta["takes"]))
        except (KeyError, TypeError, ValueError):
            continue
        footprints[batch_id] = footprint if has_jobs else footprint._replace(jobs=0, inputs=0)
    return footprints


async def read_metas(view: QueueView, pattern: str) -> dict[str, tuple[Map, bool]]:
    """Returns, by its id, a meta of each batch with such a tag, and whether it still has jobs.

    Of a folder it reads the last file's, whose footprint includes those before it.
    """
    jobs = await view.jobs.count_by_subject(pattern)
    results = await view.results.count_by_subject(pattern)
    in_order = sorted(jobs | results, key=lambda tag: (len(tag), tag))
    last_tags = {tag.split(".")[1]: tag for tag in in_order}
    with_jobs = {tag.split(".")[1] for tag in jobs}

    metas = {}
    for batch_id, tag in last_tags.items():
        message = await view.last_message(view.jobs, tag) if tag in jobs else None
        message = message or await view.last_message(view.results, tag)
        try:
            meta = dict(msgpack.unpackb(message.data if message else b"")["meta"])
        except (KeyError, TypeError, ValueError):
            continue
        metas[batch_id] = (meta, batch_id in with_jobs)
    return metas


def _explain(stream: Stream, size: float, other_ids: list[str]) -> str:
    text = (
        f"detached batches may fill only half a stream, and this one would take {stream.name} to "
        f"{size / _MEBIBYTE:.1f} of its {stream.max_bytes / _MEBIBYTE:.1f} MiB; start a worker "
        f"with --stream-bytes {math.ceil(2 * size / _MEBIBYTE * _MARGIN)}MiB, or do not detach"
    )
    if other_ids:
        shown = " ".join(other_ids[:_IDS_SHOWN])
        text += f", or cancel some of the {len(other_ids)} already there ({shown})"
        text += "; a collected batch stays unless collect is given remove=True"
    return text
