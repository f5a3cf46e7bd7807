"""Makes the arrays of h5py, Zarr, netCDF4, xarray and Dask, and records how they are used."""

import contextlib
import itertools
import threading

import numpy as np
import pytest

dask_array = pytest.importorskip("dask.array")
h5py = pytest.importorskip("h5py")
netCDF4 = pytest.importorskip("netCDF4")
xarray = pytest.importorskip("xarray")
zarr = pytest.importorskip("zarr")


class Files(contextlib.ExitStack):
    """`chunks` may be None. Each method gives an array with these values."""

    def __init__(self, folder):
        super().__init__()
        self._paths = (folder / f"array{i}" for i in itertools.count())

    def h5py(self, values, chunks):
        file = self.enter_context(h5py.File(next(self._paths), "w"))
        return file.create_dataset("x", data=values, chunks=chunks, compression=chunks and "lzf")

    def zarr(self, values, chunks, **keys):
        return zarr.create_array(next(self._paths), data=values, chunks=chunks or "auto", **keys)

    def netcdf(self, values, chunks, *, is_unlimited=False, **keys):
        variable = self.empty_netcdf(values.shape, values.dtype, chunks, is_unlimited, **keys)
        variable[...] = values
        return variable

    def empty_netcdf(self, shape, dtype, chunks, is_unlimited, **keys):
        file = netCDF4.Dataset(next(self._paths), "w", auto_complex=True)
        self.callback(lambda: file.isopen() and file.close())
        names = [f"axis{i}" for i in range(len(shape))]
        for name, length in zip(names, shape, strict=True):
            file.createDimension(name, None if is_unlimited and name == "axis0" else length)
        endian = "big" if dtype.byteorder == ">" else "native"
        return file.createVariable("x", dtype, names, chunksizes=chunks, endian=endian, **keys)

    def xarray(self, values, chunks):
        return self.in_xarray(self.netcdf(values, chunks))

    def in_xarray(self, variable, **keys):
        path = variable.group().filepath()
        variable.group().close()
        dataset = xarray.open_dataset(path, engine="netcdf4", auto_complex=True, **keys)
        return self.enter_context(dataset)["x"]

    def dask(self, values, chunks):
        return dask_array.from_array(values, chunks=chunks or "auto")

    def dask_of_h5py(self, values, chunks):
        return dask_array.from_array(self.h5py(values, chunks), chunks=chunks or "auto")


class Uses:
    """Records the slices that are read from one array of h5py or Zarr, or written to it."""

    def __init__(self, monkeypatch, array, method):
        self.boxes = []
        self.threads = set()
        self.before = lambda: None  # is called before each use
        self._array = array
        original = getattr(type(array), method)

        def record(used, box, *values, **keys):
            if used is array:
                self.boxes.append(box)
                self.threads.add(threading.current_thread().name)
                self.before()
            return original(used, box, *values, **keys)

        monkeypatch.setattr(type(array), method, record)

    @property
    def largest(self):
        """The share of the array that the largest slice has."""
        dummy = np.broadcast_to(0, self._array.shape)
        return max(dummy[box].size for box in self.boxes) / dummy.size

    def per_chunk(self, chunks):
        """Returns how often chunks have been used, as a set."""
        counts = np.zeros(-(-np.array(self._array.shape) // chunks), int)
        for box in self.boxes:
            pairs = zip(box, chunks, strict=True)
            counts[tuple(slice(p.start // n, -(-p.stop // n)) for p, n in pairs)] += 1
        return set(counts.flat)
