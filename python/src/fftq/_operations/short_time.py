"""The operations that keep frames apart: scipy.signal's spectrogram, and fftq's stft and istft."""

import math
from typing import Any, Literal, get_args

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import ArrayLike

from .._axis import Axis, Bins
from .._errors import BadChoiceError
from .._out import Out
from .._request import Averaging, Input, Quantity, Request
from .._split import Grid, Merge, Term, divide_up
from .._wire import Array
from .arrays import (
    as_samples,
    axis_last,
    copy_if_overlapping,
    order_along,
    positive_number,
    real_type,
    wire_type,
)
from .framing import Arguments, Detrend, Frames, Framing, Scaling, frame_length, has_no_spectrum
from .outputs import Answered, only_values, with_frequencies_and_times
from .spectra import MERGES, take_amplitudes
from .windows import Window

Mode = Literal["psd", "complex", "magnitude", "angle", "phase"]

# The step `value` that makes each of SciPy's real modes from a scaled stft.
_VALUES = {"magnitude": "magnitude", "angle": "phase", "phase": "phase"}
_MAX_GROUP = 2**60 - 1


def spectrogram(
    x: ArrayLike,
    fs: float = 1.0,
    window: Window = ("tukey_periodic", 0.25),
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Detrend = "constant",
    return_onesided: bool = True,
    scaling: Scaling | Literal["amplitude"] = "density",
    axis: int = -1,
    mode: Mode = "psd",
    *,
    out: Out | None = None,
) -> Request[tuple[Array, Array, Array]]:
    """Computes `scipy.signal.spectrogram` on the workers, and returns `(f, t, Sxx)`."""
    if mode not in get_args(Mode):
        raise BadChoiceError(f"mode is {mode!r}; use one of {', '.join(get_args(Mode))}")
    if scaling == "amplitude" and mode != "psd":
        raise BadChoiceError(f"scaling 'amplitude' needs the mode 'psd', and mode is {mode!r}")
    x = as_samples(x)
    axis = normalize_axis_index(axis, x.ndim)
    if x.shape[axis] == 0:
        raise ValueError(f"the shape is {x.shape}; a spectrogram needs samples along axis {axis}")
    if has_no_spectrum(x, axis, window, nperseg):
        return Answered("spectrogram", (np.empty(x.shape), np.empty(x.shape), np.empty(x.shape)))
    given = Arguments(fs, window, nperseg, noverlap, nfft, detrend, return_onesided, scaling)
    framing = Framing("spectrogram", x.shape[axis], x.dtype, given)
    grid = framing.grid
    times = _frame_times(grid.length, framing.hop, grid.count, framing.fs)
    *batch_order, bins_place = order_along(axis, x.ndim)
    request = Request(
        op="spectrogram" if mode == "psd" else "stft",
        params=framing.params,
        array_params=framing.array_params,
        input=framing.input(copy_if_overlapping(axis_last(x, axis), out)),
        n=(framing.nfft,),
        grid=grid,
        merge=Merge.CONCATENATE,
        transforms=grid.count,
        out_shape=(grid.count, len(framing.bins)),
        out_type=framing.complex_type if mode == "complex" else real_type(framing.complex_type),
        fs=framing.fs,
        axes_at=lambda fs: [times, framing.frequencies],
        order=(*batch_order, x.ndim, bins_place),
        out=out,
        convert=np.unwrap if mode == "phase" else None,  # along frequency, as in SciPy
        returns=with_frequencies_and_times,
    )
    if mode == "psd":
        request.quantity = Quantity(value="power", is_power=True)
    elif mode != "complex":
        request.params["value"] = _VALUES[mode]
        request.quantity = Quantity(value=_VALUES[mode])
    if scaling == "amplitude":  # an amplitude is taken of an average, which here has one frame
        _group_frames(request, 1, Merge.MEAN)
        take_amplitudes(request, framing, is_real=x.dtype.kind != "c")
    return request


def integrate_rows(request: Request[Any], seconds: float, average: str) -> None:
    """Makes each row of a spectrogram the average of so much time, in whole frames."""
    if request.op != "spectrogram":
        raise ValueError("integrate is for spectrogram, in the mode 'psd'")
    if average not in ("mean", "max"):
        raise BadChoiceError(f"average is {average!r}; with integrate, use 'mean' or 'max'")
    times, frequencies = request.axes()
    assert isinstance(times.ticks, range)
    frames = positive_number("integrate", seconds) * times.divisor / times.ticks.step
    group = max(math.floor(min(frames, _MAX_GROUP) + 0.5), 1)
    _group_frames(request, group, MERGES[average])
    request.params |= {"integrate": group * request.grid.hop / request.fs, "average": average}

    firsts = np.arange(0, request.grid.count, group)
    lasts = np.minimum(firsts + group, request.grid.count) - 1
    row_times = Axis("time", (times.at(firsts) + times.at(lasts)) / 2)
    request.axes_at = lambda fs: [row_times, frequencies]


