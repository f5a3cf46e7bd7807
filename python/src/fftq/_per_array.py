"""Holds one measured error for each array of a batch."""

import mmap
import os
import tempfile

import numpy as np

from ._wire import Array

_MEMORY_BYTES = 4 << 20


class LargestErrors:
    def __init__(self, arrays: int, *, may_use_file: bool) -> None:
        """Many errors go in a temporary file, if they may. `values` is then a map of it."""
        size = 8 * arrays
        self._map: mmap.mmap | None = None
        self._touched_bytes = 0
        if not may_use_file or size <= _MEMORY_BYTES:
            self.values: Array = np.zeros(arrays)
            return
        with tempfile.TemporaryFile() as file:
            file.truncate(size)
            if hasattr(os, "posix_fallocate"):  # on a full disk, writing to a map kills the process
                os.posix_fallocate(file.fileno(), 0, size)
            self._map = mmap.mmap(file.fileno(), size)
        self.values = np.frombuffer(self._map, np.float64)

    def add(self, arrays: slice, errors: Array) -> None:
        self.values[arrays] = np.maximum(self.values[arrays], errors)
        self._touched_bytes += errors.nbytes
        if self._map and self._touched_bytes > _MEMORY_BYTES and hasattr(mmap, "MADV_DONTNEED"):
            self._map.madvise(mmap.MADV_DONTNEED)  # the file keeps the values
            self._touched_bytes = 0
