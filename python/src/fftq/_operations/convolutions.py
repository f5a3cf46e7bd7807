"""scipy.signal's convolve and correlate."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from .._errors import UnsupportedError
from .._request import Input, Request
from .._split import Grid, Merge
from .._wire import Array
from .arrays import as_samples, axis_last, copy_if_overlapping, output_array, real_type, wire_type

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
    out: Array | None = None,
) -> Request[Array]:
    """Computes `scipy.signal.convolve` on the workers. `in2` may extend along one axis only."""
    return _request("convolve", as_samples(in1), as_samples(in2), mode, method, out)


def correlate(
    in1: ArrayLike,
    in2: ArrayLike,
    mode: Mode = "full",
    method: Method = "auto",
    *,
    out: Array | None = None,
) -> Request[Array]:
    """Computes `scipy.signal.correlate` on the workers. `in2` may extend along one axis only."""
    return _request("correlate", as_samples(in1), as_samples(in2), mode, method, out)


def _request(
    op: str, in1: Array, in2: Array, mode: Mode, method: Method, out: Array | None
) -> Request[Array]:
    _check_arguments(op, in1, in2, method)
    axis = int(np.argmax(in2.shape if in2.size > 1 else in1.shape))
    length = in1.shape[axis]
    first, count = _outputs_of_mode(mode, length, in2.size)
    if mode == "valid" and in2.size > length and in1.size > length:
        raise ValueError("for 'valid', one input must be at least as large along every axis")

    dtype = np.result_type(in1.dtype, in2.dtype)
    out_type = np.result_type(dtype, np.float32 if dtype.kind in "fc" else np.float64)
    out = output_array(out, (*in1.shape[:axis], count, *in1.shape[axis + 1 :]), dtype)
    target = axis_last(out, axis)

    # Only the signal is split into jobs, so it should be the longer of the two.
    is_swapped = in2.size > length and in1.size == length
    signals, kernel = (in2, in1) if is_swapped else (in1, in2)
    # Swapping the inputs of a correlation reverses and conjugates its output.
    is_reversed = is_swapped and op == "correlate"
    if is_reversed:
        full_count = length + in2.size - 1
        first = full_count - first - count
        target = target[..., ::-1]

    signals = axis_last(copy_if_overlapping(signals, out), axis)
    kernel = kernel.astype(out_type if kernel.dtype.kind == "c" else real_type(out_type)).ravel()
    if dtype.kind in "biu":
        _check_exact(signals, kernel)

    # Each output is a frame as long as the kernel. A span picks the outputs, since no mode
    # describes them once the inputs are swapped. They may then need only some of the samples.
    taps = kernel.size
    full = Grid(start=1 - taps, hop=1, length=taps, samples=signals.shape[-1])
    first_sample, grid = full.slice(first, count)
    signals = signals[..., first_sample : first_sample + grid.samples]
    return Request(
        op=op,
        params={"span": {"start": grid.start, "count": grid.count}},
        array_params={"kernel": kernel},
        input=Input(signals, wire_type(signals.dtype)),
        grid=grid,
        merge=Merge.CONCATENATE,
        out_type=out_type,
        conjugate=is_reversed,
        target=target,
        output=out,
        has_inverse=False,
    )


def _check_arguments(op: str, in1: Array, in2: Array, method: Method) -> None:
    if in1.ndim != in2.ndim or in1.size == 0 or in2.size == 0:
        raise ValueError(
            f"the shapes are {in1.shape} and {in2.shape}; use as many axes, none of them empty"
        )
    if method not in ("auto", "fft", "direct"):
        raise ValueError(f"method is {method!r}; use 'auto' or 'fft'")
    if method == "direct" or in2.ndim == 0 or in2.size != max(in2.shape):
        raise UnsupportedError(
            f"workers {op} by FFT along one axis, as with in2 of shape (1, taps)"
        )


def _outputs_of_mode(mode: Mode, length: int, taps: int) -> tuple[int, int]:
    """Returns where a mode's output begins in the full one, and its length."""
    match mode:
        case "full":
            return 0, length + taps - 1
        case "same":
            return (taps - 1) // 2, length
        case "valid":
            return min(length, taps) - 1, abs(length - taps) + 1
    raise ValueError(f"mode is {mode!r}; use 'full', 'same' or 'valid'")


def _check_exact(signals: Array, kernel: Array) -> None:
    """Refuses integers whose output might be rounded to the wrong integer."""
    gain = float(np.abs(kernel).sum())
    largest_of_type = 256.0**signals.itemsize
    if gain * largest_of_type < _MAX_EXACT_INTEGER:  # this saves a pass over the signals
        return
    largest = max(float(signals.max()), -float(signals.min()))
    if gain * largest >= _MAX_EXACT_INTEGER:
        raise UnsupportedError("these integers are too large for an exact answer; use floats")
