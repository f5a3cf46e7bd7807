"""Decides how much of a batch goes in one job."""

import math
from dataclasses import dataclass

from .task import Limits, Merge, Task, count_within, divide_up

# The work that makes it worth moving a byte again in every job. So jobs that repeat more than
# 8 MiB may have more work than the others.
_WORK_PER_REPEATED_BYTE = 128


@dataclass(frozen=True, kw_only=True)
class Sizing:
    task: Task
    limits: Limits
    target_bytes: int  # the bytes of samples and metrics that a message should have
    largest_bytes: int  # those that it may have
    file_bytes: int  # those that a range of a file should have
    interim_bytes: int  # the most that a job should hold between two stages

    def fits_whole(self) -> bool:
        """Reports whether one array and its output fit in a job, and it has the time for them."""
        return self._arrays_that_fit() > 0 and self._frames_by_work() >= self.task.grid.count

    def arrays_per_job(self) -> int:
        if self.limits.one_array_per_job:
            return 1
        task = self.task
        arrays = min(self._arrays_that_fit(), self.limits.max_job_bytes // task.transform_bytes)
        arrays = min(arrays, count_within(self._work_budget(0), task.work))
        if 1 < task.period < arrays:
            # A job then has all the paired arrays, and goes through them a whole number of times.
            arrays -= arrays % task.period
        return max(arrays, 1)

    def frames_per_piece(self) -> int:
        task = self.task
        grid = task.grid
        repeated_bytes = max(self._overlap_bytes, self._term_bytes)

        # What every piece repeats should be at most a quarter of it, if a message can be so large.
        message_bytes = min(max(self.target_bytes, 4 * repeated_bytes), self.largest_bytes)
        free_bytes = self._input_budget(message_bytes) - self._overlap_bytes
        by_work = self._frames_by_work()
        frames = min(free_bytes // (grid.hop * self._sample_bytes), by_work)

        if task.term and task.merge is Merge.MEDIAN:
            return min(max(min(frames, message_bytes // task.term.bytes), 1), grid.count)
        if task.group:
            return self._frames_of_groups(max(frames, 1), message_bytes)
        if task.merge is Merge.CONCATENATE:
            frames = min(frames, self._outputs_per_piece(message_bytes))
        # If frames are no axis of their own in the output, more of them cost few bytes.
        # A blob is then better than a job that is nearly all overlap.
        if len(task.out_shape) == 1:
            frames = max(frames, min(grid.length // grid.hop, by_work))
        return min(max(frames, 1), grid.count)

    def _work_budget(self, repeated_bytes: int) -> float:
        """Returns the work for a job that repeats so many bytes of the others, and the params."""
        repeated_bytes += sum(self.task.param_bytes.values())
        return max(self.limits.max_job_work, _WORK_PER_REPEATED_BYTE * repeated_bytes)

    def _frames_by_work(self) -> int:
        """Returns how many frames a piece has the time for. It is at least 1."""
        budget = self._work_budget(max(0, self._overlap_bytes) + self._term_bytes)
        return max(1, count_within(budget, self.task.frame_work))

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
    def _overlap_bytes(self) -> int:
        """What a piece has beyond the hops of its frames. It is negative if they have gaps."""
        grid = self.task.grid
        return (grid.length - grid.hop + 1) * self._sample_bytes  # one more, for a reflection

    @property
    def _term_bytes(self) -> int:
        """The size of the spectrum that each piece of a mean or a maximum returns, or else 0."""
        task = self.task
        return task.term.bytes if task.term and task.merge is not Merge.MEDIAN else 0

    @property
    def _sample_bytes(self) -> int:
        """What one of the samples that the grid counts takes of the input's budget."""
        return self._element_bytes * math.prod(self.task.in_shape[1:])

    @property
    def _element_bytes(self) -> int:
        """What one element takes of it. Inputs share a message's bytes, but no file's."""
        sizes = [dtype.itemsize for dtype in self.task.input_types]
        return max(sizes) if self.limits.inputs_in_files else sum(sizes)
