"""Finds out whether two lazy arrays have the same data, though they are different objects."""

import os
from collections.abc import Hashable
from typing import Any

from .libraries import is_a
from .lock import LIBRARY_LOCK


def share_data(first: Any, second: Any) -> bool:
    return not _identities(first).isdisjoint(_identities(second))


def _identities(array: Any) -> set[Hashable]:
    if is_a(array, "h5py", "Dataset"):
        return {array.id}
    if is_a(array, "zarr", "Array"):
        folder = getattr(array.store, "root", None) or getattr(array.store, "path", None)
        if not folder:
            return {(id(array.store), array.path)}
        return {os.path.realpath(os.path.join(folder, array.path))}
    if is_a(array, "netCDF4", "Variable"):
        with LIBRARY_LOCK.alone():
            group = array.group()
            return {(os.path.realpath(group.filepath()), group.path, array.name)}
    return {id(array)}.union(*map(_identities, _wrapped_by(array)))


def _wrapped_by(array: Any) -> list[Any]:
    if is_a(array, "dask.array", "Array"):
        # `from_array` and `from_zarr` put their source in a layer of this name.
        layers = array.dask.layers
        names = [name for name in layers if str(name).startswith("original-")]
        return [source for name in names for source in layers[name].values()]
    if type(array).__module__.startswith("xarray."):
        # xarray reaches a Zarr array through a chain of wrappers.
        return [
            getattr(array, name) for name in ("_data", "array", "_array") if hasattr(array, name)
        ]
    return []
