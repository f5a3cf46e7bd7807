"""What a client does other than calls. Arguments are checked in the caller's thread."""

import math
import time
from collections.abc import Callable, Coroutine, Mapping
from typing import Any, TypeVar

from . import _detached, _fleet
from ._batch_key import detached_key, keys_of_id
from ._detached import Collection, Detachable, Folder
from ._operations.arrays import finite_number
from ._producer import Producer
from ._request import Verify
from ._result import Result
from ._retry import retrying_until
from ._wire import Map

T = TypeVar("T")
Action = Callable[[Producer], Coroutine[Any, Any, T]]


def detach(batch: Detachable) -> Action[str]:
    return lambda producer: _detached.store_batch(
        producer.first_queue, batch, producer.locate_files
    )


def detach_folder(
    op: str,
    inputs: Mapping[Any, Any],
    args: tuple[Any, ...],
    kwargs: Map,
    verify: Verify,
    tolerance: float | None,
    keep: float,
) -> Action[str]:
    def describe(samples: Any, labels: Map) -> Detachable:
        return Detachable.of_call(op, (samples, *args), kwargs, verify, tolerance, keep, labels)

    folder = Folder(inputs, describe)
    return lambda producer: _detached.store_folder(
        producer.first_queue, folder, producer.locate_files
    )


def collect(
    batch_id: str, partial: bool, timeout: float | None, remove: bool, out: Any
) -> Action[Result[Any]]:
    collection = Collection(detached_key(batch_id), partial, _deadline(timeout), remove, out)
    return lambda producer: _detached.collect_batch(producer.first_queue, collection)


def collect_folder(
    batch_id: str, partial: bool, timeout: float | None, remove: bool
) -> Action[dict[str, Result[Any]]]:
    collection = Collection(detached_key(batch_id), partial, _deadline(timeout), remove)
    return lambda producer: _detached.collect_folder(producer.first_queue, collection)


def batches(timeout: float | None) -> Action[list[_fleet.BatchInfo]]:
    deadline = _deadline(timeout)

    async def list_batches(producer: Producer) -> list[_fleet.BatchInfo]:
        with retrying_until(deadline):
            return await _fleet.list_batches(producer.first_queue.connection)

    return list_batches


def cancel(batch_id: str, timeout: float | None) -> Action[None]:
    keys = keys_of_id(batch_id)
    deadline = _deadline(timeout)

    async def cancel_batch(producer: Producer) -> None:
        with retrying_until(deadline):
            await _fleet.cancel_batch(producer.first_queue.connection, keys, set(producer.calls))

    return cancel_batch


def _deadline(timeout: float | None) -> float:
    if timeout is None:
        return math.inf
    seconds = finite_number("timeout", timeout)
    if seconds < 0:
        raise ValueError(f"timeout is {timeout}; use 0 or more seconds")
    return time.monotonic() + seconds
