"""One interface to the arrays of all libraries."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Any, Literal

import numpy as np

from .._wire import Array, DType
from .lock import LIBRARY_LOCK

Box = tuple[slice, ...]  # a start and a stop along every axis
Chunks = tuple[int | tuple[int, ...], ...]  # along each axis, the size of all chunks or of each

# The attributes in which the CF conventions name the values that stand for a missing sample.
FILL_ATTRIBUTES = ("_FillValue", "missing_value")

# An array with no chunks is read in runs of at least this size, since each costs a system call.
_RUN_BYTES = 16 << 10


def shape_of(box: Box) -> tuple[int, ...]:
    return tuple(part.stop - part.start for part in box)


def fill_values_in(attributes: Mapping[str, Any]) -> list[Any]:
    given = [np.ravel(attributes[name]) for name in FILL_ATTRIBUTES if name in attributes]
    numbers = [value for values in given if values.dtype.kind in "iuf" for value in values]
    return [value for value in numbers if not np.isnan(value)]


class Store:
    """An array that takes NumPy's slices. Each library's subclass adds what is known of it."""

    is_computed = False  # if so, even a few samples may take long

    def __init__(self, array: Any) -> None:
        self.array = array
        self.shape: tuple[int, ...] = tuple(array.shape)
        self.dtype: DType = np.dtype(array.dtype)
        self.chunks: Chunks | None = None
        self.fill_values: list[Any] = []
        self.declares_missing = False  # whether the library masks values that attributes name

    def lock(self) -> AbstractContextManager[None]:
        """Callers hold it during `read`, `check_output` and `write`."""
        return LIBRARY_LOCK.shared()

    def chunks_or_runs(self) -> Chunks:
        if self.chunks:
            return self.chunks
        sizes: list[int] = []
        elements = _RUN_BYTES // self.dtype.itemsize
        for length in reversed(self.shape):
            sizes.insert(0, max(1, min(length, elements)))
            elements //= max(1, length)
        return tuple(sizes)

    def read(self, box: Box) -> Array:
        """Missing samples are masked."""
        values: Array = np.asanyarray(self._read(box))
        if values.shape != shape_of(box):
            raise ValueError(f"the input has changed its shape, which was {self.shape}")
        self._check_type(values)
        if self.fill_values:
            fill_values = np.array(self.fill_values)
            if values.dtype.kind == "f":  # an attribute may have more digits than the samples
                fill_values = fill_values.astype(values.dtype)
            values = np.ma.array(values, mask=np.isin(np.ma.getdata(values), fill_values))
        return values

    def check_output(self, shape: tuple[int, ...]) -> None:
        """Raises an error unless an output of this shape can be written."""
        if self.shape != shape:
            raise ValueError(f"out has the shape {self.shape}; the output has {shape}")
        if self._is_read_only():
            raise ValueError("out is read-only; open its file for writing")

    def write(self, box: Box, values: Array) -> None:
        self.array[box] = values

    def finish(self) -> None:
        """Follows the last write."""

    def _check_type(self, values: Array) -> None:
        """Refuses values that a conversion to `dtype` would do more than round."""
        rule: Literal["same_kind", "safe"] = "same_kind" if self.dtype.kind in "fc" else "safe"
        if not np.can_cast(values.dtype, self.dtype, rule):
            raise TypeError(f"the input's dtype is {self.dtype}, but it has given {values.dtype}")

    def _read(self, box: Box) -> Any:
        return self.array[box]

    def _is_read_only(self) -> bool:
        return False
