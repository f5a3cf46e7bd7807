"""Divides a view into blocks, and finds the blocks that a job's samples lie in.

A job has consecutive elements of its view, in C order. So its part of any block is consecutive
in that block too, and one read or write of a file moves it.
"""

import bisect
import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .store import Box, shape_of
from .view import LazyView

Index = tuple[int, ...]  # of a block, along each axis

BLOCK_BYTES = 4 << 20  # unless one chunk is larger
SECTION_BYTES = 32 << 20
_MAX_CHUNKS = 1024  # in a block, since a library needs memory for each
_MAX_BLOCKS_PER_ARRAY = 16  # with more, whole arrays go through sections


class Overlap(NamedTuple):
    """What a block has in common with a box."""

    block: Index
    offset: int  # where that begins in the block, in elements
    in_box: Box


class Blocks:
    def __init__(self, edges: list[list[int]]) -> None:
        """`edges` has, for each axis, where the blocks begin and where the last one ends."""
        self.edges = edges
        self.counts = tuple(len(along) - 1 for along in edges)
        self.largest_shape = tuple(int(np.diff(along).max()) for along in edges)

    @classmethod
    def of_chunks(cls, view: LazyView, itemsize: int) -> "Blocks":
        """Joins a view's chunks into blocks, first along the axes that jobs follow first."""
        all_chunks = view.store.chunks_or_runs()
        chunks = [1 if a.store_axis is None else all_chunks[a.store_axis] for a in view.axes]
        sizes = [max(chunk) if isinstance(chunk, tuple) else chunk for chunk in chunks]
        spans = [axis.to_store(axis.stored - 1) + 1 for axis in view.axes]
        chunk_bytes = math.prod(map(min, sizes, spans)) * itemsize
        free_chunks = min(BLOCK_BYTES // chunk_bytes, _MAX_CHUNKS)

        edges: list[list[int]] = []
        for axis, chunk, span in reversed(list(zip(view.axes, chunks, spans, strict=True))):
            origin = 0 if axis.store_axis is None else view.origin[axis.store_axis]
            joined = max(1, free_chunks)
            if isinstance(chunk, tuple):
                ends = np.cumsum(chunk) - origin
                ends = ends[(ends > 0) & (ends < span)]
                count = len(ends) + 1
                ends = ends[joined - 1 :: joined]
            else:
                count = len(range(-(origin % chunk), span, chunk))
                ends = np.arange(joined * chunk - origin % chunk, span, joined * chunk)
            edges.insert(0, sorted({0, *axis.from_store(ends).tolist(), axis.stored}))
            free_chunks //= min(joined, count)
        return cls(edges)

    def sections(self, rank: int, itemsize: int) -> "Blocks | None":
        """Returns blocks of whole arrays, if an array is scattered over many of these blocks.

        That is so if a file has a chunk for each time step. Moving many arrays at once then saves
        most of the calls.
        """
        shape = [along[-1] for along in self.edges]
        free_arrays = SECTION_BYTES // (math.prod(shape[-rank:]) * itemsize)
        if math.prod(self.counts[-rank:]) <= _MAX_BLOCKS_PER_ARRAY or free_arrays < 2:
            return None
        edges = [[0, length] for length in shape[-rank:]]
        for length in reversed(shape[:-rank]):
            edges.insert(0, [*range(0, length, max(1, free_arrays)), length])
            free_arrays //= length
        return Blocks(edges)

    def box_of(self, block: Index) -> Box:
        return tuple(slice(e[i], e[i + 1]) for e, i in zip(self.edges, block, strict=True))

    def overlaps(self, box: Box) -> Iterator[Overlap]:
        numbers = [
            range(bisect.bisect(along, part.start) - 1, bisect.bisect_left(along, part.stop))
            for along, part in zip(self.edges, box, strict=True)
        ]
        for block in itertools.product(*numbers):
            offset = 0
            in_box = []
            for own, part in zip(self.box_of(block), box, strict=True):
                start = max(own.start, part.start)
                offset = offset * (own.stop - own.start) + start - own.start
                in_box.append(slice(start - part.start, min(own.stop, part.stop) - part.start))
            yield Overlap(block, offset, tuple(in_box))

    def size_of(self, block: Index) -> int:
        return math.prod(shape_of(self.box_of(block)))


def boxes_of_arrays(batch_shape: tuple[int, ...], first: int, count: int) -> Iterator[Box]:
    """Yields the few boxes of the batch axes that hold some consecutive arrays, in order."""
    if not batch_shape:
        yield ()
        return
    per_row = math.prod(batch_shape[1:])
    end = first + count
    while first < end:
        row, within = divmod(first, per_row)
        rows = 0 if within else (end - first) // per_row
        if rows:
            yield (slice(row, row + rows), *(slice(0, length) for length in batch_shape[1:]))
            first += rows * per_row
            continue
        taken = min(end - first, per_row - within)
        for box in boxes_of_arrays(batch_shape[1:], within, taken):
            yield (slice(row, row + 1), *box)
        first += taken
