"""The arguments that SciPy's functions take, and the operations of the same names do not."""

from collections.abc import Collection
from typing import Any, NamedTuple

from .._errors import UnsupportedArgumentError, UnsupportedError
from .._wire import Map

_SHARED_POSITIONS = 4  # NumPy's and SciPy's transforms agree up to `norm`
_HINTS = ("overwrite_x", "workers", "plan")  # they say how SciPy should compute, and not what


class _Namesake(NamedTuple):
    """An operation that has the name of a function of scipy.signal, but differs from it."""

    positions: int  # how many arguments it takes by position
    scipy_keywords: tuple[str, ...]
    advice: str


_NAMESAKES = {
    "stft": _Namesake(
        positions=1,
        scipy_keywords=(
            "fs",
            "detrend",
            "return_onesided",
            "boundary",
            "padded",
            "axis",
            "scaling",
        ),
        advice=(
            "It takes the keywords window, nperseg, noverlap, nfft and center, and returns one "
            "unscaled array [..., frames, bins]. submit('stft', x, fs=fs) also gives its axes. "
            "For SciPy's (f, t, Zxx) with boundary=None and padded=False, call spectrogram(x, fs, "
            "'hann', nperseg, nperseg // 2, detrend=False, scaling='spectrum', mode='complex')"
        ),
    ),
    "istft": _Namesake(
        positions=1,
        scipy_keywords=(
            "Zxx",
            "fs",
            "input_onesided",
            "boundary",
            "time_axis",
            "freq_axis",
            "scaling",
        ),
        advice=(
            "It takes unscaled spectra [..., frames, bins] and the keywords window, nperseg, "
            "noverlap, nfft and center, and returns only the signal. For the Zxx of SciPy's stft, "
            "call istft(Zxx.swapaxes(-1, -2) * w.sum(), window=w, center=True), where w is the "
            "window's array"
        ),
    ),
    "resample": _Namesake(
        positions=3,
        scipy_keywords=("num", "t", "domain"),
        advice="It filters as resample_poly does; give up and down, or fs and rate",
    ),
}


def refuse_scipy_arguments(op: str, args: tuple[Any, ...], keywords: Collection[str]) -> None:
    """Says what would work, if a call is written for SciPy's function of the same name."""
    namesake = _NAMESAKES.get(op)
    if not namesake:
        return
    refused = [name for name in namesake.scipy_keywords if name in keywords]
    if len(args) > namesake.positions:
        refused.append(f"{len(args)} arguments by position")
    if refused:
        problem = f"{op} is not scipy.signal.{op}, and does not take {' or '.join(refused)}"
        raise UnsupportedArgumentError(f"{problem}. {namesake.advice}")


def to_numpy_arguments(args: tuple[Any, ...], kwargs: Map) -> tuple[tuple[Any, ...], Map]:
    """Turns the arguments of a transform of scipy.fft into those of numpy.fft."""
    # The next position is NumPy's `out`, and SciPy's `overwrite_x`.
    if len(args) > _SHARED_POSITIONS and isinstance(args[_SHARED_POSITIONS], int):
        args = args[:_SHARED_POSITIONS]
    if not kwargs:
        return args, kwargs
    if kwargs.get("plan") is not None:
        raise UnsupportedError("workers make their own plans; leave out plan")
    kwargs = {name: value for name, value in kwargs.items() if name not in _HINTS}
    if "x" in kwargs and "a" not in kwargs:
        kwargs["a"] = kwargs.pop("x")
    return args, kwargs
