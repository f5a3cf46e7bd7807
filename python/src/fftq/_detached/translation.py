"""Makes the request of a batch that the command or a Go program has detached.

Its output then has the form that `submit` gives for the same operation.
"""

from typing import Any

import numpy as np

from .._axis import Axis
from .._operations import request_with_steps
from .._request import Input, Request
from .._wire import Array, Map
from .finishing import PEAKS_LABEL
from .recipe import stand_in

_TRANSFORMS = ("fft", "ifft", "rfft", "irfft")
_CONVOLUTIONS = ("convolve", "correlate")
_RATIOS = ("coherence", "transfer")
_PAIRED = ("csd", *_RATIOS)
_FRAMED = ("psd", "spectrogram", "stft", "istft", *_PAIRED)
_DOUBLE_TYPES = ("float64", "complex128", "int32", "uint32", "int64", "uint64", "cint32", "cuint32")

# The params that shape the output. The others change only values, which workers have computed.
_SHAPING = (
    *("fs", "fc", "nperseg", "noverlap", "nfft", "center", "integrate", "average", "mode"),
    *("up", "down", "rate", "tune", "value", "shift", "band", "bands", "db", "db_floor"),
    *("peaks", "threshold", "distance"),
)


def use_mode(request: Request[Any]) -> None:
    """Has a convolution name its outputs by a mode if one fits, as the command does.

    With a span, `fftq collect` would take the batch for a piece of a signal.
    """
    if request.op not in _CONVOLUTIONS or "span" not in request.params:
        return
    grid = request.grid
    taps = grid.length
    modes = {
        (1 - taps, grid.samples + taps - 1): "full",
        (1 - taps + (taps - 1) // 2, grid.samples): "same",
        (0, grid.samples - taps + 1): "valid",
        (grid.samples - taps, taps - grid.samples + 1): "valid",
    }
    mode = modes.get((grid.start, grid.count))
    if mode:
        del request.params["span"]
        request.params["mode"] = mode


def request_of_job(job: Map, filters: Array | None) -> Request[Any]:
    """Raises ValueError if Python's steps would differ from the job's."""
    op = job.get("op") or "fft"
    params = {key: value for key, value in job["params"].items() if value is not None}
    params |= job["meta"].get(PEAKS_LABEL) or {}
    if "span" in params:
        raise ValueError("it has span")
    rank = 2 if op == "istft" else job.get("rank") or 1
    shape = job["input"]["shape"]
    batch_shape = shape[:-rank]
    in_shape = shape[-rank:]
    if params.get("reference") == "all":
        by_channel = batch_shape or [1]  # a single signal is one channel
        batch_shape = [by_channel[0], *by_channel]

    # With two arrays, no wrapper swaps its inputs. The true batch axes are put in afterwards.
    x = stand_in([2, *in_shape], _computed_type(job, job["input"]))
    args, kwargs = _arguments(op, job, params, x)
    if "filters" in params:
        bank = stand_in(params["filters"]["shape"], "float64")
        kwargs["filters"] = bank if filters is None else filters
    request = request_with_steps(op + "n" if op in _TRANSFORMS else op, args, kwargs)
    _check_steps(request, params)

    source = request.input
    values = stand_in([*batch_shape, *source.values.shape[1:]], source.values.dtype)
    request.input = Input(values, source.wire_type)
    request.paired = {}
    own_axes = [axis - 1 + len(batch_shape) for axis in request.order[1:]]
    request.order = (*range(len(batch_shape)), *own_axes)
    if op not in (*_TRANSFORMS, "istft"):
        _delay(request, job["meta"].get("first_sample", 0))
    return request


def _computed_type(job: Map, array: Map) -> str:
    """Returns the type of an array's values in the job's precision."""
    by_default = "double" if job["input"]["dtype"] in _DOUBLE_TYPES else "single"
    bits = 64 if (job.get("precision") or by_default) == "double" else 32
    return f"complex{2 * bits}" if array["dtype"].startswith("c") else f"float{bits}"


def _arguments(op: str, job: Map, params: Map, x: Array) -> tuple[tuple[Array, ...], Map]:
    kwargs = {key: params[key] for key in _SHAPING if key in params}
    if job["meta"].get("fc"):
        kwargs.setdefault("fc", job["meta"]["fc"])
    if "bins" in params:
        kwargs["bins"] = (*params["bins"], None)[:2]
    if params.get("scaling") == "amplitude" and op not in _RATIOS:
        kwargs["scaling"] = "amplitude"
    if op == "spectrogram" and "integrate" not in params:
        kwargs.pop("average", None)
    if op in _FRAMED and "window_values" in params:
        kwargs["nperseg"] = max(params["window_values"]["shape"])  # a row or a column

    if op in _TRANSFORMS:
        lengths = job.get("n")
        kwargs["s"] = [lengths] if isinstance(lengths, int) else lengths
        kwargs["axes"] = range(1, x.ndim)
    elif op in _PAIRED:
        return (x[0], x), kwargs
    elif op in _CONVOLUTIONS:
        kernel = params["kernel"]
        if x.ndim == 3 and min(kernel["shape"]) == 1:
            raise ValueError("its kernel is one row or one column of an image")
        if x[0].size == 1 and np.prod(kernel["shape"]) == 1:
            raise ValueError("its signals have one sample")
        taps = kernel["shape"][1 - x.ndim :]  # a file of one channel has a further axis
        return (x, stand_in([1, *taps], _computed_type(job, kernel))), kwargs
    elif op == "matmul":
        matrix = params["matrix"]
        return (x, stand_in(matrix["shape"], _computed_type(job, matrix))), kwargs
    return (x,), kwargs


def _check_steps(request: Request[Any], params: Map) -> None:
    if "band" not in params and bool(request.params.get("shift")) != bool(params.get("shift")):
        raise ValueError("it seeks peaks in a spectrum that is not shifted")
    defers_bands = request.averaging and "bands" in request.averaging.deferred
    # Bands other than mel add up a power, which by this scaling needs the window's values.
    adds_power = defers_bands and not params["bands"].startswith("mel,")
    if adds_power and params.get("scaling") == "spectrum":
        raise ValueError("it takes bands of a finished average whose scaling is spectrum")


def _delay(request: Request[Any], samples: int) -> None:
    """Counts times from the start of the recording, of which the batch is a stretch."""
    if not samples:
        return
    axes = request.axes()
    is_image = request.rank == 2  # its lags count samples, and only its last axis is time
    place = 1 if is_image else 0
    if is_image or axes[place].kind in ("time", "lag"):
        delay = samples if is_image else samples / request.fs
        axes[place] = Axis(axes[place].kind, axes[place].coordinates() + delay)
    request.axes_at = lambda fs: axes
