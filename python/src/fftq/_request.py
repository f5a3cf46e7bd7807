"""What one call asks of the workers. An operation's wrapper declares it, and does nothing else."""

import math
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Generic, Literal, TypeVar, cast

import numpy as np

from ._axis import Axis
from ._lazy import LazyView, Reader, Samples, Writer
from ._lazy_io import LazyIO
from ._out import Out, lazy_output, output_array
from ._split import Grid, Job, Merge, PeakRule, Plan, Range, Task, Term
from ._wire import Array, DType, Map, bytes_of, little_endian, pack_array

T = TypeVar("T")
Verify = Literal["full", "roundtrip", "checksum", "off"]

_NO_FRAMES = Grid()
# What a CPU spends on a frame or an array apart from its arithmetic, in units of N log₂ N.
_ROW_WORK = 2000
# A lazy input of this size is read at once, so that it can go in a call.
_SMALL_INPUT_BYTES = 256 << 10


def transform_work(points: int) -> float:
    return points * max(1, math.log2(points))


@dataclass(frozen=True)
class Input:
    values: Samples  # a view of the caller's array, with the batch axes first
    wire_type: DType
    conjugate: bool = False  # whether to conjugate the values as they are sent
    check: Callable[[Array], None] | None = None  # sees a lazy input's samples as they are read
    reader: Reader | None = None  # of a lazy input, once the request is allocated

    @cached_property
    def packed(self) -> memoryview | None:
        """Its memory, if that is laid out as on the wire."""
        return None if isinstance(self.values, LazyView) else self.memory_if_packed(self.values)

    def memory_if_packed(self, values: Array) -> memoryview | None:
        """Like `packed`, for some of its values."""
        is_packed = values.flags.c_contiguous and values.dtype == little_endian(self.wire_type)
        return bytes_of(values) if is_packed and not self.conjugate else None


@dataclass(frozen=True)
class Quantity:
    """What an operation's values are, which decides the steps that they can take."""

    value: str | None = None  # the choice of the step `value` that the operation has made itself
    is_power: bool = False
    is_ratio: bool = False


