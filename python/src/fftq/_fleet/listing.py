"""Lists batches, by the same rules as `fftq batches`."""

from dataclasses import dataclass, field
from functools import partial
from typing import TypedDict

import msgpack

from .._batch_key import BatchKey, key_of_tag
from .._connection import Connection
from .._errors import DeniedError
from .attendance import check_workers
from .entries import Entries, Entry, read_entries
from .view import Attendance, ProducerState, QueueView, visible_queues

_FRESH_SECONDS = 3  # a record up to this age shows that its producer is alive
_TAG_PATTERNS = ("attached.>", "detached.>", "*.*")  # the last is for clients of 0.1.0


class BatchInfo(TypedDict):
    """A line of `fftq batches --json`. What is not known is "" or None."""

    id: str
    owner: str
    op: str
    state: str
    priority: str
    detached: bool
    input: str
    queues: list[str]
    progress: float | None
    queued_jobs: int
    flagged: int
    failed: int
    cause: str
    seconds: float | None
    seconds_left: float | None


@dataclass
class _Traces:
    """What one queue's streams hold of a batch."""

    record: Entry | None = None
    notes: list[Entry] = field(default_factory=list)
    jobs: int = 0
    results: int = 0  # counted only for a detached batch
    tag: str = ""  # one that has a job, or else a result

    @property
    def has_fresh_record(self) -> bool:
        return self.record is not None and self.record.age < _FRESH_SECONDS


async def list_batches(connection: Connection) -> list[BatchInfo]:
    """Returns them oldest first."""
    batches: dict[str, BatchInfo] = {}
    for view in await visible_queues(connection):
        for batch in await connection.retry(partial(_list_queue, view)):
            if batch["id"] in batches:
                _join(batches[batch["id"]], batch)
            else:
                batches[batch["id"]] = batch
    return sorted(batches.values(), key=lambda batch: (-(batch["seconds"] or 0), batch["id"]))


def _join(first: BatchInfo, other: BatchInfo) -> None:
    """Adds a batch's line from another queue. A producer's counts are those of all its queues."""
    first["queues"] += other["queues"]
    first["queued_jobs"] += other["queued_jobs"]
    first["flagged"] = max(first["flagged"], other["flagged"])
    first["failed"] = max(first["failed"], other["failed"])
    first["cause"] = first["cause"] or other["cause"]
    if other["state"] == "running":
        first["state"] = "running"
        first["seconds_left"] = other["seconds_left"]


async def _list_queue(view: QueueView) -> list[BatchInfo]:
    entries = await read_entries(view)
    found = await _find_traces(view, entries)
    workers = await check_workers(view, entries)

    batches = []
    for key, traces in found.items():
        batch = _describe(key, view.name, traces)
        if key.is_detached:
            _describe_detached(batch, traces)
        else:
            _describe_attached(batch, traces, await _is_producer_alive(view, key, traces))
        if not batch["state"] or (entries.is_cancelled(key) and not traces.jobs):
            continue  # it has ended
        if entries.is_cancelled(key):
            batch["state"] = "cancelled"
        elif batch["state"] == "running" and workers is Attendance.NONE:
            batch["state"] = "waiting"
        if batch["state"] not in ("running", "done"):
            batch["seconds_left"] = None
        if not traces.record:
            batch["op"] = await _peek_op(view, traces)
        batches.append(batch)
    return batches


async def _find_traces(view: QueueView, entries: Entries) -> dict[BatchKey, _Traces]:
    """Returns each batch with a record, and each group that has messages but no record."""
    found = {key: _Traces(record) for key, record in entries.records.items()}
    recorded_groups = {key.group for key in found}

    def traces_of(tag: str) -> _Traces:
        key = key_of_tag(tag)
        if not key:
            return _Traces()
        if key.group not in recorded_groups:
            return found.setdefault(key.whole, _Traces())
        # A quick call has no record. If its client has recorded other calls, it is not listed.
        return found.get(key) or found.get(key.whole) or _Traces()

    jobs: dict[str, int] = {}
    for pattern in _TAG_PATTERNS:
        jobs |= await view.jobs.count_by_subject(pattern)
    for tag, count in (await view.results.count_by_subject("detached.>")).items():
        traces = traces_of(tag)
        traces.results += count
        traces.tag = tag
    for tag, count in jobs.items():
        traces = traces_of(tag)
        traces.jobs += count
        traces.tag = tag
    for key, traces in found.items():
        traces.notes = entries.notes[key]
    return found


