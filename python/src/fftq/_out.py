"""Checks the caller's `out`, before any work."""

from typing import Any, Protocol

import numpy as np

from ._lazy import LazyView, Samples, open_output, share_data
from ._wire import Array, DType


class Out(Protocol):
    """An array of NumPy, h5py, Zarr, netCDF4 or Dask."""

    @property
    def shape(self) -> tuple[Any, ...]: ...

    def __setitem__(self, index: Any, values: Any, /) -> None: ...


def output_array(out: Array | None, shape: tuple[int, ...], dtype: DType) -> Array:
    """Returns the caller's `out` after checking it, or else a new array."""
    if out is None:
        return np.empty(shape, dtype)
    _check_type(out.dtype, dtype)
    if out.shape != shape:
        raise ValueError(f"out has the shape {out.shape}; the output has {shape}")
    if not out.flags.writeable:
        raise ValueError("out is read-only")
    return out


def lazy_output(out: Out, shape: tuple[int, ...], dtype: DType, inputs: list[Samples]) -> LazyView:
    store = open_output(out)
    if not store:
        raise TypeError(f"out must be an array that can hold {dtype}, not a {type(out).__name__}")
    _check_type(store.dtype, dtype)
    for source in inputs:
        if isinstance(source, LazyView) and share_data(source.store.array, out):
            raise ValueError("out is the input, which a failure would destroy; use another array")
    with store.lock():
        store.check_output(shape)
    return LazyView.of(store)


def _check_type(found: DType, needed: DType) -> None:
    if not np.can_cast(needed, found, "same_kind"):
        raise TypeError(f"out must be an array that can hold {needed}, and it is of {found}")
