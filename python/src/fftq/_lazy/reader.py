"""Gives jobs their samples of a lazy input, and reads each of its chunks once."""

import math
import operator
from collections.abc import Callable

import numpy as np

from .._split import Grid, Range
from .._wire import Array, DType
from .blocks import Blocks, Index, boxes_of_arrays
from .staging import Staging
from .store import Box, shape_of
from .thread import IOThread
from .view import LazyView


class Reader:
    """It is right in any order, and reads least if the jobs come in that of `runs_by_block`."""

    def __init__(
        self,
        view: LazyView,
        rank: int,
        dtype: DType,
        grid: Grid,
        thread: IOThread,
        *,
        uses: int,
    ) -> None:
        """`uses` is how many of the batch's arrays have each stored one, as with a reference."""
        self._view = view
        self._rank = rank
        self._dtype = dtype
        self._grid = grid
        self._uses = uses
        self._thread = thread
        self.blocks = Blocks.of_chunks(view, dtype.itemsize)
        self._chunks = _Cache(self.blocks, dtype, self._load_chunks, uses)
        sections = self.blocks.sections(rank, dtype.itemsize)
        self._sections = _Cache(sections, dtype, self._load_section, uses) if sections else None

    def read(self, part: Range) -> Array:
        """Returns a contiguous range, in a new array."""
        shape = self._view.shape
        batch_shape = shape[: -self._rank]
        samples = slice(part.first_sample, part.first_sample + part.shape[1])
        within_array = (samples, *(slice(0, length) for length in part.shape[2:]))
        has_whole_arrays = part.shape[1:] == shape[-self._rank :]
        cache = self._sections if self._sections and has_whole_arrays else self._chunks

        values = np.empty(part.shape, self._dtype)
        first = 0
        for arrays in boxes_of_arrays(batch_shape, part.first_array, part.shape[0]):
            box = (*arrays, *within_array)
            end = first + math.prod(shape_of(arrays))
            self._copy(cache, box, values[first:end].reshape(shape_of(box)))
            first = end
        return values

    def close(self) -> None:
        self._chunks.close()
        if self._sections:
            self._sections.close()

    def _copy(self, cache: "_Cache", box: Box, values: Array) -> None:
        """Fills `values`, with the view's padding and repeats."""
        stored_box = []
        for axis, part in zip(self._view.axes, box, strict=True):
            is_repeated = axis.store_axis is None
            stop = max(part.start, min(part.stop, axis.stored))
            stored_box.append(slice(0, 1) if is_repeated else slice(part.start, stop))
        *_, present = shape_of(tuple(stored_box))
        values[..., present:] = 0
        values = values[..., :present]
        if not present:
            return
        repeats = values.size // math.prod(shape_of(tuple(stored_box)))
        once = np.empty(shape_of(tuple(stored_box)), self._dtype) if repeats > 1 else values
        cache.copy(tuple(stored_box), once, self._finished_corner(box), repeats)
        if repeats > 1:
            values[...] = once

    def _finished_corner(self, box: Box) -> list[int]:
        """This use of the arrays has no more need of a block that ends by this corner."""
        corner = [part.stop for part in box]
        grid = self._grid
        frames_end = grid.start + (grid.count - 1) * grid.hop + grid.length
        length = self._view.shape[-self._rank]
        if corner[-self._rank] >= min(frames_end, length):
            corner[-self._rank] = length
        else:
            corner[-self._rank] -= max(0, grid.length - grid.hop)  # the next piece begins there
        return corner

    def _load_chunks(self, box: Box) -> Array:
        self._thread.raise_if_stopped()
        return self._view.read(box, self._dtype)

    def _load_section(self, box: Box) -> Array:
        values = np.empty(shape_of(box), self._dtype)
        self._chunks.copy(box, values, [part.stop for part in box], self._uses)
        return values


class _Cache:
    """Loads a block when a job first needs it, and drops it after the last."""

    def __init__(
        self, blocks: Blocks, dtype: DType, load: Callable[[Box], Array], uses: int
    ) -> None:
        self._blocks = blocks
        self._load = load
        self._staging = Staging(blocks, dtype)
        self._uses_left = np.full(blocks.counts, uses)
        # A job whose transfer has failed is read again, so the latest finished block stays.
        self._latest_finished: Index | None = None

    def copy(self, box: Box, values: Array, finished_corner: list[int], uses: int) -> None:
        """Counts so many uses of each block that ends by the corner."""
        for block, offset, in_box in self._blocks.overlaps(box):
            block_box = self._blocks.box_of(block)
            if block not in self._staging:
                self._staging.write(block, 0, self._load(block_box))
            values[in_box] = self._staging.read(block, offset, shape_of(in_box))
            ends = (part.stop for part in block_box)
            if all(map(operator.le, ends, finished_corner)):
                self._uses_left[block] -= uses
            if self._uses_left[block] <= 0 and block != self._latest_finished:
                if self._latest_finished is not None:
                    self._staging.remove(self._latest_finished)
                self._latest_finished = block

    def close(self) -> None:
        self._staging.close()