def _group_frames(request: Request[Any], group: int, merge: Merge) -> None:
    bins = request.out_shape[1]
    term = Term(bins, np.dtype(np.float64))
    rows = divide_up(request.grid.count, group)
    request.group = group
    request.merge = merge
    request.out_shape = (rows, bins)
    request.interim_bytes = 3 * rows * term.bytes  # a worker's sums, and two copies of them
    request.averaging = request.averaging or Averaging(term)


def _frame_times(first: int, hop: int, count: int, fs: float) -> Axis:
    """`first` is the middle of the first frame, in half samples."""
    return Axis("time", range(first, first + 2 * hop * count, 2 * hop), 2 * fs)


def stft(
    x: ArrayLike,
    *,
    window: Window = "hann",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    center: bool = False,
    out: Out | None = None,
) -> Request[Array]:
    """Returns the unscaled transform of each windowed frame of `x`, as `[..., frames, bins]`.

    This is the command's stft, and not SciPy's. `center` reflects half a frame at each end.
    """
    x = as_samples(x)
    frames = _overlapping_frames(window, nperseg, noverlap, nfft, center)
    samples = x.shape[-1] if x.ndim else 0
    reach = frames.length // 2 if center else 0  # how far frames go beyond each end
    if reach >= samples or samples + 2 * reach < frames.length:
        raise ValueError(f"{samples} samples are too few for frames of {frames.length}")
    count = (samples + 2 * reach - frames.length) // frames.hop + 1
    is_onesided = x.dtype.kind != "c"

    def axes_at(fs: float) -> list[Axis]:
        times = _frame_times(0 if center else frames.length, frames.hop, count, fs)
        return [times, Axis("frequency", Bins(frames.nfft, fs, is_onesided))]

    return Request(
        op="stft",
        params=frames.params,
        array_params=frames.array_params,
        input=Input(copy_if_overlapping(x, out), wire_type(x.dtype)),
        n=(frames.nfft,),
        grid=Grid(
            start=-reach,
            hop=frames.hop,
            length=frames.length,
            count=count,
            samples=samples,
            reflect=bool(center),
        ),
        merge=Merge.CONCATENATE,
        transforms=count,
        out_shape=(count, frames.nfft // 2 + 1 if is_onesided else frames.nfft),
        out_type=np.result_type(x.dtype, np.complex64),
        axes_at=axes_at,
        order=tuple(range(x.ndim + 1)),
        out=out,
        returns=only_values,
    )


def istft(
    spectra: ArrayLike,
    *,
    window: Window = "hann",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    center: bool = False,
    out: Out | None = None,
) -> Request[Array]:
    """Inverts `stft`, given the same keywords. The signal is real if there are nfft/2 + 1 bins.

    A sample is 0 where the windows add up to zero, as the first does with hann and no `center`.
    """
    spectra = as_samples(spectra)
    frames = _overlapping_frames(window, nperseg, noverlap, nfft, center)
    half = frames.nfft // 2 + 1
    if spectra.ndim < 2 or spectra.shape[-1] not in (half, frames.nfft):
        wanted = f"[..., frames, bins] with {half} or {frames.nfft} bins"
        text = f"the shape is {spectra.shape}; frames of {frames.nfft} need {wanted}"
        if spectra.ndim >= 2 and spectra.shape[-2] in (half, frames.nfft):
            text += "; if this is SciPy's Zxx, swap its last two axes and undo its scaling"
        raise ValueError(text)
    count, bins = spectra.shape[-2:]
    pad = frames.length // 2 if center else 0
    covered = (count - 1) * frames.hop + frames.length
    samples = covered - 2 * pad
    if count < 1 or samples < 1:
        raise ValueError(f"{count} frames hold none of their signal")

    # The grid's samples are the input's frames. Each of its own frames is the run of those that
    # reach into one hop of the output. So a long input is cut as a convolution is.
    back = (frames.length - 1 - pad) // frames.hop
    ahead = divide_up(pad, frames.hop)
    hops = divide_up(samples, frames.hop)
    complex_type = np.result_type(spectra.dtype, np.complex64)
    return Request(
        op="istft",
        params=frames.params,
        array_params=frames.array_params,
        input=Input(copy_if_overlapping(spectra, out), wire_type(spectra.dtype)),
        rank=2,
        n=(frames.nfft,),
        grid=Grid(start=-back, hop=1, length=back + 1 + ahead, count=hops, samples=count),
        merge=Merge.CONCATENATE,
        rows_per_frame=frames.hop,
        interim_bytes=2 * 16 * covered,  # a worker's sums and their result, as complex128
        transforms=count,
        out_shape=(samples,),
        out_type=real_type(complex_type) if bins == half else complex_type,
        axes_at=lambda fs: [Axis("time", range(samples), fs)],
        order=tuple(range(spectra.ndim - 1)),
        out=out,
        returns=only_values,
        has_inverse=False,
    )


def _overlapping_frames(
    window: Window, nperseg: int | None, noverlap: int | None, nfft: int | None, center: bool
) -> Frames:
    frames = Frames(window, frame_length(window, nperseg), noverlap, nfft)
    if frames.hop > frames.length:
        raise ValueError(f"noverlap is {noverlap}; it cannot be negative")
    if center:
        frames.params["center"] = True
    return frames
