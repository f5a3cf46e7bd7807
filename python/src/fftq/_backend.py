"""Translates the calls that scipy.fft makes on a backend."""

from typing import Any

import numpy as np

from ._errors import UnsupportedError
from ._operations import TRANSFORMS
from ._request import Request
from ._wire import Map


def translate(name: str, args: tuple[Any, ...], kwargs: Map, min_bytes: int) -> Request[Any] | None:
    """Returns None to leave a call to SciPy: one that is small, wrong, or not for workers."""
    if name not in TRANSFORMS:
        return None
    lengths, axes = ("s", "axes") if name.endswith(("2", "n")) else ("n", "axis")
    positional_names = ("x", lengths, axes, "norm", "overwrite_x", "workers")
    given = dict(zip(positional_names, args, strict=False)) | kwargs
    x = given.pop("x", None)
    plan = given.pop("plan", None)
    given.pop("overwrite_x", None)
    given.pop("workers", None)

    # For another library's array, SciPy must return an array of that library.
    if plan is not None or not isinstance(x, np.ndarray | list | tuple):
        return None
    try:
        x = np.asarray(x)
        if x.nbytes < min_bytes:
            return None
        if x.dtype == np.float16:
            x = x.astype(np.float32)
        return TRANSFORMS[name](x, **given).allocate()
    except (UnsupportedError, TypeError, ValueError):
        return None
