"""What one call asks of the workers. An operation's wrapper declares it, and does nothing else."""

import math
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, TypeVar

import numpy as np

from ._split import Grid, Job, Merge, Range, Task
from ._wire import Array, DType, Map, pack_array

T = TypeVar("T")
Verify = Literal["full", "roundtrip", "checksum", "off"]


@dataclass(frozen=True)
class Input:
    values: Array  # a view of the caller's array, with the batch axes first
    wire_type: DType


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
    grid: Grid = field(default_factory=Grid)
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

    def read_inputs(self, job: Job) -> list[Map]:
        """Returns a job's samples as arrays of the wire format, in the order of `Job.inputs`."""
        sources = [self.input, *self.paired.values()]
        return [self._read(*pair) for pair in zip(sources, job.inputs, strict=True)]

    def write_output(self, job: Job, values: Array) -> None:
        """Stores the output of a job's arrays, or that of its frames if pieces are concatenated."""
        index = _index_of_arrays(self.batch_shape, job.first_array, job.units)
        if job.span and self.merge is Merge.CONCATENATE:
            frames = slice(job.first_frame, job.first_frame + job.span.count)
            index = (*index, frames)
        self.target[index] = values.conj() if self.conjugate else values

    def in_callers_shape(self, per_array: Array) -> Array:
        """Gives one value for each array the batch axes that the caller knows."""
        shaped = per_array.reshape(self.batch_shape)
        if self.batch_order is None:
            return shaped
        return np.moveaxis(shaped, range(shaped.ndim), self.batch_order)

    def _batch_shape_of(self, source: Input) -> tuple[int, ...]:
        return source.values.shape[: -self.rank]

    def _read(self, source: Input, share: Range) -> Map:
        arrays = _index_of_arrays(self._batch_shape_of(source), share.first_array, share.shape[0])
        samples = slice(share.first_sample, share.first_sample + share.shape[-1])
        return pack_array(source.values[..., samples][arrays], source.wire_type)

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
