"""Holds the blocks that jobs still need: in memory, and beyond a limit in a temporary file."""

import contextlib
import math
import tempfile
from typing import IO

import numpy as np

from .._wire import Array, DType, bytes_of
from .blocks import Blocks, Index

MEMORY_BYTES = 96 << 20  # or two blocks, if those are larger


class Staging:
    """A block's elements are in C order, and offsets count them."""

    def __init__(self, blocks: Blocks, dtype: DType) -> None:
        self._blocks = blocks
        self._dtype = dtype
        self._slot_bytes = math.prod(blocks.largest_shape) * dtype.itemsize
        self._most_in_memory = max(2, MEMORY_BYTES // self._slot_bytes)
        self._in_memory: dict[Index, Array] = {}
        self._in_file: dict[Index, int] = {}  # the number of each block's slot
        self._free_slots: list[int] = []
        self._file: IO[bytes] | None = None

    def __contains__(self, block: Index) -> bool:
        return block in self._in_memory or block in self._in_file

    def write(self, block: Index, offset: int, values: Array) -> None:
        if block not in self:
            self._add(block)
        if block in self._in_memory:
            place = self._in_memory[block][offset : offset + values.size]
            place.reshape(values.shape)[...] = values
            return
        try:
            file = self._file_at(block, offset)
            file.write(bytes_of(np.ascontiguousarray(values, self._dtype)))
            file.flush()
        except OSError as error:
            error.add_note(f"fftq keeps chunks in {tempfile.gettempdir()}; TMPDIR sets that folder")
            raise

    def read(self, block: Index, offset: int, shape: tuple[int, ...]) -> Array:
        size = math.prod(shape)
        if block in self._in_memory:
            return self._in_memory[block][offset : offset + size].reshape(shape)
        data = self._file_at(block, offset).read(size * self._dtype.itemsize)
        return np.frombuffer(data, self._dtype).reshape(shape)

    def remove(self, block: Index) -> None:
        if block in self._in_memory:
            del self._in_memory[block]
        else:
            self._free_slots.append(self._in_file.pop(block))

    def close(self) -> None:
        self._in_memory.clear()
        if self._file:
            with contextlib.suppress(OSError):  # a write that has failed is tried again here
                self._file.close()

    def _add(self, block: Index) -> None:
        if len(self._in_memory) < self._most_in_memory:
            self._in_memory[block] = np.empty(self._blocks.size_of(block), self._dtype)
        else:
            self._in_file[block] = (
                self._free_slots.pop() if self._free_slots else len(self._in_file)
            )

    def _file_at(self, block: Index, offset: int) -> IO[bytes]:
        self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115 (it outlives this call)
        self._file.seek(self._in_file[block] * self._slot_bytes + offset * self._dtype.itemsize)
        return self._file
