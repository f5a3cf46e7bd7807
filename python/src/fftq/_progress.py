"""How far a batch has come, for its progress bar and for its record."""

import contextlib
import math
import time
from collections.abc import Callable, Iterator
from typing import Any

from . import _fork
from ._request import Request
from ._wire import Map

_MAX_LISTED_QUEUES = 32


class Progress:
    def __init__(
        self, request: Request[Any], show: Callable[[float], object], queues: list[str]
    ) -> None:
        """`show` is as `progress_bar` yields it."""
        self._request = request
        self._show = show
        self._queues = queues
        self._began = time.monotonic()
        self._done_arrays = 0.0
        # The speed is measured from the first result on, as a batch may have waited for a worker.
        self._first_result_time = 0.0
        self._first_result_arrays = 0.0

    def advance(self, arrays: float) -> None:
        if not self._done_arrays:
            self._first_result_time = time.monotonic()
            self._first_result_arrays = arrays
        self._done_arrays += arrays
        self._show(arrays)

    def record(self) -> Map:
        """Returns the keys of a batch's record that say what it is, and how much of it is done."""
        request = self._request
        now = time.monotonic()
        total_bytes = request.input.values.nbytes
        total_arrays = max(1, math.prod(request.batch_shape))
        record: Map = {
            "op": request.op,
            "seconds": now - self._began,
            "bytes": total_bytes,
            "bytes_done": round(total_bytes * self._done_arrays / total_arrays),
        }
        if len(self._queues) > 1:
            record["queues"] = self._queues[:_MAX_LISTED_QUEUES]
        timed_arrays = self._done_arrays - self._first_result_arrays
        if timed_arrays > 0:
            seconds_per_array = (now - self._first_result_time) / timed_arrays
            record["seconds_left"] = max(0, total_arrays - self._done_arrays) * seconds_per_array
        return record


@contextlib.contextmanager
def progress_bar(request: Request[Any], show: bool | None) -> Iterator[Callable[[float], object]]:
    """Yields a function to call with how many more arrays are done. The bar shows their bytes.

    If `show` is None, the bar appears after a second, and only in a terminal or a notebook.
    """
    if show is False:
        yield lambda arrays: None
        return
    total_bytes = request.input.values.nbytes
    total_arrays = math.prod(request.batch_shape)
    done_arrays = 0.0
    with _fork.delayed():  # tqdm has one lock for all bars, and an import has one too
        from tqdm.auto import tqdm  # imported late, as that warns in a notebook without widgets

        bar = tqdm(
            desc=request.op,
            total=total_bytes,
            unit="B",
            unit_scale=True,
            delay=0 if show else 1,
            disable=False if show else None,
        )

    def advance(arrays: float) -> None:
        nonlocal done_arrays
        done_arrays += arrays
        done_bytes = round(total_bytes * done_arrays / total_arrays)
        with _fork.delayed():
            bar.update(done_bytes - bar.n)

    try:
        yield advance
    finally:
        with _fork.delayed():
            bar.close()
