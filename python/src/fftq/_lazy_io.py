"""The lazy inputs and output of one call, with the threads that read and write them."""

import math
from collections.abc import Iterator

import numpy as np

from ._lazy import IOThread, LazyView, Reader, Writer, runs_by_block
from ._split import Grid, Plan
from ._wire import DType, little_endian


class LazyIO:
    def __init__(self, batch_shape: tuple[int, ...]) -> None:
        self.reading = IOThread("fftq-read")
        self.writing = IOThread("fftq-write")
        self._batch_shape = batch_shape
        # The signals that one block may hold, along each batch axis.
        self._group_shape = np.ones(len(batch_shape), int)
        self._parts: list[Reader | Writer] = []

    def add_reader(self, view: LazyView, rank: int, wire_type: DType, grid: Grid) -> Reader:
        uses = math.prod(self._batch_shape) // math.prod(view.stored_shape[:-rank])
        dtype = little_endian(wire_type)
        reader = Reader(view, rank, dtype, grid, self.reading, uses=uses)
        self._add(reader, rank)
        return reader

    def add_writer(self, view: LazyView, *, is_reversed: bool) -> Writer:
        rank = view.ndim - len(self._batch_shape)
        writer = Writer(view, rank, self.writing, is_reversed=is_reversed)
        self._add(writer, rank)
        return writer

    def runs(self, plan: Plan) -> Iterator[range]:
        return runs_by_block(plan, self._batch_shape, tuple(self._group_shape.tolist()))

    def close(self) -> None:
        """Nothing may be running in the threads."""
        self.reading.close()
        self.writing.close()
        for part in self._parts:
            part.close()

    def _add(self, part: Reader | Writer, rank: int) -> None:
        self._parts.append(part)
        if math.prod(part.blocks.counts[-rank:]) == 1:
            return  # its blocks have whole signals, so taking turns would free none sooner
        block_shape = part.blocks.largest_shape[:-rank]
        own_axes = self._group_shape[len(self._batch_shape) - len(block_shape) :]
        own_axes[...] = np.maximum(own_axes, block_shape)
