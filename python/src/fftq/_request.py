"""What one call asks of the workers. An operation's wrapper declares it, and does nothing else."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, Literal, TypeVar

import numpy as np

from ._split import Grid, Job, Merge, Range, Task
from ._wire import Array, DType, Map, bytes_of, little_endian, pack_array

T = TypeVar("T")
Verify = Literal["full", "roundtrip", "checksum", "off"]

_NO_FRAMES = Grid()


@dataclass(frozen=True)
class Input:
    values: Array  # a view of the caller's array, with the batch axes first
    wire_type: DType

    @cached_property
    def packed(self) -> memoryview | None:
        """Its memory, if that is laid out as on the wire."""
        values = self.values
        is_packed = values.flags.c_contiguous and values.dtype == little_endian(self.wire_type)
        return bytes_of(values) if is_packed else None


@dataclass(kw_only=True)
class Request(Generic[T]):
    """A batch: its operation, where its samples are, and where its output goes."""

    op: str
    keys: Map = field(default_factory=dict)  # the operation's other keys in a job, such as norm
    params: Map = field(default_factory=dict)
    array_params: dict[str, Array] = field(default_factory=dict)  # such as a kernel

    input: Input
    # The other inputs, by name. Their batch axes are the last of the main input's batch axes.
    paired: dict[str, Input] = field(default_factory=dict)
    rank: int = 1  # the number of axes in one array
    # For each batch axis, its position among the caller's. None if they are in the same order.
    batch_order: tuple[int, ...] | None = None

    n: tuple[int, ...] = ()  # the transform's lengths; none for a convolution
    grid: Grid = _NO_FRAMES
    merge: Merge = Merge.UNCUT

    out_type: DType  # what workers return for a whole array; it also sets their precision
    conjugate: bool = False  # whether to conjugate that before it is stored
    target: Array  # a view of the output array, with the batch axes first
    output: T  # what the call returns once the target is filled

    has_inverse: bool = True  # without one, workers take a checksum in place of the round trip
    verify: Verify = "full"
    tolerance: float | None = None

    @property
    def batch_shape(self) -> tuple[int, ...]:
        return self._batch_shape_of(self.input)

    @property
    def inputs(self) -> list[Input]:
        """The main input and then the paired ones, in the order of `Job.inputs`."""
        return [self.input, *self.paired.values()]

    def task(self) -> Task:
        batch_axes = len(self.batch_shape)
        paired = list(self.paired.values())
        return Task(
            arrays=math.prod(self.batch_shape),
            in_shape=self.input.values.shape[batch_axes:],
            in_type=self.input.wire_type,
            out_shape=self.target.shape[batch_axes:],
            out_type=self.out_type,
            metric_bytes=self._metric_bytes(),
            n=self.n,
            grid=self.grid,
            merge=self.merge,
            paired_types=tuple(other.wire_type for other in paired),
            period=max(1, math.prod(self._batch_shape_of(paired[0]))) if paired else 0,
            param_bytes={key: values.nbytes for key, values in self.array_params.items()},
        )

    def signature(self) -> Hashable:
        """Requests with one array and the same signature have the same jobs, but for samples."""
        # As text, since some values are lists, and 1, 1.0 and True differ on the wire.
        settings = repr((self.keys, self.params, self.tolerance))
        arrays = (self.input.values.shape, self.input.wire_type, self.target.shape, self.out_type)
        framing = (self.rank, self.n, self.grid, self.merge)
        return (self.op, self.verify, self.has_inverse, settings, arrays, framing)

    def job_keys(self, job: Job) -> Map:
        """Returns the keys that say what a job computes, without any arrays."""
        params = dict(self.params)
        if job.span:
            params["span"] = {"start": job.span.start, "count": job.span.count}
        return {
            "op": self.op,
            **self.keys,
            "precision": "single" if np.finfo(self.out_type).bits <= 32 else "double",
            "verify": self.verify,
            "tolerance": self.tolerance,
            "params": params,
        }

    def read(self, source: Input, part: Range) -> memoryview:
        """Returns some samples as the wire has them. It copies them only if it must."""
        if source.packed is not None:
            start, size = self.locate(source, part)
            return source.packed[start : start + size]
        arrays = _index_of_arrays(self._batch_shape_of(source), part.first_array, part.shape[0])
        samples = slice(part.first_sample, part.first_sample + part.shape[-1])
        data: memoryview = pack_array(source.values[..., samples][arrays], source.wire_type)["data"]
        return data

    def read_pieces(self, source: Input, part: Range) -> list[memoryview]:
        """Like `read`, but for a bundle's range, whose pieces may overlap."""
        packed = source.packed
        if packed is None or not part.step:
            return [self.read(source, piece) for piece in part.contiguous_parts()]
        first, size = self.locate(source, part)
        pieces = part.shape[0]
        piece_bytes = size // pieces
        step_bytes = part.step * source.wire_type.itemsize
        starts = range(first, first + pieces * step_bytes, step_bytes)
        return [packed[start : start + piece_bytes] for start in starts]

    def locate(self, source: Input, part: Range) -> tuple[int, int]:
        """Returns the offset and the size of a contiguous range in a packed input, in bytes."""
        array_samples = math.prod(source.values.shape[-self.rank :])
        first_sample = part.first_array * array_samples + part.first_sample
        sample_bytes = source.wire_type.itemsize
        return first_sample * sample_bytes, math.prod(part.shape) * sample_bytes

    def write_output(self, job: Job, values: Array) -> None:
        """Stores the output of a job's arrays, or that of its frames if pieces are concatenated."""
        if self.conjugate:
            values = values.conj()
        if job.span and self.merge is Merge.CONCATENATE:
            values = values.reshape(1, -1, *values.shape[2:])  # a bundle's pieces follow each other
            frames = slice(job.first_frame, job.first_frame + values.shape[1])
            self.target[(*_index_of_arrays(self.batch_shape, job.first_array, 1), frames)] = values
        elif self.target.flags.c_contiguous:
            self.target.reshape(-1, *values.shape[1:])[job.arrays] = values
        else:
            self.target[_index_of_arrays(self.batch_shape, job.first_array, len(values))] = values

    def in_callers_shape(self, per_array: Array) -> Array:
        """Gives one value for each array the batch axes that the caller knows."""
        shaped = per_array.reshape(self.batch_shape)
        if self.batch_order is None:
            return shaped
        return np.moveaxis(shaped, range(shaped.ndim), self.batch_order)

    def _batch_shape_of(self, source: Input) -> tuple[int, ...]:
        return source.values.shape[: -self.rank]

    def _metric_bytes(self) -> int:
        """Returns the size of one array's metrics: its status, and a double for each error."""
        if self.verify == "off":
            errors = 0
        elif self.has_inverse:
            errors = {"full": 3, "roundtrip": 2, "checksum": 1}[self.verify]
        else:
            errors = 1
        return 1 + 8 * errors


def _index_of_arrays(batch_shape: tuple[int, ...], first: int, count: int) -> tuple[Any, ...]:
    """Indexes consecutive arrays of a batch as one axis. Reshaping could copy the whole batch."""
    if not batch_shape:
        return (np.newaxis,)
    *outer, inner = np.unravel_index(first, batch_shape)
    if inner + count <= batch_shape[-1]:
        return (*outer, slice(inner, inner + count))
    return np.unravel_index(np.arange(first, first + count), batch_shape)
