"""Decides how much of a batch goes in one job."""

import math
from dataclasses import dataclass

from .task import Task


@dataclass(frozen=True, kw_only=True)
class Sizing:
    task: Task
    max_job_bytes: int
    target_bytes: int  # the bytes of samples and metrics that a message should have
    largest_bytes: int  # those that it may have
    file_bytes: int | None  # those that a range of a file should have, if all inputs are in files

    def fits_whole(self) -> bool:
        """Reports whether one array and its output fit in a job."""
        return self._arrays_that_fit() > 0

    def arrays_per_job(self) -> int:
        task = self.task
        arrays = min(self._arrays_that_fit(), self.max_job_bytes // task.transform_bytes)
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
        frames = ((self.file_bytes or budget) - overlap_bytes) // (grid.hop * self._sample_bytes)
        if not task.merge.averages:
            out_bytes_per_frame = task.out_bytes // grid.count
            frames = min(frames, (budget - task.metric_bytes) // out_bytes_per_frame)

        # If frames are no axis of their own in the output, more of them cost few bytes.
        # A blob is then better than a job that is nearly all overlap.
        if len(task.out_shape) == 1:
            frames = max(frames, grid.length // grid.hop)
        return min(max(frames, 1), grid.count)

    def _arrays_that_fit(self) -> int:
        by_input = (self.file_bytes or self.target_bytes) // max(1, self._array_bytes)
        return min(by_input, self.target_bytes // self._result_bytes)

    @property
    def _sample_bytes(self) -> int:
        """What one sample takes of the bytes for inputs. They share a message's, but no file's."""
        sizes = [dtype.itemsize for dtype in self.task.input_types]
        return max(sizes) if self.file_bytes else sum(sizes)

    @property
    def _array_bytes(self) -> int:
        return math.prod(self.task.in_shape) * self._sample_bytes

    @property
    def _result_bytes(self) -> int:
        return self.task.out_bytes + self.task.metric_bytes
