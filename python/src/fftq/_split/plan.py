"""How a batch is split into jobs."""

import bisect
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from .job import Job, Piece, Range, Span
from .sizing import Sizing
from .task import JOB_WORK, Limits, Merge, Task, count_within, divide_up

# Messages of this size move fastest.
_BEST_MESSAGE_BYTES = 1 << 20
# A job's range of a file has this size. It is what a GPU's worker reads into pinned memory.
_BEST_FILE_BYTES = 16 << 20
# The most that a job should hold between two stages.
_BEST_INTERIM_BYTES = 32 << 20
# The most work in a bundle of several jobs. A bundle's size follows the speed of the latest
# workers, which may be GPUs, and the next one may be a CPU.
_BUNDLE_WORK = 4 * JOB_WORK


@dataclass(frozen=True, kw_only=True)
class Plan:
    """Counts in units. A unit is an array, or a piece of a long signal: some of its frames."""

    task: Task
    units_per_job: int = 1  # 1 if the units are pieces
    frames_per_piece: int = 0  # 0 if arrays are not split

    # A small kernel goes in every job. A large one is stored once, and the jobs name it.
    large_params: tuple[str, ...] = ()  # keys
    inline_bytes: int = 0  # of the small ones together
    large_bytes: int = 0  # of the large ones together

    @cached_property
    def pieces(self) -> int:
        """The units in one array."""
        if not self.frames_per_piece:
            return 1
        runs, frames_left = divmod(self.task.grid.count, self._frames_per_run)
        pieces_per_run = divide_up(self._frames_per_run, self.frames_per_piece)
        return runs * pieces_per_run + divide_up(frames_left, self.frames_per_piece)

    @cached_property
    def units(self) -> int:
        """The units in the batch."""
        return self.task.arrays * self.pieces

    @property
    def averages_pieces(self) -> bool:
        """Whether the jobs' outputs are terms of an average, and not parts of the output."""
        has_whole_groups = 0 < self.task.group <= self.frames_per_piece
        return self.frames_per_piece > 0 and self.task.merge.averages and not has_whole_groups

    @property
    def returns_peaks(self) -> bool:
        """Whether the jobs' outputs are tables of peaks."""
        return self.task.peaks is not None and not self.averages_pieces

    @cached_property
    def jobs_per_bundle(self) -> int:
        """The most jobs that a bundle has the time for. It is at least 1."""
        work = self.units_per_job * self.task.work
        if self.frames_per_piece:
            work = self.frames_per_piece * self.task.frame_work
        return max(1, count_within(_BUNDLE_WORK, work))

    @cached_property
    def first_job(self) -> Job:
        return self.job_at(0)

    def jobs(self) -> Iterator[Job]:
        return self._jobs_between(0, self.units)

    def jobs_of(self, bundle: Job) -> Iterator[Job]:
        return self._jobs_between(bundle.first, bundle.first + bundle.units)

    def job_at(self, first: int) -> Job:
        """Returns the job that begins at a unit."""
        return self._piece_job(first) if self.frames_per_piece else self._arrays_at(first, 1)

    def piece_at(self, unit: int) -> Piece:
        per_run = self._frames_per_run
        run, number = divmod(unit % self.pieces, divide_up(per_run, self.frames_per_piece))
        frames_in_run = min(per_run, self.task.grid.count - run * per_run)
        frames_before = number * self.frames_per_piece
        return Piece(
            first_frame=run * per_run + frames_before,
            frames=min(self.frames_per_piece, frames_in_run - frames_before),
            run=run,
            number=number,
            frames_in_run=frames_in_run,
            pieces_in_run=divide_up(frames_in_run, self.frames_per_piece),
        )

    def bundle_at(self, first: int, count: int, *, contiguous: bool = False) -> Job:
        """Returns up to `count` consecutive jobs as one, each of them as further arrays of it.

        A device computes every array by itself, so the answer is the same, bit for bit, however
        many jobs are bundled. With `contiguous`, each input is one range, as a file's has to be.
        """
        count = min(count, self.jobs_per_bundle)
        if not self.frames_per_piece:
            return self._arrays_at(first, count)
        job = self._piece_job(first)
        step = self.frames_per_piece * self.task.grid.hop
        piece_shape = job.inputs[0].shape[1:]
        if self.task.needs_position or (contiguous and step != piece_shape[0]):
            return job
        pieces = self._count_like_pieces(job, count)
        main = Range(job.first_array, job.inputs[0].first_sample, (pieces, *piece_shape), step)
        paired = [replace(main, first_array=part.first_array) for part in job.inputs[1:]]
        return replace(
            job,
            units=pieces,
            inputs=(main, *paired),
            out_shape=(pieces, *job.out_shape[1:]),
        )

    def max_input_bytes(self) -> list[int]:
        """Returns the most bytes that any job has of each input, in the order of `Job.inputs`."""
        task = self.task
        if self.frames_per_piece:
            # The first piece is no guide, since it may begin outside its signal.
            covered = (self.frames_per_piece - 1) * task.grid.hop + task.grid.length + 1
            length = min(task.in_shape[0], covered) * math.prod(task.in_shape[1:])
            return [length * dtype.itemsize for dtype in task.input_types]
        parts = zip(self.first_job.inputs, task.input_types, strict=True)
        return [math.prod(part.shape) * dtype.itemsize for part, dtype in parts]

    def max_output_bytes(self) -> int:
        """Returns the size of the first job's output, which is the largest."""
        job = self.first_job
        return math.prod(job.out_shape) * job.out_type.itemsize

    def max_result_bytes(self, job: Job) -> int:
        """Returns the most that a worker may send as a job's output."""
        if not self.task.peaks or self.averages_pieces:
            return math.prod(job.out_shape) * job.out_type.itemsize
        *rows, length = job.out_shape
        return math.prod(rows) * self.task.peaks.max_table_bytes(length, self.task.cuts_peak_axis)

    @property
    def _frames_per_run(self) -> int:
        task = self.task
        if task.group > self.frames_per_piece:
            return min(task.group, task.grid.count)
        return task.grid.count

    def _jobs_between(self, first: int, end: int) -> Iterator[Job]:
        while first < end:
            job = self.job_at(first)
            yield job
            first += job.units

    def _count_like_pieces(self, job: Job, most: int) -> int:
        """Counts the pieces of a run, from this one on, that have its span and its length."""

        def differs(offset: int) -> bool:
            other = self._piece_job(job.first + offset)
            return other.span != job.span or other.inputs[0].shape != job.inputs[0].shape

        piece = self.piece_at(job.first)
        most = min(most, piece.pieces_in_run - piece.number)
        if not differs(most - 1):  # only the pieces at a run's ends are unlike the others
            return most
        return bisect.bisect_left(range(most), True, key=differs)

    def _arrays_at(self, first: int, jobs: int) -> Job:
        task = self.task
        arrays = min(jobs * self.units_per_job, task.arrays - first)
        if task.period > self.units_per_job:
            # A job ends where the paired inputs begin again.
            arrays = min(arrays, task.period - first % task.period)
        return Job(
            first=first,
            units=arrays,
            first_array=first,
            inputs=self._inputs(Range(first, 0, (arrays, *task.in_shape))),
            first_row=0,
            span=None,
            out_shape=(arrays, *task.out_shape),
            out_type=task.out_type,
        )

    def _piece_job(self, first: int) -> Job:
        task = self.task
        array = first // self.pieces
        piece = self.piece_at(first)
        first_sample, grid = task.grid.slice(piece.first_frame, piece.frames)
        if task.term and self.averages_pieces:
            first_row = piece.run
            frames = (piece.frames,) if task.merge is Merge.MEDIAN else ()
            out_shape = (*frames, task.term.length)
            out_type = task.term.dtype
        else:
            rows = task.rows_of(piece.first_frame, piece.frames)
            first_row = rows.start
            out_shape = (len(rows), *task.out_shape[1:])
            out_type = task.out_type
        return Job(
            first=first,
            units=1,
            first_array=array,
            inputs=self._inputs(Range(array, first_sample, (1, grid.samples, *task.in_shape[1:]))),
            first_row=first_row,
            span=Span(grid.start, piece.frames),
            out_shape=(1, *out_shape),
            out_type=out_type,
        )

    def _inputs(self, main: Range) -> tuple[Range, ...]:
        """Returns a job's portion of the main input, followed by that of each paired one."""
        task = self.task
        if not task.paired_types:
            return (main,)
        arrays = min(main.shape[0], task.period)
        paired = Range(main.first_array % task.period, main.first_sample, (arrays, *main.shape[1:]))
        return (main, *[paired] * len(task.paired_types))


