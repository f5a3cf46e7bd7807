"""Checks the arrays and numbers that a caller passes, and chooses their types."""

import math
import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import ArrayLike

from .._errors import UnsupportedError
from .._lazy import LazyView, Samples, open_input
from .._out import Out
from .._request import Input
from .._wire import Array, DType, type_name

_NOT_ON_THE_WIRE = {"bool": "uint8", "float16": "float32"}


def as_samples(values: ArrayLike) -> Samples:
    """Reads nothing of a lazy array."""
    array = values if type(values) is np.ndarray else _from_other_type(values)
    if array.dtype.kind not in "biufc":
        raise TypeError(f"the input is of {array.dtype}; use numbers")
    if array.dtype.char in "gG" and np.finfo(array.dtype).bits > 64:
        raise UnsupportedError(f"workers do not compute in {array.dtype}; convert it to double")
    return array


def _from_other_type(values: ArrayLike) -> Samples:
    if isinstance(values, LazyView):
        return values
    if isinstance(values, str | os.PathLike):
        raise TypeError("the input is a text or a path; load the file, and pass its array")
    if isinstance(values, Mapping):
        raise TypeError("the input holds arrays by name; pick one, as in file[name]")
    if isinstance(values, np.ndarray) and np.ma.is_masked(values):
        # A masked value is a missing sample.
        filled: Array = np.ma.filled(values.astype(float_type(values.dtype)), np.nan)
        return filled
    store = None if isinstance(values, np.ndarray) else open_input(values)
    if not store or not store.shape:
        return np.asarray(values)
    return np.empty(store.shape, store.dtype) if 0 in store.shape else LazyView.of(store)


@lru_cache
def wire_type(dtype: DType) -> DType:
    """Returns the type in which samples travel. Integers stay integers, which saves bytes."""
    name = type_name(dtype)
    return np.dtype(_NOT_ON_THE_WIRE.get(name, name))


def real_type(dtype: DType) -> DType:
    return np.finfo(dtype).dtype


def float_type(dtype: DType) -> DType:
    """Returns the type that SciPy computes in. That of integers is double precision."""
    return np.result_type(dtype, np.float32 if dtype.kind in "fc" else np.float64)


def as_factor(values: Samples, out_type: DType) -> Array:
    """Returns a copy of a kernel or a matrix, in the output's precision."""
    return np.array(values, out_type if values.dtype.kind == "c" else real_type(out_type))


def finite_number(name: str, value: Any) -> float:
    try:
        is_finite = math.isfinite(value)
    except TypeError:
        raise TypeError(f"{name} is {value!r}; use a real number") from None
    if not is_finite:
        raise ValueError(f"{name} is {value!r}; use a finite number")
    return float(value)


def positive_number(name: str, value: object) -> float:
    number = finite_number(name, value)
    if number <= 0:
        raise ValueError(f"{name} is {value}; it must be positive")
    return number


def positive_integer(name: str, value: object) -> int:
    number = finite_number(name, value)
    if not (1 <= number < 2**60 and number.is_integer()):
        raise ValueError(f"{name} is {value}; use a whole number that is 1 or more")
    return int(number)


def copy_if_overlapping(source: Samples, out: Out | None) -> Samples:
    """Returns a source that writing to `out` will not change."""
    if not isinstance(source, np.ndarray) or not isinstance(out, np.ndarray):
        return source
    return source.copy() if np.may_share_memory(source, out) else source


def pad_to(signals: Samples, length: int) -> Samples:
    """Adds zeros along the last axis. It copies shorter signals that are in memory."""
    if signals.shape[-1] == length:
        return signals
    if isinstance(signals, LazyView):
        return signals.pad_to(length)
    padded = np.zeros((*signals.shape[:-1], length), signals.dtype)
    padded[..., : signals.shape[-1]] = signals
    return padded


def order_along(axis: int, ndim: int) -> tuple[int, ...]:
    """Returns the axes in the order that `axis_last` gives them. `axis` must not be negative."""
    return (*range(axis), *range(axis + 1, ndim), axis)


def axis_last(array: Samples, axis: int) -> Samples:
    order = order_along(normalize_axis_index(axis, array.ndim), array.ndim)
    return array.transpose(order)  # moveaxis takes several times as long


def check_samples(source: Input, check: Callable[[Array], None]) -> Input:
    """Checks samples that are in memory at once, and lazy ones as they are read."""
    if isinstance(source.values, LazyView):
        return replace(source, check=check)
    check(source.values)
    return source


def reals_in(dtype: DType) -> int:
    """Returns the real numbers in one element."""
    return 2 if dtype.kind == "c" else 1
