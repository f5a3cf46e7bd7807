"""The arguments that the operations on windowed frames have in common."""

import sys
import warnings
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .._axis import Axis, Bins
from .._errors import BadChoiceError, UnsupportedError
from .._lazy import LazyView, Samples
from .._request import Input
from .._split import Grid
from .._wire import Array, DType, Map
from .arrays import positive_number, wire_type
from .windows import Window, window_name, window_values

Detrend = Literal["constant", "linear", False] | None
Scaling = Literal["density", "spectrum"]

_DEFAULT_NPERSEG = 256
_TRENDS = {"constant": "constant", "c": "constant", "linear": "linear", "l": "linear"}


class Frames:
    """The window and the lengths of frames, checked and with their defaults."""

    def __init__(
        self,
        window: Window,
        nperseg: int,
        noverlap: int | None,
        nfft: int | None,
        overlap_divisor: int = 2,
    ) -> None:
        """The default overlap is the frame's length divided by `overlap_divisor`."""
        noverlap = nperseg // overlap_divisor if noverlap is None else int(noverlap)
        self.nfft = nperseg if nfft is None else int(nfft)
        if noverlap >= nperseg or self.nfft < nperseg:
            raise ValueError(f"nperseg is {nperseg}; noverlap must be less, and nfft no less")
        self.length = nperseg
        self.hop = nperseg - noverlap
        self.params: Map = {"nperseg": nperseg, "noverlap": max(noverlap, 0), "nfft": self.nfft}
        self.array_params: dict[str, Array] = {}
        values = window_values(window)
        if values is None:
            self.params["window"] = window_name(window)
        else:
            self.array_params["window_values"] = values


def frame_length(window: Window, nperseg: int | None) -> int:
    """Returns nperseg, or its default. A window that is an array sets it."""
    values = window_values(window)
    if nperseg is None:
        return _DEFAULT_NPERSEG if values is None else values.size
    nperseg = int(nperseg)
    if nperseg < 1:
        raise ValueError(f"Parameter nperseg={nperseg} must be 1 or more")
    if values is not None and values.size != nperseg:
        raise BadChoiceError(f"nperseg is {nperseg}, and the window has {values.size} values")
    return nperseg


def has_no_spectrum(x: Samples, axis: int, window: Window, nperseg: int | None) -> bool:
    """Reports whether the answer is SciPy's for an empty input, which has the input's shape.

    An empty batch of signals that fill a frame has the bins of a full one, as in fftq 0.1.0.
    """
    return x.size == 0 and x.shape[axis] < frame_length(window, nperseg)


class Arguments(NamedTuple):
    """What SciPy's spectral functions share, in the order of their signatures."""

    fs: float
    window: Window
    nperseg: int | None
    noverlap: int | None
    nfft: int | None
    detrend: Detrend
    return_onesided: bool = True
    scaling: str = "density"


class Framing:
    """Those arguments for signals of one length and type, checked and with their defaults."""

    def __init__(self, op: str, samples: int, dtype: DType, given: Arguments) -> None:
        nperseg = _fit_frame(op, given.window, frame_length(given.window, given.nperseg), samples)
        overlap_divisor = 8 if op == "spectrogram" else 2
        frames = Frames(given.window, nperseg, given.noverlap, given.nfft, overlap_divisor)
        scalings = ["density", "spectrum"]
        if op in ("psd", "spectrogram"):
            scalings.append("amplitude")
        if given.scaling not in scalings:
            raise ValueError(f"scaling is {given.scaling!r}; use one of {', '.join(scalings)}")

        self.fs = positive_number("fs", given.fs)
        self.hop = frames.hop
        self.nfft = frames.nfft
        self.array_params = frames.array_params
        self.params = frames.params | {
            "fs": self.fs,
            "detrend": _detrend_param(given.detrend),
            "scaling": given.scaling,
        }
        count = (samples - nperseg) // self.hop + 1
        self.grid = Grid(hop=self.hop, length=nperseg, count=count, samples=samples)
        if self.hop > nperseg:
            self.grid = Grid(hop=nperseg, length=nperseg, count=count, samples=count * nperseg)
        self.complex_type: DType = np.result_type(dtype, np.complex64)
        self.bins = Bins(self.nfft, self.fs, given.return_onesided and dtype.kind != "c")
        self.frequencies = Axis("frequency", self.bins)

    def input(self, signals: Samples) -> Input:
        """Workers give both sides of a spectrum only for complex input, so it may be converted."""
        if self.hop > self.grid.length:  # workers leave no gaps between frames, so close them here
            signals = self._close_gaps(signals)
        is_onesided = self.bins.is_onesided
        return Input(signals, wire_type(signals.dtype) if is_onesided else self.complex_type)

    def _close_gaps(self, signals: Samples) -> Samples:
        if isinstance(signals, LazyView):
            return signals.close_gaps(self.grid.length, self.hop, self.grid.samples)
        frames = sliding_window_view(signals, self.grid.length, -1)[..., :: self.hop, :]
        return frames.reshape(*signals.shape[:-1], self.grid.samples)


def _fit_frame(op: str, window: Window, nperseg: int, samples: int) -> int:
    """Makes a signal that is shorter than a frame one frame, as SciPy does."""
    if nperseg <= samples:
        return nperseg
    if window_values(window) is not None:
        raise BadChoiceError(f"the window has {nperseg} values, and the signal only {samples}")
    # These begin as SciPy's two warnings do, so that a filter for one of those applies here too.
    if op == "spectrogram":
        start = f"nperseg = {nperseg} is greater than input length  = {samples}"
    else:
        start = f"nperseg={nperseg} is greater than signal length {samples}"
    warnings.warn(f"{start}, using nperseg = {samples}", stacklevel=_callers_level())
    return samples


def _callers_level() -> int:
    """Returns the stacklevel that makes a warning point at the first line outside this package."""
    level = 1
    frame: Any = sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("fftq."):
        frame = frame.f_back
        level += 1
    return level


def _detrend_param(detrend: Detrend) -> str:
    if callable(detrend):
        raise UnsupportedError("workers cannot call a function; use 'constant' or 'linear'")
    if not detrend:
        return "none"
    if detrend not in _TRENDS:
        raise ValueError(f"detrend is {detrend!r}; use 'constant', 'linear' or False")
    return _TRENDS[detrend]
