"""What a client does other than calls. Arguments are checked in the caller's thread."""

from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from . import _detached, _fleet
from ._batch_key import detached_key, keys_of_id
from ._detached import Collection, Detachable
from ._producer import Producer
from ._result import Result

T = TypeVar("T")
Action = Callable[[Producer], Coroutine[Any, Any, T]]


def detach(batch: Detachable) -> Action[str]:
    async def store(producer: Producer) -> str:
        files = await producer.locate_files(batch.request)
        return await _detached.store_batch(producer.first_queue, batch, files)

    return store


def collect(
    batch_id: str, partial: bool, timeout: float | None, remove: bool, out: Any
) -> Action[Result[Any]]:
    collection = Collection(detached_key(batch_id), partial, timeout, remove, out)
    return lambda producer: _detached.collect_batch(producer.first_queue, collection)


def collect_folder(
    batch_id: str, partial: bool, timeout: float | None, remove: bool
) -> Action[dict[str, Result[Any]]]:
    collection = Collection(detached_key(batch_id), partial, timeout, remove)
    return lambda producer: _detached.collect_folder(producer.first_queue, collection)


def batches() -> Action[list[_fleet.BatchInfo]]:
    return lambda producer: _fleet.list_batches(producer.first_queue.connection)


def cancel(batch_id: str) -> Action[None]:
    keys = keys_of_id(batch_id)
    return lambda producer: _fleet.cancel_batch(
        producer.first_queue.connection, keys, set(producer.calls)
    )
