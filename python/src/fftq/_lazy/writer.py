"""Gathers the outputs of jobs for a lazy `out`, and writes each of its chunks once."""

import math
from collections import Counter
from collections.abc import Callable

from .._split import Job
from .._wire import Array, DType
from .blocks import Blocks, Index, boxes_of_arrays
from .staging import Staging
from .store import Box, shape_of
from .thread import IOThread
from .view import LazyView


class Writer:
    """Takes each job's output once, in any order."""

    def __init__(self, view: LazyView, rank: int, thread: IOThread, *, is_reversed: bool) -> None:
        """`is_reversed` says that the values are stored backwards along their last axis."""
        self._view = view
        self._rank = rank
        self._thread = thread
        self._is_reversed = is_reversed
        self._unwritten = view.size
        self.blocks = Blocks.of_chunks(view, view.itemsize)
        self._chunks = _Collector(self.blocks, view.dtype, self._write_chunks)
        sections = self.blocks.sections(rank, view.itemsize)
        self._sections = _Collector(sections, view.dtype, self._chunks.add) if sections else None

    def write(self, job: Job, values: Array) -> None:
        """`values` has one batch axis. For pieces, its length is 1."""
        batch_shape = self._view.shape[: -self._rank]
        rows = slice(job.first_row, job.first_row + values.shape[1])
        within_array = [rows, *(slice(0, length) for length in values.shape[2:])]
        if self._is_reversed:
            values = values[..., ::-1]
            length = self._view.shape[-1]
            last = within_array[-1]
            within_array[-1] = slice(length - last.stop, length - last.start)
        collector = self._sections if self._sections and not job.span else self._chunks

        first = 0
        for arrays in boxes_of_arrays(batch_shape, job.first_array, len(values)):
            box = (*arrays, *within_array)
            end = first + math.prod(shape_of(arrays))
            collector.add(box, values[first:end].reshape(shape_of(box)))
            first = end

    def close(self) -> None:
        self._chunks.close()
        if self._sections:
            self._sections.close()

    def _write_chunks(self, box: Box, values: Array) -> None:
        self._thread.raise_if_stopped()
        self._view.write(box, values)
        self._unwritten -= values.size
        if not self._unwritten:
            self._view.store.finish()


class _Collector:
    """Passes a block on once it has all its values."""

    def __init__(self, blocks: Blocks, dtype: DType, pass_on: Callable[[Box, Array], None]) -> None:
        self._blocks = blocks
        self._pass_on = pass_on
        self._staging = Staging(blocks, dtype)
        self._received: Counter[Index] = Counter()  # the elements of each unfinished block

    def add(self, box: Box, values: Array) -> None:
        for block, offset, in_box in self._blocks.overlaps(box):
            part = values[in_box]
            self._staging.write(block, offset, part)
            self._received[block] += part.size
            if self._received[block] == self._blocks.size_of(block):
                block_box = self._blocks.box_of(block)
                self._pass_on(block_box, self._staging.read(block, 0, shape_of(block_box)))
                self._staging.remove(block)
                del self._received[block]

    def close(self) -> None:
        self._staging.close()
