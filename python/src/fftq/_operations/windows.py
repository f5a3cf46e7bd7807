"""Translates SciPy's windows to those of the wire format."""

from typing import Any

from .._errors import UnsupportedError

Window = str | tuple[Any, ...]

_ALIASES = {
    "boxcar": ("box", "ones", "rect", "rectangular"),
    "hann": ("han",),
    "hamming": ("hamm", "ham"),
    "blackman": ("black", "blk"),
    "blackmanharris": ("blackharr", "bkh"),
    "flattop": ("flat", "flt"),
    "kaiser": ("ksr",),
    "tukey": ("tuk",),
}
_NAMES = {alias: name for name, aliases in _ALIASES.items() for alias in (name, *aliases)}
_PARAMETER_COUNTS = {"kaiser": (1,), "tukey": (0, 1)}
_MAX_BETA = 700


def window_param(window: Window) -> str:
    """Returns a job's parameter `window`, such as "kaiser_symmetric,8.6"."""
    given, *parameters = window if isinstance(window, tuple) and window else (window,)
    alias = given.removesuffix("_periodic") if isinstance(given, str) else ""
    suffix = "_symmetric" if alias.endswith("_symmetric") else ""
    name = _NAMES.get(alias.removesuffix(suffix))
    if name is None:
        found = repr(given) if isinstance(given, str) else "not a name"
        raise UnsupportedError(f"the window is {found}; workers have {', '.join(_ALIASES)}")
    if len(parameters) not in _PARAMETER_COUNTS.get(name, (0,)):
        raise ValueError(f"the window {name} does not take {len(parameters)} parameters")

    numbers = [float(parameter) for parameter in parameters]
    if name == "tukey":  # SciPy clamps alpha to the range from 0 to 1
        numbers = [min(max(alpha, 0.0), 1.0) for alpha in numbers]
    if name == "kaiser":
        beta = abs(numbers[0])  # its sign does not change the window
        if not beta <= _MAX_BETA:
            raise ValueError(f"the window's beta is {parameters[0]}; use at most {_MAX_BETA}")
        numbers = [beta]
    return ",".join([name + suffix, *map(repr, numbers)])
