"""Takes the median over more frames than fit in memory."""

import tempfile
from collections.abc import Iterator
from functools import partial

import numpy as np

from .._wire import Array, DType
from .job import Job
from .plan import Plan
from .selection import median_in_passes

_MEMORY_BYTES = 32 << 20  # of a spool at once


class Spool:
    """Keeps the frames of one array in a temporary file, until all its pieces have come.

    A column is one real number of every frame. Each piece is stored column after column, so that
    some columns can be read with one call for each piece.
    """

    def __init__(self, plan: Plan) -> None:
        assert plan.task.term
        self._plan = plan
        self._term = plan.task.term
        self._real_type: DType = np.finfo(self._term.dtype).dtype
        self._columns = self._term.bytes // self._real_type.itemsize
        self._pieces = 0
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (it outlives this call)

    @property
    def is_complete(self) -> bool:
        return self._pieces == self._plan.pieces

    def add(self, job: Job, output: Array) -> None:
        self._file.seek(self._plan.piece_at(job.first).first_frame * self._term.bytes)
        reals = np.ascontiguousarray(output, self._term.dtype).view(self._real_type)
        self._file.write(reals.transpose(0, 2, 1).tobytes())
        self._pieces += job.units

    def median(self) -> Array:
        """Returns each bin's median. That of a complex bin is the median of each part."""
        frames = self._plan.task.grid.count
        at_once = _MEMORY_BYTES // (8 * frames)
        with np.errstate(all="ignore"):  # the statuses report NaN
            middles = self._medians_in_memory(at_once) if at_once else self._medians_in_file()
        return middles.view(np.result_type(self._term.dtype, np.float64))

    def close(self) -> None:
        self._file.close()

    def _medians_in_memory(self, at_once: int) -> Array:
        middles = np.empty(self._columns)
        for first in range(0, self._columns, at_once):
            middles[first : first + at_once] = self._medians_of(first, at_once)
        return middles

    def _medians_of(self, first_column: int, most: int) -> Array:
        count = min(most, self._columns - first_column)
        columns = np.empty((count, self._plan.task.grid.count))
        start = 0
        for values in self._read(first_column, count):
            end = start + values.shape[1]
            columns[:, start:end] = values
            start = end
        middles: Array = np.median(columns, axis=1, overwrite_input=True)
        return middles

    def _medians_in_file(self) -> Array:
        """This is for columns that are too long for the memory. It reads each several times."""
        frames = self._plan.task.grid.count
        readers = (partial(self._read, column, 1) for column in range(self._columns))
        return np.array([median_in_passes(read, frames, self._real_type) for read in readers])

    def _read(self, first_column: int, count: int) -> Iterator[Array]:
        """Yields some columns of each piece, as [columns, frames]."""
        size = self._real_type.itemsize
        for piece in map(self._plan.piece_at, range(self._plan.pieces)):
            start = piece.first_frame * self._term.bytes + first_column * piece.frames * size
            self._file.seek(start)
            values = np.frombuffer(self._file.read(count * piece.frames * size), self._real_type)
            yield values.reshape(count, piece.frames)
