"""Decides how much of a batch goes in one job."""

import math
from dataclasses import dataclass

from .task import Limits, Merge, Task, divide_up


@dataclass(frozen=True, kw_only=True)
class Sizing:
    task: Task
    limits: Limits
    target_bytes: int  # the bytes of samples and metrics that a message should have
    largest_bytes: int  # those that it may have
    file_bytes: int  # those that a range of a file should have
    interim_bytes: int  # the most that a job should hold between two stages

    def fits_whole(self) -> bool:
        """Reports whether one array and its output fit in a job."""
        return self._arrays_that_fit() > 0

    def arrays_per_job(self) -> int:
        task = self.task
        arrays = min(self._arrays_that_fit(), self.limits.max_job_bytes // task.transform_bytes)
        if 1 < task.period < arrays:
            # A job then has all the paired arrays, and goes through them a whole number of times.
            arrays -= arrays % task.period
        return max(arrays, 1)

    def frames_per_piece(self) -> int:
        task = self.task
        grid = task.grid
        sample_bytes = self._element_bytes * math.prod(task.in_shape[1:])
        overlap_samples = grid.length - grid.hop + 1  # one more, for a reflection
        overlap_bytes = overlap_samples * sample_bytes
        term_bytes = task.term.bytes if task.term else 0
        repeated_bytes = max(overlap_bytes, 0 if task.merge is Merge.MEDIAN else term_bytes)

        # What every piece repeats should be at most a quarter of it, if a message can be so large.
        message_bytes = min(max(self.target_bytes, 4 * repeated_bytes), self.largest_bytes)
        frames = (self._input_budget(message_bytes) - overlap_bytes) // (grid.hop * sample_bytes)

        if task.merge is Merge.MEDIAN:
            return min(max(min(frames, message_bytes // term_bytes), 1), grid.count)
        if task.group:
            return self._frames_of_groups(max(frames, 1), message_bytes)
        if task.merge is Merge.CONCATENATE:
            frames = min(frames, self._outputs_per_piece(message_bytes))
        # If frames are no axis of their own in the output, more of them cost few bytes.
        # A blob is then better than a job that is nearly all overlap.
        if len(task.out_shape) == 1:
            frames = max(frames, grid.length // grid.hop)
        return min(max(frames, 1), grid.count)

    def _frames_of_groups(self, most: int, message_bytes: int) -> int:
        """Rounds a piece's frames down to whole groups. If a group has more, it is cut evenly."""
        task = self.task
        if task.group > most:
            group = min(task.group, task.grid.count)
            return divide_up(group, divide_up(group, most))
        groups = max(min(most // task.group, self._outputs_per_piece(message_bytes)), 1)
        return min(groups * task.group, task.grid.count)

    def _outputs_per_piece(self, message_bytes: int) -> int:
        """Returns how many frames, or groups of them, a piece has space to give an output for."""
        task = self.task
        # Values in which a worker finds peaks never enter a message.
        budget = self.file_bytes if task.peaks else message_bytes - task.metric_bytes
        outputs = budget // (len(task.rows_of(0, 1)) * task.row_bytes)
        if task.interim_bytes:
            all_outputs = divide_up(task.grid.count, max(1, task.group))
            outputs = min(outputs, self.interim_bytes // divide_up(task.interim_bytes, all_outputs))
        return outputs

    def _arrays_that_fit(self) -> int:
        task = self.task
        array_bytes = math.prod(task.in_shape) * self._element_bytes
        limits = [self._input_budget(self.target_bytes) // max(1, array_bytes)]
        if task.peaks:
            limits += [self.file_bytes // task.out_bytes, self.target_bytes // task.metric_bytes]
        else:
            limits.append(self.target_bytes // (task.out_bytes + task.metric_bytes))
        if task.interim_bytes:
            limits.append(self.interim_bytes // task.interim_bytes)
        return min(limits)

    def _input_budget(self, message_bytes: int) -> int:
        return self.file_bytes if self.limits.inputs_in_files else message_bytes

    @property
    def _element_bytes(self) -> int:
        """What one element takes of that budget. Inputs share a message's bytes, but no file's."""
        sizes = [dtype.itemsize for dtype in self.task.input_types]
        return max(sizes) if self.limits.inputs_in_files else sum(sizes)
