"""Cancels a batch, by the same rules as `fftq cancel`."""

import asyncio
from collections.abc import Container
from dataclasses import dataclass
from functools import partial

from .. import _jetstream as js
from .._access import is_queue_name
from .._batch_key import WHOLE_GROUP, BatchKey
from .._batch_log import BatchLog
from .._connection import Connection
from .._errors import DeniedError, Error
from .._retry import log
from .attendance import check_workers
from .entries import Entries, read_entries
from .view import Attendance, ProducerState, QueueView, visible_queues

# How long a producer and the workers may take to learn of a cancellation, and so go on storing.
_SETTLE_SECONDS = 0.75
_MAY_GO_ON = (
    "the batch has no record, so its producer may be too old to see a cancellation, and no "
    "upgraded worker is up to refuse its jobs; if it sends them again, stop that program"
)


@dataclass
class _Found:
    """A batch in one queue."""

    view: QueueView
    key: BatchKey
    jobs: int
    queues: list[str]  # as its records name them
    reads_cancellations: bool  # whether its producer is known to
    producer: ProducerState


async def cancel_batch(
    connection: Connection, keys: list[BatchKey], own_calls: Container[BatchKey]
) -> None:
    """`keys` are what the id may stand for. `own_calls` may not show on the server yet."""
    found = await _find(connection, keys, own_calls)
    for batch in found:
        await connection.retry(partial(_store_cancellation, batch))
    await _remove(found)
    if any(batch.jobs for batch in found):
        await asyncio.sleep(_SETTLE_SECONDS)
        await _remove(found)


async def _remove(found: list[_Found]) -> None:
    for batch in found:
        await batch.view.connection.retry(partial(batch.view.remove, batch.key))


async def _find(
    connection: Connection, keys: list[BatchKey], own_calls: Container[BatchKey]
) -> list[_Found]:
    named = [view.name for view in await visible_queues(connection)]
    names = list(named)
    found = []
    for name in names:  # a record may add to them
        view = QueueView(connection, name)
        for key in keys:
            is_own = key in own_calls and name in connection.access.queues
            try:
                batch = await connection.retry(partial(_find_in_queue, view, key, is_own))
            except DeniedError:
                if name in named:
                    raise
                continue  # the producer clears this queue when it learns of the cancellation
            if batch:
                found.append(batch)
                names += sorted(set(batch.queues) - set(names))
    if not found:
        raise Error(
            f"there is no batch {keys[0].id} in queue {', '.join(names)}; "
            "it has ended, or is on another queue or server"
        )
    return found


async def _find_in_queue(view: QueueView, key: BatchKey, is_own: bool) -> _Found | None:
    entries = await read_entries(view, f"{key.group}.>")
    records = [entry for other, entry in entries.records.items() if key in (other, other.whole)]
    patterns = (key.tag, f"{key.tag}.>")
    jobs = sum([await view.jobs.count(pattern) for pattern in patterns])
    exists = bool(is_own or jobs or records or entries.is_cancelled(key))

    producer = ProducerState.GONE
    if key.is_detached:
        exists = exists or any([await view.results.count(pattern) for pattern in patterns])
    else:
        producer = await view.producer_state(key)
        exists = exists or (key.call == WHOLE_GROUP and producer is not ProducerState.GONE)
    if not exists:
        return None
    queues = [name for entry in records for name in entry.values["queues"] if is_queue_name(name)]
    return _Found(view, key, jobs, queues, is_own or bool(records), producer)


async def _store_cancellation(batch: _Found) -> None:
    """Fails if the batch would go on after its jobs were removed."""
    view = batch.view
    may_be_old = not batch.reads_cancellations and batch.producer is not ProducerState.GONE
    cancellation = {"by": view.connection.access.owner, "refuse": may_be_old}
    try:
        await view.jobs.ensure()  # a new stream of batches takes its replicas
        await BatchLog(view.connection, view.jobs, view.name).write_cancellation(
            batch.key, cancellation
        )
    except (DeniedError, js.NoSpaceError) as error:
        if batch.producer is ProducerState.ALIVE:
            raise type(error)(
                f"batch {batch.key.id} was not cancelled, because its producer would send the "
                f"jobs again; cancel its future, or stop that program instead: {error}"
            ) from None
        is_denied = isinstance(error, DeniedError)
        await check_workers(view, Entries(is_denied=is_denied, has_no_stream=not is_denied))
        return
    workers = await check_workers(view, Entries())
    if may_be_old and batch.jobs and workers is not Attendance.ANSWERING:
        log.warning(_MAY_GO_ON)
