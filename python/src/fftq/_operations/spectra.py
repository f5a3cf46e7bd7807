"""The spectra that average all frames: scipy.signal's welch, csd and coherence, and transfer."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import ArrayLike

from .._axis import Bins
from .._errors import BadChoiceError, UnsupportedError
from .._lazy import Samples
from .._out import Out
from .._request import Averaging, Quantity, Request
from .._split import Merge, Term
from .._wire import Array, DType
from .arrays import as_samples, axis_last, copy_if_overlapping, order_along, real_type
from .framing import Arguments, Detrend, Framing, Scaling, has_no_spectrum
from .outputs import Answered, with_frequencies
from .pairing import broadcast_batches, pair_signals
from .windows import Window

Spectrum = Request[tuple[Array, Array]]

MERGES = {"mean": Merge.MEAN, "median": Merge.MEDIAN, "max": Merge.MAXIMUM}

_DOUBLE = np.dtype(np.float64)
# A piece of a ratio gives three means, one after another: the cross spectrum, which is complex,
# the reference's power and the signal's power.
_REALS_PER_RATIO_BIN = 4


def welch(
    x: ArrayLike,
    fs: float = 1.0,
    window: Window = "hann_periodic",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Detrend = "constant",
    return_onesided: bool = True,
    scaling: Scaling | Literal["amplitude"] = "density",
    axis: int = -1,
    average: Literal["mean", "median", "max"] = "mean",
    *,
    out: Out | None = None,
) -> Spectrum:
    """Computes `scipy.signal.welch` on the workers, and returns `(f, Pxx)`.

    Beyond SciPy, `average` may be "max", and `scaling` may be "amplitude".
    """
    if average not in ("mean", "median", "max"):
        raise BadChoiceError(f"average is {average!r}; use 'mean', 'median' or 'max'")
    x = as_samples(x)
    axis = normalize_axis_index(axis, x.ndim)
    if has_no_spectrum(x, axis, window, nperseg):
        return Answered("psd", (np.empty(x.shape), np.empty(x.shape)))
    given = Arguments(fs, window, nperseg, noverlap, nfft, detrend, return_onesided, scaling)
    framing = Framing("psd", x.shape[axis], x.dtype, given)
    out_type = real_type(framing.complex_type)
    signals = axis_last(copy_if_overlapping(x, out), axis)
    request = _averaged("psd", signals, framing, out_type, average)
    request.out = out
    request.order = order_along(axis, x.ndim)
    request.quantity = Quantity(value="power", is_power=True)
    if scaling == "amplitude":
        take_amplitudes(request, framing, is_real=x.dtype.kind != "c")
    return request


def take_amplitudes(request: Request[Any], framing: Framing, *, is_real: bool) -> None:
    """Declares that the averaged powers are turned into the peak amplitudes of tones.

    This replaces the scaling of a median, which is for noise.
    """
    if is_real and not framing.bins.is_onesided:
        raise ValueError("scaling 'amplitude' of a real signal needs return_onesided=True")
    assert request.averaging
    request.averaging = Averaging(request.averaging.term, partial(_amplitudes, framing.bins))
    request.quantity = Quantity(value="magnitude")


def _amplitudes(bins: Bins, powers: Array) -> Array:
    factors = np.ones(len(bins))
    if bins.is_onesided:
        # A real tone's power is half its amplitude squared, except at DC and at half the rate.
        factors[1 : (bins.points + 1) // 2] = 2
    amplitudes: Array = np.sqrt(factors * powers)
    return amplitudes


def csd(
    x: ArrayLike,
    y: ArrayLike,
    fs: float = 1.0,
    window: Window = "hann_periodic",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Detrend = "constant",
    return_onesided: bool = True,
    scaling: Scaling = "density",
    axis: int = -1,
    average: Literal["mean", "median"] = "mean",
    *,
    out: Out | None = None,
) -> Spectrum:
    """Computes `scipy.signal.csd` on the workers, and returns `(f, Pxy)`.

    `x` is the reference: Pxy is the mean of conj(X)·Y. The other axes of `x` and `y` broadcast.
    """
    if average not in ("mean", "median"):
        raise BadChoiceError(f"average is {average!r}; use 'mean' or 'median'")
    given = Arguments(fs, window, nperseg, noverlap, nfft, detrend, return_onesided, scaling)
    if y is x:  # SciPy then returns the power, which is real
        return welch(x, axis=axis, average=average, out=out, **given._asdict())
    return _compare("csd", as_samples(x), as_samples(y), axis, given, out, average)


def coherence(
    x: ArrayLike,
    y: ArrayLike,
    fs: float = 1.0,
    window: Window = "hann_periodic",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Detrend = "constant",
    axis: int = -1,
    *,
    out: Out | None = None,
) -> Spectrum:
    """Computes `scipy.signal.coherence` on the workers, and returns `(f, Cxy)`."""
    given = Arguments(fs, window, nperseg, noverlap, nfft, detrend)
    return _compare("coherence", as_samples(x), as_samples(y), axis, given, out)


def transfer(
    x: ArrayLike,
    y: ArrayLike,
    fs: float = 1.0,
    window: Window = "hann_periodic",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Detrend = "constant",
    axis: int = -1,
    *,
    out: Out | None = None,
) -> Spectrum:
    """Returns `(f, H)`, the transfer function from `x` to `y`: `csd(x, y)` over `welch(x)`."""
    given = Arguments(fs, window, nperseg, noverlap, nfft, detrend)
    return _compare("transfer", as_samples(x), as_samples(y), axis, given, out)


def _compare(
    op: str,
    x: Samples,
    y: Samples,
    axis: int,
    given: Arguments,
    out: Out | None,
    average: str = "mean",
) -> Spectrum:
    """Returns the request of an operation that compares `y` with the reference `x`."""
    x = axis_last(copy_if_overlapping(x, out), axis)
    y = axis_last(copy_if_overlapping(y, out), axis)
    lengths = (x.shape[-1], y.shape[-1])
    if x.size == 0 or y.size == 0:
        empty = np.moveaxis(np.empty((*broadcast_batches(x, y), min(lengths))), -1, axis)
        return Answered(op, (empty, empty.copy()))
    if op != "csd" and lengths[0] != lengths[1]:
        text = f"x has {lengths[0]} samples and y has {lengths[1]}"
        raise UnsupportedError(f"{text}; {op} needs as many in each")

    pair = pair_signals(x, y)
    framing = Framing(op, max(lengths), np.result_type(x.dtype, y.dtype), given)
    out_type = real_type(framing.complex_type) if op == "coherence" else framing.complex_type
    request = _averaged(op, pair.signals, framing, out_type, average)
    request.paired = {"reference": framing.input(pair.references)}
    request.out = out
    request.transforms *= 2
    order = order_along(normalize_axis_index(axis, pair.signals.ndim), pair.signals.ndim)
    request.order = tuple(order[place] for place in (*pair.batch_order, -1))
    request.quantity, finish = _COMPARISONS[op]
    if finish:
        term = Term(_REALS_PER_RATIO_BIN * len(framing.bins), _DOUBLE)
        request.averaging = Averaging(term, finish)
    return request


def _averaged(
    op: str, signals: Samples, framing: Framing, out_type: DType, average: str
) -> Spectrum:
    bins = len(framing.bins)
    term = Term(bins, np.result_type(out_type, _DOUBLE))
    interim_bytes = 0
    finish = None
    if average == "median":
        finish = partial(_without_bias, framing.grid.count)
        # A worker keeps every frame, as it is and in double precision.
        interim_bytes = framing.grid.count * (bins * out_type.itemsize + term.bytes)
        term = Term(bins, out_type)
    return Request(
        op=op,
        params=framing.params | ({} if average == "mean" else {"average": average}),
        array_params=framing.array_params,
        input=framing.input(signals),
        n=(framing.nfft,),
        grid=framing.grid,
        merge=MERGES[average],
        interim_bytes=interim_bytes,
        averaging=Averaging(term, finish),
        transforms=framing.grid.count,
        out_shape=(bins,),
        out_type=out_type,
        fs=framing.fs,
        axes_at=lambda fs: [framing.frequencies],
        order=tuple(range(signals.ndim)),
        returns=with_frequencies,
    )


def _without_bias(frames: int, medians: Array) -> Array:
    """Scales the median of so many frames as SciPy does, so that for noise it equals their mean."""
    evens = np.arange(2.0, frames, 2)
    return medians / (1 - float(np.sum(1 / (evens * (evens + 1)))))


def _split_means(means: Array) -> tuple[Array, Array, Array]:
    """Returns the cross spectrum and the two powers.

    A power that has overflowed or lost digits becomes NaN, so that its ratio is flagged.
    """
    cross, powers = np.split(means, 2)
    powers = np.where((powers >= 2.0**-1000) & np.isfinite(powers), powers, np.nan)
    reference_power, signal_power = np.split(powers, 2)
    return cross.view(np.complex128), reference_power, signal_power


def _coherence_of(means: Array) -> Array:
    cross, reference_power, signal_power = _split_means(means)
    size = np.abs(cross)
    ratio: Array = size / reference_power * (size / signal_power)  # the products could overflow
    return ratio


def _transfer_of(means: Array) -> Array:
    cross, reference_power, _ = _split_means(means)
    ratio: Array = cross / reference_power
    return ratio


# What each operation gives, and how it makes that from its three means if it is a ratio.
_COMPARISONS: dict[str, tuple[Quantity, Callable[[Array], Array] | None]] = {
    "csd": (Quantity(is_power=True), None),
    "coherence": (Quantity(value="power", is_power=True, is_ratio=True), _coherence_of),
    "transfer": (Quantity(is_ratio=True), _transfer_of),
}
