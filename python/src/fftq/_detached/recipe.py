"""A call's arguments without their samples, from which another process makes its request again.

A recipe is JSON, so reading one runs nobody's code. It is stored, so later releases must read it.
"""

import inspect
import json
from collections.abc import Iterable
from typing import Any

import numpy as np

from .._operations import OPERATIONS, request_with_steps
from .._operations.arrays import as_samples
from .._request import Request
from .._wire import Array, DType, Map

_SAMPLES = ("a", "x", "y", "in1", "in2", "spectra", "matrix", "filters")
_SAMPLES_OR_SETTINGS = ("window", "reference")


def stand_in(shape: Iterable[int], dtype: DType | str) -> Array:
    """Returns an array that takes no memory."""
    return np.broadcast_to(np.ones((), dtype), tuple(shape))


def write_recipe(op: str, args: tuple[Any, ...], kwargs: Map) -> str:
    numbers: dict[int, int] = {}  # by identity, since csd of one object twice is welch

    def describe(name: str, value: Any) -> Any:
        if value is None or not _has_samples(name, value):
            return value
        array = as_samples(value)
        number = numbers.setdefault(id(value), len(numbers))
        return {"array": number, "dtype": array.dtype.name, "shape": array.shape}

    names = inspect.signature(OPERATIONS[op]).parameters
    recipe = {
        "op": op,
        "args": list(map(describe, names, args)),
        "kwargs": {name: describe(name, value) for name, value in kwargs.items()},
    }
    return json.dumps(recipe, default=_as_plain, separators=(",", ":"))


def follow_recipe(text: str, filters: Array | None) -> Request[Any]:
    """`filters` has the values of that step, if the client needs them."""
    recipe = json.loads(text)
    arrays: dict[int, Array] = {}

    def restore(value: Any) -> Any:
        if isinstance(value, dict):
            return arrays.setdefault(value["array"], stand_in(value["shape"], value["dtype"]))
        return tuple(map(restore, value)) if isinstance(value, list) else value

    kwargs = {name: restore(value) for name, value in recipe["kwargs"].items()}
    if filters is not None:
        kwargs["filters"] = filters
    return request_with_steps(recipe["op"], restore(recipe["args"]), kwargs)


def _has_samples(name: str, value: Any) -> bool:
    if name in _SAMPLES_OR_SETTINGS:
        is_named_window = name == "window" and isinstance(value, tuple)
        return not is_named_window and np.ndim(value) > 0
    return name in _SAMPLES


def _as_plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return list(value) if isinstance(value, Iterable) else float(value)
