"""Recognises the arrays of h5py, netCDF4, Zarr, xarray and Dask."""

import contextlib
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from .dask_store import DaskStore
from .lock import LIBRARY_LOCK, undisturbed
from .store import FILL_ATTRIBUTES, Box, Store, fill_values_in

# What netCDF gives for a float that was never written. xarray takes it for a sample.
_NETCDF_DEFAULT_FILL = 9.969209968386869e36
# An object with one of these is in memory, or is not sliced as NumPy's arrays are.
_NOT_LAZY = ("__array_interface__", "__dlpack__", "iloc", "nnz")


def open_input(array: Any) -> Store | None:
    """Returns None unless the array is lazy."""
    if is_a(array, "xarray", "DataArray"):
        array = array.variable
    if not is_a(array, "xarray", "Variable"):
        return _open(array)
    fill_values = fill_values_in(array.attrs)  # they are still there if nothing was decoded
    encoding = array.encoding
    can_hold_default_fill = array.dtype.kind == "f" and array.dtype.itemsize > 2
    if can_hold_default_fill and "source" in encoding and "_FillValue" not in encoding:
        fill_values.append(_NETCDF_DEFAULT_FILL)
    if array.chunks is not None:
        store = _open(array.data)
    elif fill_values or not getattr(array, "_in_memory", False):
        store = _XarrayStore(array)
    else:
        return None
    if store:
        store.fill_values = fill_values
    return store


def open_output(array: Any) -> Store | None:
    """Returns None unless the array is lazy."""
    if is_a(array, "xarray", "DataArray") or is_a(array, "xarray", "Variable"):
        raise TypeError(
            "out is xarray's, which would not write to its file;"
            " use the netCDF4 variable or the Zarr array, or else its .data"
        )
    return _open(array) if hasattr(array, "__setitem__") else None


def is_a(array: Any, module: str, name: str) -> bool:
    kind = getattr(sys.modules.get(module), name, None)
    return kind is not None and isinstance(array, kind)


def _open(array: Any) -> Store | None:
    if is_a(array, "dask.array", "Array"):
        return DaskStore(array)
    if is_a(array, "zarr", "Array"):
        return _ZarrStore(array)
    if is_a(array, "h5py", "Dataset"):
        if not array.id.valid:
            raise ValueError("the HDF5 dataset's file is closed")
        with LIBRARY_LOCK.shared():
            return _HDF5Store(array)
    if is_a(array, "netCDF4", "Variable"):
        if not array.group().isopen():
            raise ValueError("the netCDF variable's file is closed")
        with LIBRARY_LOCK.alone():
            return _NetCDFStore(array)
    # A list must not wait for the lock, which is taken while a Dask task may be passing that list.
    if isinstance(array, Sequence) or not hasattr(array, "__getitem__"):
        return None
    if any(hasattr(array, name) for name in _NOT_LAZY):
        return None
    with LIBRARY_LOCK.alone():
        is_array = hasattr(array, "shape") and isinstance(getattr(array, "dtype", None), np.dtype)
        return _OtherStore(array) if is_array else None


class _ChunkedStore(Store):
    """An array with h5py's attributes `chunks` and `attrs`, if it has such things."""

    def __init__(self, array: Any) -> None:
        super().__init__(array)
        chunks = getattr(array, "chunks", None)
        self.chunks = chunks if isinstance(chunks, tuple) else None
        self.fill_values = fill_values_in(getattr(array, "attrs", {}))


class _OtherStore(_ChunkedStore):
    """An array of some other library, such as a variable of h5netcdf or of an MFDataset."""

    def __init__(self, array: Any) -> None:
        super().__init__(array)
        # It may scale or mask what it stores. Only a sample shows that.
        if self.shape and 0 not in self.shape:
            first = np.asanyarray(array[(slice(0, 1),) * len(self.shape)])
            self.dtype = first.dtype
            self.declares_missing = isinstance(first, np.ma.MaskedArray)

    def lock(self) -> AbstractContextManager[None]:
        return LIBRARY_LOCK.alone()


class _HDF5Store(_ChunkedStore):
    def _is_read_only(self) -> bool:
        return bool(self.array.file.mode == "r")


class _ZarrStore(_ChunkedStore):
    def lock(self) -> AbstractContextManager[None]:
        return contextlib.nullcontext()

    def check_output(self, shape: tuple[int, ...]) -> None:
        super().check_output(shape)
        # Writing one chunk of a shard rewrites the shard.
        self.chunks = getattr(self.array, "shards", None) or self.chunks

    def _is_read_only(self) -> bool:
        return bool(self.array.read_only)


class _NetCDFStore(Store):
    def __init__(self, array: Any) -> None:
        super().__init__(array)
        # A variable with a scale factor gives another type than it stores.
        if self.shape and self.dtype.kind in "iuf":
            self.dtype = array[(slice(0, 0),) * len(self.shape)].dtype
        chunks = array.chunking()
        self.chunks = tuple(chunks) if isinstance(chunks, list) else None
        names = {*FILL_ATTRIBUTES, "valid_min", "valid_max", "valid_range"}
        self.declares_missing = not names.isdisjoint(array.ncattrs())

    def lock(self) -> AbstractContextManager[None]:
        return LIBRARY_LOCK.alone()

    def check_output(self, shape: tuple[int, ...]) -> None:
        dimensions = self.array.get_dims()
        if len(shape) == len(dimensions):  # an unlimited dimension grows as it is written
            self.shape = tuple(
                max(length, len(dimension)) if dimension.isunlimited() else len(dimension)
                for length, dimension in zip(shape, dimensions, strict=True)
            )
        if self.array.dtype.kind in "iu" and self.dtype.kind == "f":
            raise TypeError("out packs its values into integers, which may overflow; use floats")
        super().check_output(shape)

    def _read(self, box: Box) -> Any:
        masks = self.array.mask
        self.array.set_auto_mask(masks or self.declares_missing)
        try:
            return self.array[box]
        finally:
            self.array.set_auto_mask(masks)

    def _is_read_only(self) -> bool:
        """netCDF4 does not tell how a file was opened, so this writes one value back."""
        if 0 in self.shape:
            return False
        first = (slice(0, 1),) * len(self.shape)
        value = self.array[first] if self.array.size else np.zeros((1,) * len(first), self.dtype)
        try:
            self.array[first] = np.ma.getdata(value)
        except (RuntimeError, OSError):
            return True
        return False


class _XarrayStore(Store):
    def __init__(self, array: Any) -> None:
        super().__init__(array)
        sizes = array.encoding.get("preferred_chunks") or {}
        if all(isinstance(sizes.get(name), int) for name in array.dims):
            self.chunks = tuple(sizes[name] for name in array.dims)

    def _read(self, box: Box) -> Any:
        with undisturbed():  # it may call netCDF, and takes a lock that a child does not renew
            return self.array[box].values
