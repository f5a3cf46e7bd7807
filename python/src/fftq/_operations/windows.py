"""Translates SciPy's windows to those of the wire format."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._errors import BadChoiceError, UnsupportedError
from .._wire import Array
from .arrays import as_samples

Window = str | tuple[Any, ...] | ArrayLike

# The workers' names, each with SciPy's other spellings.
_ALIASES = {
    "barthann": ("brthan", "bth"),
    "bartlett": ("bart", "brt"),
    "blackman": ("black", "blk"),
    "blackmanharris": ("blackharr", "bkh"),
    "bohman": ("bman", "bmn"),
    "boxcar": ("box", "ones", "rect", "rectangular"),
    "chebwin": ("cheb",),
    "cosine": ("halfcosine",),
    "dpss": (),
    "exponential": ("poisson",),
    "flattop": ("flat", "flt"),
    "gaussian": ("gauss", "gss"),
    "general_cosine": (),
    "general_gaussian": ("general_gauss", "ggs"),
    "general_hamming": (),
    "hamming": ("hamm", "ham"),
    "hann": ("han",),
    "kaiser": ("ksr",),
    "kaiser_bessel_derived": ("kbd",),
    "lanczos": ("sinc",),
    "nuttall": ("nutl", "nut"),
    "parzen": ("parz", "par"),
    "taylor": ("taylorwin",),
    "triang": ("triangle", "tri"),
    "tukey": ("tuk",),
}
_NAMES = {alias: name for name, aliases in _ALIASES.items() for alias in (name, *aliases)}
_MAX_BETA = 700


class _NoNumberError(BadChoiceError, TypeError):
    """A window's parameter is no number. For that, fftq 0.1.0 raises any of these classes."""


def window_values(window: Window) -> Array | None:
    """Returns a window that is given as an array, or None if it is given by its name."""
    if isinstance(window, str | tuple):
        return None
    try:
        values = np.asarray(as_samples(window))
    except (TypeError, ValueError):
        raise BadChoiceError(f"the window is {window!r:.40}; use a name or numbers") from None
    if values.ndim == 0:
        return None
    if values.ndim != 1 or values.size == 0:
        raise BadChoiceError(f"the window has the shape {values.shape}; use one axis of values")
    if values.dtype.kind == "c":
        raise UnsupportedError("the window is complex; workers take only real ones")
    return values.astype(np.float64)


def window_name(window: Window) -> str:
    """Returns a job's parameter `window`, such as "kaiser_symmetric,8.6".

    A number is the beta of a Kaiser window, as in SciPy. Workers check the other parameters.
    """
    parts: tuple[Any, ...] = ("kaiser", window)
    if isinstance(window, str):
        parts = (window,)
    elif isinstance(window, tuple):
        parts = window or (None,)
    given, *parameters = parts
    alias = str(given).replace(" ", "_").removesuffix("_periodic")
    suffix = "_symmetric" if alias.endswith("_symmetric") else ""
    name = _NAMES.get(alias.removesuffix(suffix))
    if name is None:
        raise BadChoiceError(f"the window is {given!r}; use an array, or {', '.join(_ALIASES)}")

    if name == "general_cosine" and len(parameters) == 1:  # its one parameter is a list
        parameters = list(np.ravel(parameters[0]))
    if name == "kaiser" and len(parameters) != 1:
        raise BadChoiceError(f"the window is {window!r}; kaiser takes one parameter, its beta")
    texts = [_parameter_text(name, parameter) for parameter in parameters]
    return ",".join([name + suffix, *texts])


def _parameter_text(name: str, parameter: Any) -> str:
    if parameter is None and name not in ("kaiser", "tukey"):
        return ""  # this stands for the default
    try:
        number = float(parameter)
    except (TypeError, ValueError):
        raise _NoNumberError(f"the window {name} takes numbers, and not {parameter!r}") from None
    if name == "tukey":  # SciPy clamps alpha to the range from 0 to 1
        number = min(max(number, 0.0), 1.0)
    if name == "kaiser":  # the sign of beta does not change the window
        number = abs(number)
        if not number <= _MAX_BETA:
            raise BadChoiceError(f"the window's beta is {number}; kaiser takes up to {_MAX_BETA}")
    return repr(number)
