"""Decides how much of a batch goes in one job."""

import math
from dataclasses import dataclass

import numpy as np

from .task import Task


@dataclass(frozen=True, kw_only=True)
class Sizing:
    task: Task
    max_job_bytes: int
    target_bytes: int  # the bytes of samples and metrics that a message should have
    largest_bytes: int  # those that it may have

    def fits_whole(self) -> bool:
        """Reports whether one array and its output fit in a job."""
        return max(self._array_bytes, self._result_bytes) <= self.target_bytes

    def arrays_per_job(self) -> int:
        task = self.task
        arrays = self.target_bytes // max(self._array_bytes, self._result_bytes)

        # The transforms must fit in a worker too, and the output may be much smaller than they are.
        complex_type = np.result_type(task.out_type, np.complex64)
        transform_bytes = math.prod(task.n) * complex_type.itemsize
        arrays = min(arrays, self.max_job_bytes // transform_bytes)

        if 1 < task.period < arrays:
            # A job then has all the paired arrays, and goes through them a whole number of times.
            arrays -= arrays % task.period
        return max(arrays, 1)

    def frames_per_piece(self) -> int:
        task = self.task
        grid = task.grid
        overlap_samples = grid.length - grid.hop + 1  # one more, for a reflection
        overlap_bytes = overlap_samples * self._sample_bytes
        term_bytes = task.term_bytes if task.merge.averages else 0

        # What every piece repeats should be at most a quarter of it, if a message can be so large.
        budget = max(self.target_bytes, 4 * overlap_bytes, 4 * term_bytes)
        budget = min(budget, self.largest_bytes)
        frames = (budget - overlap_bytes) // (grid.hop * self._sample_bytes)
        if not task.merge.averages:
            out_bytes_per_frame = task.out_bytes // grid.count
            frames = min(frames, (budget - task.metric_bytes) // out_bytes_per_frame)

        # If frames are no axis of their own in the output, more of them cost few bytes.
        # A blob is then better than a job that is nearly all overlap.
        if len(task.out_shape) == 1:
            frames = max(frames, grid.length // grid.hop)
        return min(max(frames, 1), grid.count)

    @property
    def _sample_bytes(self) -> int:
        """The size of one sample of every input, since the inputs share a message."""
        return sum(dtype.itemsize for dtype in self.task.input_types)

    @property
    def _array_bytes(self) -> int:
        return math.prod(self.task.in_shape) * self._sample_bytes

    @property
    def _result_bytes(self) -> int:
        return self.task.out_bytes + self.task.metric_bytes
