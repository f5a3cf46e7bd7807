"""scipy.signal's convolve, correlate and fftconvolve."""

from collections.abc import Sequence
from functools import partial
from typing import Literal, get_args

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import ArrayLike

from .._axis import Axis
from .._errors import BadChoiceError, UnsupportedError
from .._lazy import Samples
from .._out import Out
from .._request import Input, Request, transform_work
from .._split import Grid, Merge, divide_up
from .._wire import Array, DType
from .arrays import (
    as_factor,
    as_samples,
    axis_last,
    check_samples,
    copy_if_overlapping,
    float_type,
    order_along,
    wire_type,
)
from .outputs import Answered, only_values

Mode = Literal["full", "same", "valid"]
Method = Literal["auto", "fft", "direct"]

# Below this, the error of a transform in double precision is too small to change a rounding.
_MAX_EXACT_INTEGER = 2.0**46


def convolve(
    in1: ArrayLike,
    in2: ArrayLike,
    mode: Mode = "full",
    method: Method = "auto",
    *,
    out: Out | None = None,
) -> Request[Array]:
    """Computes `scipy.signal.convolve` on the workers. `in2` may extend along one axis or two."""
    return _typed_request("convolve", as_samples(in1), as_samples(in2), mode, method, out)


def correlate(
    in1: ArrayLike,
    in2: ArrayLike,
    mode: Mode = "full",
    method: Method = "auto",
    *,
    out: Out | None = None,
) -> Request[Array]:
    """Computes `scipy.signal.correlate` on the workers. `in2` may extend along one axis or two."""
    return _typed_request("correlate", as_samples(in1), as_samples(in2), mode, method, out)


def fftconvolve(
    in1: ArrayLike,
    in2: ArrayLike,
    mode: Mode = "full",
    axes: int | Sequence[int] | None = None,
    *,
    out: Out | None = None,
) -> Request[Array]:
    """Computes `scipy.signal.fftconvolve` on the workers, with one kernel of one axis or two."""
    in1 = as_samples(in1)
    in2 = as_samples(in2)
    if in1.ndim == in2.ndim and 0 in (in1.size, in2.size):
        return Answered("convolve", np.empty(0))
    _check_inputs(in1, in2, mode)
    axes = normalize_axis_tuple(range(in1.ndim) if axes is None else axes, in1.ndim)
    if not axes:
        raise ValueError("axes is empty; give one or more, or None")
    for axis in _long_axes(in2):
        if axis not in axes and in1.shape[axis] > 1:
            raise UnsupportedError(
                f"workers take one kernel, and in2 has several along axis {axis}"
            )
        if mode == "valid" and in1.shape[axis] == 1 and _is_longer_somewhere(in1, in2):
            raise UnsupportedError(f"for 'valid', workers cannot repeat in1 along axis {axis}")
    out_type = np.result_type(float_type(in1.dtype), float_type(in2.dtype))
    return _request("convolve", in1, in2, mode, out_type, out)


def _typed_request(
    op: str, in1: Samples, in2: Samples, mode: Mode, method: Method, out: Out | None
) -> Request[Array]:
    """Returns a request whose output has the type of its inputs, even if those are integers."""
    if method not in get_args(Method):
        raise ValueError(f"method is {method!r}; use 'auto' or 'fft'")
    _check_inputs(in1, in2, mode)
    if method == "direct":
        raise UnsupportedError(f"workers {op} by FFT; use the method 'auto' or 'fft'")
    dtype = np.result_type(in1.dtype, in2.dtype)
    request = _request(op, in1, in2, mode, float_type(dtype), out)
    request.callers_type = dtype
    if dtype.kind in "biu":
        gain = float(np.abs(request.array_params["kernel"]).sum())
        largest_of_type = 256.0**request.input.values.itemsize
        if gain * largest_of_type >= _MAX_EXACT_INTEGER:  # otherwise, save a pass over the signals
            request.input = check_samples(request.input, partial(_check_exact, gain))
    return request


def _request(
    op: str, in1: Samples, in2: Samples, mode: Mode, out_type: DType, out: Out | None
) -> Request[Array]:
    if mode == "valid" and _is_longer_somewhere(in1, in2) and _is_longer_somewhere(in2, in1):
        raise BadChoiceError("for 'valid', one input must be at least as large along every axis")
    make = _image_request if len(_long_axes(in2)) == 2 else _signal_request
    return make(op, in1, in2, mode, out_type, out)