@dataclass(frozen=True)
class Averaging:
    """Divides the work on an average that is cut. Pieces give terms, and the client finishes."""

    term: Term
    # Makes the output of the merged terms. It is None if they are the output as they are.
    finish: Callable[[Array], Array] | None = None
    deferred: frozenset[str] = frozenset()  # the params that `finish` applies, and pieces leave out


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
    rank: int = 1  # the number of axes in one input array

    # These are as in Task.
    n: tuple[int, ...] = ()
    grid: Grid = _NO_FRAMES
    merge: Merge = Merge.UNCUT
    group: int = 0
    rows_per_frame: int = 1
    interim_bytes: int = 0
    peaks: PeakRule | None = None
    averaging: Averaging | None = None

    # The work on one array: so many transforms of the lengths `n`, and whatever else it takes.
    transforms: int = 0
    other_work: float = 0  # in units of N log₂ N, or in real multiplications

    out_shape: tuple[int, ...]  # of what workers compute for a whole array
    out_type: DType  # likewise; it also sets their precision
    quantity: Quantity = Quantity()
    fs: float = 1.0
    axes_at: Callable[[float], list[Axis]]  # gives the axes of out_shape for a sample rate

    # For each batch axis and then each of out_shape, its position in the caller's output.
    order: tuple[int, ...]
    out: Out | None = None  # the caller's array for the output
    callers_type: DType | None = None  # if that is not out_type
    convert: Callable[[Array], Array] | None = None  # changes values before they are stored
    is_reversed: bool = False  # whether they are stored backwards along their last axis
    returns: "Callable[[Request[T]], T]"  # what the call returns once the target is filled

    has_inverse: bool = True  # without one, workers take a checksum in place of the round trip
    verify: Verify = "full"
    tolerance: float | None = None

    values: Array = field(init=False)  # the output array, or the lazy `out` that stands for it
    target: Samples = field(init=False)  # a view of it, with the batch axes first
    lazy: LazyIO | None = field(init=False, default=None)  # if an input or the output is lazy
    writer: Writer | None = field(init=False, default=None)  # if the output is

    def allocate(self) -> "Request[T]":
        """Sets `values` and `target`. This comes last, since steps change the output's shape."""
        shape = self.callers_shape()
        if self.out is None or isinstance(self.out, np.ndarray):
            self.values = output_array(self.out, shape, self.callers_dtype())
            target = np.asarray(self.values).transpose(self.order)
            self.target = target[..., ::-1] if self.is_reversed else target
        else:
            inputs = [source.values for source in self.inputs]
            self.values = cast(Array, self.out)
            view = lazy_output(self.out, shape, self.callers_dtype(), inputs)
            self.target = view.transpose(self.order)
            self.lazy = LazyIO(self.batch_shape)
            if view.size:
                self.writer = self.lazy.add_writer(self.target, is_reversed=self.is_reversed)
        self.input = self._with_reader(self.input)
        for name, source in self.paired.items():
            self.paired[name] = self._with_reader(source)
        return self

    def close(self) -> None:
        """Frees what reading and writing hold."""
        if self.lazy:
            self.lazy.close()

    def callers_shape(self) -> tuple[int, ...]:
        shape = [0] * len(self.order)
        if not self.peaks:
            for axis, length in zip(self.order, (*self.batch_shape, *self.out_shape), strict=True):
                shape[axis] = length
        return tuple(shape)

    def callers_dtype(self) -> DType:
        return self.out_type if self.callers_type is None else self.callers_type

    def runs(self, plan: Plan) -> Iterable[range]:
        """Returns the plan's units in the order in which to send them. No job spans two runs."""
        return self.lazy.runs(plan) if self.lazy else [range(plan.units)]

    def axes(self) -> list[Axis]:
        return self.axes_at(self.fs)

    @property
    def batch_shape(self) -> tuple[int, ...]:
        return self._batch_shape_of(self.input)

    @property
    def inputs(self) -> list[Input]:
        """The main input and then the paired ones, in the order of `Job.inputs`."""
        return [self.input, *self.paired.values()]

    def task(self) -> Task:
        paired = list(self.paired.values())
        return Task(
            arrays=math.prod(self.batch_shape),
            in_shape=self.input.values.shape[-self.rank :],
            in_type=self.input.wire_type,
            out_shape=self.out_shape,
            out_type=self.out_type,
            metric_bytes=self._metric_bytes(),
            work=self._work(),
            n=self.n,
            grid=self.grid,
            merge=self.merge,
            term=self.averaging.term if self.averaging else None,
            group=self.group,
            rows_per_frame=self.rows_per_frame,
            interim_bytes=self.interim_bytes,
            needs_position="tune" in self.params,
            peaks=self.peaks,
            paired_types=tuple(other.wire_type for other in paired),
            period=max(1, math.prod(self._batch_shape_of(paired[0]))) if paired else 0,
            param_bytes={key: values.nbytes for key, values in self.array_params.items()},
        )

    def signature(self) -> Hashable:
        """Requests with one array and the same signature have the same jobs, but for samples."""
        # As text, since some values are lists, and 1, 1.0 and True differ on the wire.
        settings = repr((self.keys, self.params, self.tolerance))
        arrays = (self.input.values.shape, self.input.wire_type, self.out_shape, self.out_type)
        framing = (self.rank, self.n, self.grid, self.merge)
        return (self.op, self.verify, self.has_inverse, settings, arrays, framing, not self.lazy)

    def job_keys(self, plan: Plan, job: Job, array_params: Map) -> Map:
        """Returns the keys that say what a job computes. `array_params` are as on the wire."""
        op = self.op
        params = self.params | array_params
        if job.span:
            params["span"] = {"start": job.span.start, "count": job.span.count}
            if plan.task.needs_position:
                params["position"] = job.inputs[0].first_sample
        if self.averaging and plan.averages_pieces:
            params = {key: params[key] for key in params if key not in self.averaging.deferred}
            if self.group:  # a row that is longer than a piece is a psd of its frames
                op = "psd"
                params.pop("integrate", None)
        return {
            "op": op,
            **self.keys,
            "precision": "single" if np.finfo(self.out_type).bits <= 32 else "double",
            "verify": self.verify,
            "tolerance": self.tolerance,
            "params": params,
        }

    def read(self, source: Input, part: Range) -> memoryview:
        """Returns some samples as the wire has them. It copies them only if it must.

        A lazy input must be read in the thread `lazy.reading`.
        """
        if source.packed is not None:
            start, size = self.locate(source, part)
            return source.packed[start : start + size]
        if source.reader:
            values = source.reader.read(part)
            if source.check:
                source.check(values)
        else:
            arrays = _index_of_arrays(self._batch_shape_of(source), part.first_array, part.shape[0])
            samples = slice(part.first_sample, part.first_sample + part.shape[1])
            within_array: tuple[Any, ...] = (..., samples, *[slice(None)] * (self.rank - 1))
            values = np.asarray(source.values[within_array][arrays])
        if source.conjugate:
            values = values.conj()
        data: memoryview = pack_array(values, source.wire_type)["data"]
        return data

    def read_pieces(self, source: Input, part: Range) -> list[memoryview]:
        """Like `read`, but for a bundle's range, whose pieces may overlap."""
        packed = source.packed
        if packed is None or not part.step:
            return [self.read(source, piece) for piece in part.contiguous_parts()]
        first, size = self.locate(source, part)
        pieces = part.shape[0]
        piece_bytes = size // pieces
        step_bytes = part.step * math.prod(part.shape[2:]) * source.wire_type.itemsize
        starts = range(first, first + pieces * step_bytes, step_bytes)
        return [packed[start : start + piece_bytes] for start in starts]

    def locate(self, source: Input, part: Range) -> tuple[int, int]:
        """Returns a contiguous range's offset from the first sample, and its size, in bytes.

        The input must be packed. If the range is within one array, only that array must be.
        """
        element_bytes = source.wire_type.itemsize
        within_array = part.first_sample * math.prod(part.shape[2:]) * element_bytes
        offset = self._offset_of_array(source, part.first_array) + within_array
        return offset, math.prod(part.shape) * element_bytes

    def _offset_of_array(self, source: Input, number: int) -> int:
        values = source.values
        if source.packed is not None:
            return number * math.prod(values.shape[-self.rank :]) * values.itemsize
        assert isinstance(values, np.ndarray)
        index = np.unravel_index(number, self._batch_shape_of(source))
        return int(np.dot(index, values.strides[: -self.rank]))

    def write_output(self, job: Job, values: Array) -> None:
        """Stores the output of a job's arrays, or that of its pieces.

        A lazy output must be written in the thread `lazy.writing`.
        """
        if self.convert:
            values = self.convert(values)
        if job.span:
            values = values.reshape(1, -1, *self.out_shape[1:])  # pieces follow each other
        if isinstance(self.target, LazyView):
            assert self.writer
            self.writer.write(job, values)
        elif job.span:
            rows = slice(job.first_row, job.first_row + values.shape[1])
            self.target[(*_index_of_arrays(self.batch_shape, job.first_array, 1), rows)] = values
        elif self.target.flags.c_contiguous:
            self.target.reshape(-1, *values.shape[1:])[job.arrays] = values
        else:
            self.target[_index_of_arrays(self.batch_shape, job.first_array, len(values))] = values

    def in_callers_shape(self, per_array: Array) -> Array:
        """Gives one value for each array the batch axes that the caller knows."""
        shaped = per_array.reshape(self.batch_shape)
        return shaped.transpose(sorted(range(shaped.ndim), key=self.order.__getitem__))

    def callers_numbers(self, arrays: Array) -> Array:
        """Renumbers some arrays, so that they count through those axes in C order."""
        shape = self.batch_shape
        if len(shape) < 2:
            return arrays
        places = np.unravel_index(arrays, shape)
        axes = sorted(range(len(shape)), key=self.order.__getitem__)
        return np.ravel_multi_index([places[i] for i in axes], [shape[i] for i in axes])

    def _with_reader(self, source: Input) -> Input:
        view = source.values
        if not isinstance(view, LazyView) or not view.size:
            return source
        wire_type = source.wire_type
        may_lack_samples = view.store.fill_values or view.store.declares_missing
        if may_lack_samples and self.callers_dtype().kind in "fc":  # a missing sample goes as NaN
            wire_type = np.result_type(wire_type, np.float32)
        is_small = view.nbytes <= _SMALL_INPUT_BYTES and view.shape == view.stored_shape
        if is_small and not view.store.is_computed:
            values = view.read_all(wire_type)
            if source.check:
                source.check(values)
            return replace(source, values=values, wire_type=wire_type)
        self.lazy = self.lazy or LazyIO(self.batch_shape)
        reader = self.lazy.add_reader(view, self.rank, wire_type, self.grid)
        return replace(source, wire_type=wire_type, reader=reader)

    def _batch_shape_of(self, source: Input) -> tuple[int, ...]:
        return source.values.shape[: -self.rank]

    def _work(self) -> float:
        has_roundtrip = self.has_inverse and self.verify in ("full", "roundtrip")
        transforms = self.transforms * (2 if has_roundtrip else 1)
        # An operation with no `n` takes its frames in large blocks.
        rows = max(1, self.grid.count) if self.n else 1
        return transforms * transform_work(math.prod(self.n)) + self.other_work + rows * _ROW_WORK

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
