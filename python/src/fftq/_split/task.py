"""What decides a plan: the shapes of a batch, and the limits on a job."""

import enum
import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from .._wire import DType
from .peaks import PeakRule

# The work that a job should have at most. That is about a third of a second on one core.
JOB_WORK = 1 << 30


class Merge(enum.Enum):
    """How the outputs of a signal's pieces make the output of the signal."""

    UNCUT = "uncut"  # an array is never split
    CONCATENATE = "concatenate"  # along the output's first axis, which counts the frames
    MEAN = "mean"  # weighted by each piece's number of frames
    MAXIMUM = "maximum"  # of each bin
    MEDIAN = "median"  # of each bin over all frames, which the pieces therefore return

    @property
    def averages(self) -> bool:
        """Whether frames are combined: all of them, or each of the task's groups."""
        return self in (Merge.MEAN, Merge.MAXIMUM, Merge.MEDIAN)


def divide_up(count: int, by: int) -> int:
    return (count + by - 1) // by


def count_within(budget: float, work: float) -> int:
    """Returns how many things of some work fit in a budget, which may be infinite."""
    return int(min(budget / work, 1 << 53))


@dataclass(frozen=True, kw_only=True)
class Grid:
    """`count` frames of `length` samples, `hop` apart, the first from sample `start`.

    The default grid stands for an array that has no frames.
    """

    start: int = 0
    hop: int = 0
    length: int = 0
    count: int = 0
    samples: int = 0  # in the signal
    reflect: bool = False  # samples beyond its ends mirror those within; otherwise they are 0

    def slice(self, first_frame: int, count: int) -> tuple[int, "Grid"]:
        """Returns the first sample that some frames need, and their grid on just those samples."""
        start = self.start + first_frame * self.hop
        begin = start
        end = start + (count - 1) * self.hop + self.length
        if self.reflect:
            # A frame that overhangs an end reads its mirror image, up to half a frame within it.
            reach = self.length // 2
            begin = min(begin, self.samples - 1 - reach)
            end = max(end, reach + 1)
        begin = min(max(begin, 0), self.samples)
        end = min(max(end, 0), self.samples)
        return begin, Grid(
            start=start - begin,
            hop=self.hop,
            length=self.length,
            count=count,
            samples=end - begin,
            reflect=self.reflect,
        )


@dataclass(frozen=True)
class Term:
    """What each piece of a mean or a maximum gives, or each frame for a median."""

    length: int
    dtype: DType

    @property
    def bytes(self) -> int:
        return self.length * self.dtype.itemsize


@dataclass(frozen=True, kw_only=True)
class Task:
    """The shapes and types of a batch, without its samples. Types are those on the wire."""

    arrays: int
    in_shape: tuple[int, ...]  # of one array
    in_type: DType
    out_shape: tuple[int, ...]  # of one array's output
    out_type: DType
    metric_bytes: int  # of one array
    work: float  # on one array, in units of N log₂ N

    n: tuple[int, ...] = ()  # the transform's lengths; none for a convolution
    grid: Grid = field(default_factory=Grid)  # along the first axis of in_shape
    merge: Merge = Merge.UNCUT
    term: Term | None = None  # None unless frames are averaged
    group: int = 0  # if not 0, each row of the output averages so many frames
    rows_per_frame: int = 1  # how much each frame adds to the first axis of out_shape
    interim_bytes: int = 0  # what a worker holds of one array between two stages
    needs_position: bool = False  # whether a piece must say where in its signal it begins
    # With a rule, workers return a table of the peaks in what out_shape and out_type describe.
    peaks: PeakRule | None = None

    # The other inputs each have `period` arrays, of the main input's shape.
    # Array i of the main input goes with their array i mod `period`.
    paired_types: tuple[DType, ...] = ()
    period: int = 0

    # The sizes of the parameters that are arrays, such as a kernel, by their keys.
    param_bytes: Mapping[str, int] = field(default_factory=dict, hash=False)

    @property
    def input_types(self) -> tuple[DType, ...]:
        """The type of the main input, and then those of the paired ones."""
        return (self.in_type, *self.paired_types)

    @property
    def out_bytes(self) -> int:
        """The size of one array's output."""
        return math.prod(self.out_shape) * self.out_type.itemsize

    @property
    def transform_bytes(self) -> int:
        """The size of one transform on a worker, which may be much larger than its output."""
        return math.prod(self.n) * np.promote_types(self.out_type, np.complex64).itemsize

    @property
    def row_bytes(self) -> int:
        """The size of one row: of one step along the first axis of out_shape."""
        return self.out_bytes // self.out_shape[0]

    @property
    def frame_work(self) -> float:
        return self.work / self.grid.count

    @property
    def cuts_peak_axis(self) -> bool:
        """Whether a cut goes through the axis of the peaks. Pieces then give candidates."""
        return bool(self.peaks) and self.merge is Merge.CONCATENATE and len(self.out_shape) == 1

    def rows_of(self, first_frame: int, frames: int) -> range:
        """Returns the rows that some frames give. If frames are in groups, they must begin one."""
        group = max(1, self.group)
        first = first_frame // group * self.rows_per_frame
        end = divide_up(first_frame + frames, group) * self.rows_per_frame
        return range(first, min(end, self.out_shape[0]))


@dataclass(frozen=True, kw_only=True)
class Limits:
    """The limits on a job. None of them depends on timing or load."""

    message_bytes: int  # the largest message that is wanted
    overhead_bytes: int  # what a job or a result needs beside its arrays
    max_job_bytes: int  # the workers' limit
    max_job_work: float = JOB_WORK  # with infinity, jobs are sized by their bytes alone
    inputs_in_files: bool = False  # workers read every input from a file
    one_array_per_job: bool = False  # for a file whose arrays lie apart, or are repeated