def _describe(key: BatchKey, queue: str, traces: _Traces) -> BatchInfo:
    """Returns a line that has no state yet."""
    record = traces.record.values if traces.record else {}
    notes = [entry.values for entry in traces.notes]
    failures_first = sorted(notes, key=lambda values: not values["failed"])
    return BatchInfo(
        id=key.id,
        owner=record.get("owner", ""),
        op=record.get("op", ""),
        state="",
        priority=record.get("priority") or "normal",
        detached=key.is_detached,
        input=record.get("input", ""),
        queues=[queue],
        progress=None,
        queued_jobs=traces.jobs,
        flagged=max(record.get("flagged", 0), sum(values["flagged"] for values in notes)),
        failed=max(record.get("failed", 0), sum(values["failed"] for values in notes)),
        cause=next((values["cause"] for values in failures_first if values["cause"]), ""),
        seconds=record["seconds"] + traces.record.age if traces.record else None,
        seconds_left=None,
    )


async def _is_producer_alive(view: QueueView, key: BatchKey, traces: _Traces) -> bool:
    if traces.has_fresh_record:
        return True
    return traces.jobs > 0 and await view.producer_state(key) is ProducerState.ALIVE


def _describe_attached(batch: BatchInfo, traces: _Traces, is_alive: bool) -> None:
    if is_alive:
        batch["state"] = "running"
    elif traces.jobs:
        batch["state"] = "abandoned"
    if traces.record and traces.record.values["bytes"] > 0:
        record = traces.record.values
        batch["progress"] = _fraction(record["bytes_done"], record["bytes"])
        batch["seconds_left"] = record.get("seconds_left")


def _describe_detached(batch: BatchInfo, traces: _Traces) -> None:
    is_storing = traces.record is not None and not traces.record.values["jobs"]
    if is_storing and traces.has_fresh_record:
        batch["state"] = "storing"
        return
    if not traces.jobs and not traces.results:
        return
    if is_storing:
        batch["state"] = "abandoned" if traces.jobs else "incomplete"
        return

    total = traces.record.values["jobs"] if traces.record else traces.jobs + traces.results
    batch["progress"] = _fraction(total - traces.jobs, total)
    if traces.jobs:
        batch["state"] = "running"
        batch["seconds_left"] = _seconds_left(traces, total, batch["seconds"])
    elif traces.results < total or batch["failed"]:
        batch["state"] = "incomplete"
    else:
        batch["state"] = "done"
        batch["seconds_left"] = 0.0


def _seconds_left(traces: _Traces, total: int, age: float | None) -> float | None:
    """Goes by the speed since a worker first began a job, or with no notes by the batch's age."""
    answered: int = sum(entry.values["answered"] for entry in traces.notes)
    seconds: float = max((e.values["seconds"] + e.age for e in traces.notes), default=0.0)
    if not answered and age is not None:
        answered = total - traces.jobs
        seconds = age
    return seconds * traces.jobs / answered if answered > 0 else None


def _fraction(done: int, total: int) -> float:
    return min(max(done / total, 0.0), 1.0)


async def _peek_op(view: QueueView, traces: _Traces) -> str:
    """Reads the operation from one of a batch's jobs or results. Returns "" if it cannot."""
    try:
        message = await view.last_message(view.jobs if traces.jobs else view.results, traces.tag)
        job = msgpack.unpackb(message.data if message else b"")
        if not traces.jobs:
            job = msgpack.unpackb(job["meta"]["batch"])
        return str(job.get("op") or "fft")
    except (AttributeError, DeniedError, KeyError, TypeError, ValueError):
        return ""