def _signal_request(
    op: str, in1: Samples, in2: Samples, mode: Mode, out_type: DType, out: Out | None
) -> Request[Array]:
    axis = int(np.argmax(in2.shape if in2.size > 1 else in1.shape))
    length = in1.shape[axis]
    outputs = _outputs_of_mode(mode, length, in2.size)

    # Only the signal is split into jobs, so it should be the longer of the two.
    is_swapped = in2.size > length and in1.size == length
    signals, kernel = (in2, in1) if is_swapped else (in1, in2)
    # Swapping the inputs of a correlation reverses and conjugates its output.
    is_reversed = is_swapped and op == "correlate"
    first = length + in2.size - 1 - outputs.stop if is_reversed else outputs.start

    # Each output is a frame as long as the kernel. A span picks the outputs, since no mode
    # describes them once the inputs are swapped. They may then need only some of the samples.
    signals = axis_last(copy_if_overlapping(signals, out), axis)
    full = Grid(start=1 - kernel.size, hop=1, length=kernel.size, samples=signals.shape[-1])
    first_sample, grid = full.slice(first, len(outputs))
    signals = signals[..., first_sample : first_sample + grid.samples]

    def axes_at(fs: float) -> list[Axis]:
        if op == "correlate":
            return [Axis("lag", _lags(outputs, in2.size), fs)]
        return [Axis("time", range(len(outputs)), fs)]

    return Request(
        op=op,
        params={"span": {"start": grid.start, "count": grid.count}},
        array_params={"kernel": as_factor(kernel, out_type).ravel()},
        input=Input(signals, wire_type(signals.dtype)),
        grid=grid,
        merge=Merge.CONCATENATE,
        other_work=_overlap_save_work(len(outputs), kernel.size),
        out_shape=(len(outputs),),
        out_type=out_type,
        axes_at=axes_at,
        order=order_along(axis, in1.ndim),
        out=out,
        convert=np.conj if is_reversed else None,
        is_reversed=is_reversed,
        returns=only_values,
        has_inverse=False,
    )


def _image_request(
    op: str, in1: Samples, in2: Samples, mode: Mode, out_type: DType, out: Out | None
) -> Request[Array]:
    axes = _long_axes(in2)
    order = (*[axis for axis in range(in1.ndim) if axis not in axes], *axes)
    images = copy_if_overlapping(in1, out).transpose(order)
    kernel = as_factor(in2, out_type).squeeze()
    lengths = list(zip(images.shape[-2:], kernel.shape, strict=True))
    outputs = [_outputs_of_mode(mode, length, taps) for length, taps in lengths]
    if op == "correlate":
        out_axes = [Axis("lag", lags) for lags in map(_lags, outputs, kernel.shape)]
    else:
        out_axes = [Axis("index", range(len(kept))) for kept in outputs]
    return Request(
        op=op,
        keys={"rank": 2},
        params={"mode": mode},
        array_params={"kernel": kernel},
        input=Input(images, wire_type(images.dtype)),
        rank=2,
        n=tuple(_fast_length(length + taps - 1) for length, taps in lengths),
        transforms=2,
        out_shape=tuple(map(len, outputs)),
        out_type=out_type,
        axes_at=lambda fs: out_axes,
        order=order,
        out=out,
        returns=only_values,
        has_inverse=False,
    )


def _check_inputs(in1: Samples, in2: Samples, mode: Mode) -> None:
    if in1.ndim != in2.ndim or in1.size == 0 or in2.size == 0:
        raise ValueError(
            f"the shapes are {in1.shape} and {in2.shape}; use as many axes, none of them empty"
        )
    if mode not in get_args(Mode):
        raise BadChoiceError(f"mode is {mode!r}; use 'full', 'same' or 'valid'")
    if in2.ndim == 0 or len(_long_axes(in2)) > 2:
        raise UnsupportedError(
            f"in2 has the shape {in2.shape}; workers take one axis or two, as in (1, taps)"
        )


def _long_axes(array: Samples) -> list[int]:
    return [axis for axis, length in enumerate(array.shape) if length > 1]


def _is_longer_somewhere(first: Samples, second: Samples) -> bool:
    return bool(np.greater(first.shape, second.shape).any())


def _outputs_of_mode(mode: Mode, length: int, taps: int) -> range:
    """Returns which of the full outputs a mode keeps."""
    if mode == "same":
        first = (taps - 1) // 2
        return range(first, first + length)
    if mode == "valid":
        return range(min(length, taps) - 1, max(length, taps))
    return range(length + taps - 1)


def _lags(outputs: range, taps: int) -> range:
    """Returns, for some outputs of a correlation, the sample at which the kernel begins."""
    return range(outputs.start + 1 - taps, outputs.stop + 1 - taps)


def _overlap_save_work(outputs: int, taps: int) -> float:
    """Counts two transforms for each of the blocks that workers divide a signal into."""
    points = max(1024, min(4 * taps, max(1 << 18, 3 * taps // 2)))
    points = min(points, outputs + taps - 1)
    points = 1 << (points - 1).bit_length()
    blocks = divide_up(outputs, points - taps + 1)
    return blocks * 2 * transform_work(points)


def _fast_length(least: int) -> int:
    """Returns the length that workers pad an image to. It is even, with no prime factor over 5."""
    powers = range(least.bit_length())
    odd_parts: list[int] = [3**threes * 5**fives for threes in powers for fives in powers]
    return min(odd << max(1, ((least - 1) // odd).bit_length()) for odd in odd_parts)


def _check_exact(gain: float, signals: Array) -> None:
    """Refuses integers whose output might be rounded to the wrong integer."""
    largest = max(float(signals.max()), -float(signals.min()))
    if gain * largest >= _MAX_EXACT_INTEGER:
        raise UnsupportedError("these integers are too large for an exact answer; use floats")
