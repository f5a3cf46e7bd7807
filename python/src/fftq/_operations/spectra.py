"""scipy.signal's welch, csd and spectrogram."""

from typing import Literal

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import ArrayLike

from .._errors import UnsupportedError
from .._request import Request
from .._split import Merge
from .._wire import Array
from .arrays import as_samples, axis_last, copy_if_overlapping, output_array, real_type
from .framing import Detrend, Framing, Scaling
from .pairing import pair_signals
from .windows import Window


def welch(
    x: ArrayLike,
    fs: float = 1.0,
    window: Window = "hann_periodic",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Detrend = "constant",
    return_onesided: bool = True,
    scaling: Scaling = "density",
    axis: int = -1,
    average: Literal["mean"] = "mean",
) -> Request[tuple[Array, Array]]:
    """Computes `scipy.signal.welch` on the workers, and returns `(f, Pxx)`."""
    _check_average(average)
    x = as_samples(x)
    axis = normalize_axis_index(axis, x.ndim)
    framing = Framing(
        x.shape[axis],
        x.dtype,
        fs=fs,
        window=window,
        nperseg=nperseg,
        noverlap=noverlap,
        nfft=nfft,
        detrend=detrend,
        return_onesided=return_onesided,
        scaling=scaling,
        overlap_divisor=2,
    )
    return _psd_request(axis_last(x, axis), axis, framing)


def _psd_request(signals: Array, axis: int, framing: Framing) -> Request[tuple[Array, Array]]:
    shape = framing.spectrum_shape(signals.shape[:-1], axis)
    power = np.empty(shape, real_type(framing.complex_type))
    return Request(
        op="psd",
        params=framing.params,
        input=framing.input(signals),
        n=(framing.nfft,),
        grid=framing.grid,
        merge=Merge.MEAN,
        out_type=power.dtype,
        target=axis_last(power, axis),
        output=(framing.frequencies, power),
    )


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
    average: Literal["mean"] = "mean",
) -> Request[tuple[Array, Array]]:
    """Computes `scipy.signal.csd` on the workers, and returns `(f, Pxy)`.

    `x` is the reference: Pxy is the mean of conj(X)·Y. The other axes of `x` and `y` broadcast.
    """
    _check_average(average)
    pair = pair_signals(axis_last(as_samples(x), axis), axis_last(as_samples(y), axis))
    axis = normalize_axis_index(axis, pair.signals.ndim)
    framing = Framing(
        pair.signals.shape[-1],
        np.result_type(pair.references, pair.signals),
        fs=fs,
        window=window,
        nperseg=nperseg,
        noverlap=noverlap,
        nfft=nfft,
        detrend=detrend,
        return_onesided=return_onesided,
        scaling=scaling,
        overlap_divisor=2,
    )
    if y is x:  # SciPy then returns the power, which is real
        return _psd_request(axis_last(as_samples(x), axis), axis, framing)

    cross = np.empty(framing.spectrum_shape(pair.batch_shape, axis), framing.complex_type)
    return Request(
        op="csd",
        params=framing.params,
        input=framing.input(pair.signals),
        paired={"reference": framing.input(pair.references)},
        batch_order=pair.batch_order,
        n=(framing.nfft,),
        grid=framing.grid,
        merge=Merge.MEAN,
        out_type=cross.dtype,
        target=axis_last(cross, axis).transpose(*pair.batch_order, -1),
        output=(framing.frequencies, cross),
    )


def spectrogram(
    x: ArrayLike,
    fs: float = 1.0,
    window: Window = ("tukey_periodic", 0.25),
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Detrend = "constant",
    return_onesided: bool = True,
    scaling: Scaling = "density",
    axis: int = -1,
    mode: Literal["psd"] = "psd",
    *,
    out: Array | None = None,
) -> Request[tuple[Array, Array, Array]]:
    """Computes `scipy.signal.spectrogram` on the workers, and returns `(f, t, Sxx)`."""
    if mode != "psd":
        raise UnsupportedError(f"mode is {mode!r}; workers compute only 'psd'")
    x = as_samples(x)
    axis = normalize_axis_index(axis, x.ndim)
    framing = Framing(
        x.shape[axis],
        x.dtype,
        fs=fs,
        window=window,
        nperseg=nperseg,
        noverlap=noverlap,
        nfft=nfft,
        detrend=detrend,
        return_onesided=return_onesided,
        scaling=scaling,
        overlap_divisor=8,
    )
    grid = framing.grid
    signals = axis_last(x, axis)
    out_type = real_type(framing.complex_type)
    shape = (*framing.spectrum_shape(signals.shape[:-1], axis), grid.count)
    power = output_array(out, shape, out_type)
    times = (np.arange(grid.count) * grid.hop + grid.length / 2) / fs
    return Request(
        op="spectrogram",
        params=framing.params,
        input=framing.input(copy_if_overlapping(signals, power)),
        n=(framing.nfft,),
        grid=grid,
        merge=Merge.CONCATENATE,
        out_type=out_type,
        target=axis_last(power, axis),
        output=(framing.frequencies, times, power),
    )


def _check_average(average: str) -> None:
    if average != "mean":
        raise UnsupportedError(f"average is {average!r}; workers take only the 'mean'")
