"""Checks the arrays that a caller passes, and chooses their types."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from .._errors import UnsupportedError
from .._wire import Array, DType, type_name

_NOT_ON_THE_WIRE = {"bool": "uint8", "float16": "float32"}


def as_samples(values: ArrayLike) -> Array:
    array = np.asarray(values)
    if array.dtype.kind not in "biufc":
        raise TypeError(f"the input is of {array.dtype}; use numbers")
    if array.dtype.char in "gG" and np.finfo(array.dtype).bits > 64:
        raise UnsupportedError(f"workers do not compute in {array.dtype}; convert it to double")
    return array


@lru_cache
def wire_type(dtype: DType) -> DType:
    """Returns the type in which samples travel. Integers stay integers, which saves bytes."""
    name = type_name(dtype)
    return np.dtype(_NOT_ON_THE_WIRE.get(name, name))


def real_type(dtype: DType) -> DType:
    return np.finfo(dtype).dtype


def output_array(out: Array | None, shape: tuple[int, ...], dtype: DType) -> Array:
    """Returns the caller's `out` after checking it, or else a new array."""
    if out is None:
        return np.empty(shape, dtype)
    if not isinstance(out, np.ndarray) or not np.can_cast(dtype, out.dtype, "same_kind"):
        raise TypeError(f"out must be an array that can hold {dtype}")
    if out.shape != shape:
        raise ValueError(f"out has the shape {out.shape}; the output has {shape}")
    if not out.flags.writeable:
        raise ValueError("out is read-only")
    return out


def copy_if_overlapping(source: Array, target: Array) -> Array:
    """Returns a source that writing to the target will not change."""
    return source.copy() if np.may_share_memory(source, target) else source


def axis_last(array: Array, axis: int) -> Array:
    """Returns a plain ndarray's view, so that a subclass such as a matrix is indexed as usual."""
    return np.moveaxis(np.asarray(array), axis, -1)
