"""The operations, with NumPy's and SciPy's signatures. Each turns its arguments into a Request.

To add one, write its wrapper, list it here, and give both clients a method for it.
"""

from collections.abc import Callable
from typing import Any

from .._request import Request
from . import convolutions, spectra, transforms

Operation = Callable[..., Request[Any]]

TRANSFORMS: dict[str, Operation] = {
    op + suffix: getattr(transforms, op + suffix)
    for suffix in ("", "2", "n")
    for op in ("fft", "ifft", "rfft", "irfft")
}

OPERATIONS: dict[str, Operation] = {
    **TRANSFORMS,
    "welch": spectra.welch,
    "csd": spectra.csd,
    "spectrogram": spectra.spectrogram,
    "convolve": convolutions.convolve,
    "correlate": convolutions.correlate,
}
