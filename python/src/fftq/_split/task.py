"""What decides a plan: the shapes of a batch, and the limits on a job."""

import enum
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from .._wire import DType


class Merge(enum.Enum):
    """How the outputs of a signal's pieces make the output of the signal."""

    UNCUT = "uncut"  # an array is never split
    CONCATENATE = "concatenate"  # along the output's first axis, which counts the frames
    MEAN = "mean"  # weighted by each piece's number of frames
    MAXIMUM = "maximum"  # of each bin

    @property
    def averages(self) -> bool:
        """Whether every piece gives an output of the whole signal's shape."""
        return self in (Merge.MEAN, Merge.MAXIMUM)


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


@dataclass(frozen=True, kw_only=True)
class Task:
    """The shapes and types of a batch, without its samples. Types are those on the wire."""

    arrays: int
    in_shape: tuple[int, ...]  # of one array
    in_type: DType
    out_shape: tuple[int, ...]  # of one array's output
    out_type: DType
    metric_bytes: int  # of one array

    n: tuple[int, ...] = ()  # the transform's lengths; none for a convolution
    grid: Grid = field(default_factory=Grid)
    merge: Merge = Merge.UNCUT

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

    @cached_property
    def term_type(self) -> DType:
        """The type of a piece's output if pieces are averaged. It is always of double precision."""
        return np.result_type(self.out_type, np.float64)

    @property
    def term_bytes(self) -> int:
        """The size of a piece's output if pieces are averaged."""
        return math.prod(self.out_shape) * self.term_type.itemsize


@dataclass(frozen=True, kw_only=True)
class Limits:
    """The limits on a job. None of them depends on timing or load."""

    message_bytes: int  # the largest message that is wanted
    overhead_bytes: int  # what a job or a result needs beside its arrays
    max_job_bytes: int  # the workers' limit
    inputs_in_files: bool = False  # workers read every input from a file
