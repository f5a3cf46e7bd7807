"""scipy.signal's resample_poly, and the command's resample."""

import math
from fractions import Fraction

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import ArrayLike

from .._axis import Axis
from .._errors import UnsupportedError
from .._out import Out
from .._request import Input, Request
from .._split import Grid, Merge, divide_up
from .._wire import Array, Map
from .arrays import (
    as_samples,
    axis_last,
    check_samples,
    copy_if_overlapping,
    finite_number,
    float_type,
    order_along,
    positive_integer,
    positive_number,
    wire_type,
)
from .outputs import Answered, only_values
from .windows import Window, window_name, window_values

_MAX_FACTOR = 1 << 18  # of up and down, on the workers
_MAX_EXACT_INTEGER = 1 << 53  # in double precision


def resample_poly(
    x: ArrayLike,
    up: int,
    down: int,
    axis: int = 0,
    window: Window = ("kaiser", 5.0),
    padtype: str = "constant",
    cval: float | None = None,
    *,
    out: Out | None = None,
) -> Request[Array]:
    """Computes `scipy.signal.resample_poly` on the workers. The signal is 0 beyond its ends."""
    if padtype != "constant" or cval:
        raise UnsupportedError("workers pad a signal only with zeros; leave out padtype and cval")
    x = as_samples(x)
    request = resample(x, up, down, axis=axis, window=window, out=out)
    if up != down:
        return request

    # SciPy returns a copy, which has the input's type.
    if x.size == 0:
        return Answered("resample", np.empty(x.shape, x.dtype))
    if x.dtype.kind in "iu":
        request.input = check_samples(request.input, _check_exact)
    request.callers_type = x.dtype
    return request


def _check_exact(integers: Array) -> None:
    if max(int(integers.max()), -int(integers.min())) > _MAX_EXACT_INTEGER:
        raise UnsupportedError("these integers are too large for an exact answer; use floats")


def resample(
    x: ArrayLike,
    up: int | None = None,
    down: int | None = None,
    *,
    fs: float | None = None,
    fc: float = 0.0,
    rate: float | None = None,
    tune: float | None = None,
    window: Window = ("kaiser", 5.0),
    axis: int = -1,
    out: Out | None = None,
) -> Request[Array]:
    """Moves the frequency `tune` to zero, and changes the rate to `rate`, or by `up` / `down`."""
    x = as_samples(x)
    axis = normalize_axis_index(axis, x.ndim)
    if up is None and down is None and rate is None and tune is None:
        raise ValueError("resample needs a rate, or up and down")
    up, down = _factors(up, down, fs, rate)
    fs = positive_number("fs", 1.0 if fs is None else fs)
    params: Map = {"up": up, "down": down}
    array_params = {}
    dtype = float_type(x.dtype)

    taps = window_values(window)
    if taps is None:
        params["window"] = _filter_window(window)
        filter_length = 20 * max(up, down) + 1
    else:
        array_params["window_values"] = taps
        filter_length = taps.size
        dtype = float_type(np.result_type(x.dtype, np.asarray(window)))
    if tune is not None:
        tune = finite_number("tune", tune)
        fc = finite_number("fc", fc)
        if abs(tune - fc) > fs / 2:
            limits = f"{fc - fs / 2:.12g} to {fc + fs / 2:.12g} Hz"
            raise ValueError(f"tune is {tune}, and the input has only {limits}; give fs and fc")
        params |= {"fs": fs, "fc": fc, "tune": tune}
        dtype = np.result_type(dtype, np.complex64)

    samples = x.shape[axis]
    if samples == 0:
        return Answered("resample", np.empty(x.shape, dtype))
    length = divide_up(samples * up, down)
    if up == down:
        filter_length = 1
    return Request(
        op="resample",
        params=params,
        array_params=array_params,
        input=Input(copy_if_overlapping(axis_last(x, axis), out), wire_type(x.dtype)),
        grid=_grid(samples, up, down, filter_length),
        merge=Merge.CONCATENATE,
        rows_per_frame=up,
        interim_bytes=0 if tune is None else 3 * 16 * length,  # three copies, as complex128
        other_work=length * divide_up(filter_length, up),
        out_shape=(length,),
        out_type=dtype,
        fs=fs,
        axes_at=lambda fs: [Axis("time", range(0, length * down, down), up * fs)],
        order=order_along(axis, x.ndim),
        out=out,
        returns=only_values,
        has_inverse=False,
    )


def _factors(
    up: int | None, down: int | None, fs: float | None, rate: float | None
) -> tuple[int, int]:
    """Returns up and down, with no common factor."""
    if rate is None:
        top = 1 if up is None else positive_integer("up", up)
        bottom = 1 if down is None else positive_integer("down", down)
        ratio = Fraction(top, bottom)
    elif fs is None or up is not None or down is not None:
        raise ValueError(
            "rate needs the input's sample rate fs, and takes the place of up and down"
        )
    else:
        ratio = _nearest_fraction(positive_number("rate", rate) / positive_number("fs", fs))
    if max(ratio.as_integer_ratio()) > _MAX_FACTOR:
        text = f"the rate changes by {ratio}; workers take factors up to {_MAX_FACTOR}"
        raise UnsupportedError(f"{text}, so resample twice")
    return ratio.as_integer_ratio()


def _nearest_fraction(ratio: float) -> Fraction:
    """Follows the ratio's continued fraction as the workers do, so that both get the same rate."""
    if not 1 / _MAX_FACTOR <= ratio <= _MAX_FACTOR:
        return Fraction(ratio)  # the caller refuses it
    earlier = (0, 1)
    latest = (1, 0)
    rest = ratio
    while True:
        whole = math.floor(rest)
        top = whole * latest[0] + earlier[0]
        bottom = whole * latest[1] + earlier[1]
        if max(top, bottom) > _MAX_FACTOR:
            return Fraction(max(latest[0], 1), latest[1])
        if abs(top / bottom - ratio) <= 1e-13 * ratio:
            return Fraction(top, bottom)
        earlier = latest
        latest = (top, bottom)
        rest = 1 / (rest - whole)


def _filter_window(window: Window) -> str:
    """Workers always design the filter with a symmetric window, as SciPy does unless told."""
    given = window[0] if isinstance(window, tuple) and window else window
    if str(given).endswith("_periodic"):
        raise UnsupportedError(f"the window is {given!r}; a filter's must be symmetric")
    name, *parameters = window_name(window).split(",")
    return ",".join([name.removesuffix("_symmetric") + "_symmetric", *parameters])


def _grid(samples: int, up: int, down: int, filter_length: int) -> Grid:
    """Each frame is the samples that give `up` outputs, and frames are `down` apart."""
    taps = divide_up(filter_length, up)  # that meet a sample, for one output
    middle, phase = divmod((filter_length - 1) // 2, up)
    lead = taps - 1 - middle  # the samples before the first one that the first output reads
    # A frame reaches at least to the next one's first output. So only a signal's last piece
    # seems to end before its outputs do.
    length = max(((up - 1) * down + phase) // up + taps, lead + down)
    count = divide_up(samples, down)
    return Grid(start=-lead, hop=down, length=length, count=count, samples=samples)