@lru_cache(maxsize=64)  # planning would be a tenth of the time of a small call
def make_plan(task: Task, limits: Limits) -> Plan:
    max_inline_bytes = min(limits.message_bytes, _BEST_MESSAGE_BYTES) // 4
    large_params = _large_params(task, max_inline_bytes)
    large_bytes = sum(task.param_bytes[key] for key in large_params)
    inline_bytes = sum(task.param_bytes.values()) - large_bytes

    fixed_bytes = limits.overhead_bytes + inline_bytes
    max_array_bytes = limits.max_job_bytes // 2  # a padded input may be twice its output
    largest_bytes = min(limits.message_bytes - fixed_bytes, max_array_bytes)
    # Copying a large kernel to a device pays only if the job has about as many bytes of input.
    wanted_bytes = max(_BEST_MESSAGE_BYTES - fixed_bytes, large_bytes)
    sizing = Sizing(
        task=task,
        limits=limits,
        target_bytes=min(wanted_bytes, largest_bytes),
        largest_bytes=largest_bytes,
        file_bytes=min(_BEST_FILE_BYTES, max_array_bytes),
        interim_bytes=min(_BEST_INTERIM_BYTES, max_array_bytes),
    )

    keeps_whole = task.merge is Merge.UNCUT or task.grid.count == 1 or sizing.fits_whole()
    return Plan(
        task=task,
        units_per_job=sizing.arrays_per_job() if keeps_whole else 1,
        frames_per_piece=0 if keeps_whole else sizing.frames_per_piece(),
        large_params=large_params,
        inline_bytes=inline_bytes,
        large_bytes=large_bytes,
    )


def _large_params(task: Task, max_inline_bytes: int) -> tuple[str, ...]:
    """Returns the keys of the parameters that do not fit in a job after those before them."""
    large = []
    inline_bytes = 0
    for key, size in task.param_bytes.items():
        if inline_bytes + size <= max_inline_bytes:
            inline_bytes += size
        else:
            large.append(key)
    return tuple(large)
