"""The arguments that the operations on windowed frames have in common."""

import warnings
from typing import Literal

import numpy as np

from .._errors import UnsupportedError
from .._request import Input
from .._split import Grid
from .._wire import Array, DType, Map
from .arrays import wire_type
from .windows import Window, window_param

Detrend = Literal["constant", "linear", False]
Scaling = Literal["density", "spectrum"]

_DEFAULT_NPERSEG = 256
_TRENDS = {"constant": "constant", "c": "constant", "linear": "linear", "l": "linear"}


class Framing:
    """SciPy's arguments for signals of one length and type, checked and with their defaults."""

    def __init__(
        self,
        samples: int,
        dtype: DType,
        *,
        fs: float,
        window: Window,
        nperseg: int | None,
        noverlap: int | None,
        nfft: int | None,
        detrend: Detrend,
        return_onesided: bool,
        scaling: Scaling,
        overlap_divisor: int,
    ) -> None:
        """The default overlap is the frame's length divided by `overlap_divisor`."""
        nperseg = _frame_length(nperseg, samples)
        noverlap = nperseg // overlap_divisor if noverlap is None else int(noverlap)
        nfft = nperseg if nfft is None else int(nfft)
        if noverlap >= nperseg or nfft < nperseg:
            raise ValueError(f"nperseg is {nperseg}; noverlap must be less, and nfft no less")
        if noverlap < 0:
            raise UnsupportedError(f"noverlap is {noverlap}; workers leave no gaps between frames")
        trend = _detrend_param(detrend)
        if scaling not in ("density", "spectrum"):
            raise ValueError(f"scaling is {scaling!r}; use 'density' or 'spectrum'")
        if not fs > 0:
            raise ValueError(f"fs is {fs}; it must be positive")

        hop = nperseg - noverlap
        self.grid = Grid(
            hop=hop, length=nperseg, count=(samples - noverlap) // hop, samples=samples
        )
        self.nfft = nfft
        self.params: Map = {
            "nperseg": nperseg,
            "noverlap": noverlap,
            "nfft": nfft,
            "fs": float(fs),
            "window": window_param(window),
            "detrend": trend,
            "scaling": scaling,
        }
        self.complex_type: DType = np.result_type(dtype, np.complex64)
        self._is_onesided = return_onesided and dtype.kind != "c"
        frequencies_of = np.fft.rfftfreq if self._is_onesided else np.fft.fftfreq
        self.frequencies: Array = frequencies_of(nfft, 1 / float(fs))

    def input(self, signals: Array) -> Input:
        """Workers give both sides of a spectrum only for complex input, so it may be converted."""
        return Input(signals, wire_type(signals.dtype) if self._is_onesided else self.complex_type)

    def spectrum_shape(self, batch_shape: tuple[int, ...], axis: int) -> tuple[int, ...]:
        """Returns the batch's shape with the bins as axis `axis`, which must not be negative."""
        return (*batch_shape[:axis], self.frequencies.size, *batch_shape[axis:])


def _frame_length(nperseg: int | None, samples: int) -> int:
    nperseg = _DEFAULT_NPERSEG if nperseg is None else int(nperseg)
    if min(samples, nperseg) < 1:
        raise ValueError(f"nperseg is {nperseg} for {samples} samples; both must be positive")
    if nperseg > samples:
        text = f"nperseg = {nperseg} is greater than the signal's length; using {samples}"
        # The caller's line is above Framing, the wrapper and the client's method.
        warnings.warn(text, stacklevel=5)
        return samples
    return nperseg


def _detrend_param(detrend: Detrend) -> str:
    if callable(detrend):
        raise UnsupportedError("workers cannot call a function; use 'constant' or 'linear'")
    if not detrend:
        return "none"
    if detrend not in _TRENDS:
        raise ValueError(f"detrend is {detrend!r}; use 'constant', 'linear' or False")
    return _TRENDS[detrend]
