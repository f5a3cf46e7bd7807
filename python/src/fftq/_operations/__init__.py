"""The operations, with NumPy's and SciPy's signatures. Each turns its arguments into a Request.

To add one, write its wrapper, list it here, and give both clients a method for it.
"""

import inspect
from collections.abc import Callable
from typing import Any

from .._request import Request
from .._wire import Map
from . import convolutions, hilbert, matmul, resampling, short_time, spectra, transforms
from .pairing import pair_channels
from .scipy_arguments import refuse_scipy_arguments, to_numpy_arguments
from .steps import STEPS, add_steps

Operation = Callable[..., Request[Any]]

TRANSFORMS: dict[str, Operation] = {
    op + suffix: getattr(transforms, op + suffix)
    for suffix in ("", "2", "n")
    for op in transforms.OPS
}

OPERATIONS: dict[str, Operation] = {
    **TRANSFORMS,
    "welch": spectra.welch,
    "csd": spectra.csd,
    "coherence": spectra.coherence,
    "transfer": spectra.transfer,
    "spectrogram": short_time.spectrogram,
    "stft": short_time.stft,
    "istft": short_time.istft,
    "convolve": convolutions.convolve,
    "correlate": convolutions.correlate,
    "fftconvolve": convolutions.fftconvolve,
    "hilbert": hilbert.hilbert,
    "resample_poly": resampling.resample_poly,
    # These are the command's names. Only `submit` has them.
    "psd": spectra.welch,
    "resample": resampling.resample,
    "matmul": matmul.matmul,
}

_KEYWORDS = {op: set(inspect.signature(wrapper).parameters) for op, wrapper in OPERATIONS.items()}


def request_without_steps(op: str, args: tuple[Any, ...], kwargs: Map) -> Request[Any]:
    """Returns the request of a method, which takes only its operation's arguments."""
    if op in TRANSFORMS:
        args, kwargs = to_numpy_arguments(args, kwargs)
    refuse_scipy_arguments(op, args, kwargs)
    for key in kwargs:
        if key not in _KEYWORDS[op] and key in STEPS:
            raise TypeError(f"{op} takes no {key!r}; for that step, use submit({op!r}, ...)")
    return OPERATIONS[op](*args, **kwargs)


def request_with_steps(op: str, args: tuple[Any, ...], kwargs: Map) -> Request[Any]:
    """Gives an operation its own arguments, and takes the other keywords as steps."""
    if op in TRANSFORMS:
        args, kwargs = to_numpy_arguments(args, kwargs)
    refuse_scipy_arguments(op, args, kwargs.keys() - STEPS)
    own = {key: value for key, value in kwargs.items() if key in _KEYWORDS[op]}
    steps = {key: value for key, value in kwargs.items() if key not in own}
    if "reference" in steps and "y" in _KEYWORDS[op]:
        if len(args) != 1 or "y" in own or own.get("axis", -1) != -1:
            raise TypeError(f"with reference, {op} takes one array, with its samples last")
        args = pair_channels(args[0], steps.pop("reference"))
    unknown = steps.keys() - STEPS
    if unknown:
        raise TypeError(f"{op} takes no {min(unknown)!r}; the steps are {', '.join(STEPS)}")

    request = OPERATIONS[op](*args, **own)
    if steps:
        add_steps(request, steps)
    return request
