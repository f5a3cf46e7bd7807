"""Transposes, slices, pads and broadcasts a lazy array, without reading it."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._wire import Array, DType
from .store import Box, Store, shape_of


@dataclass(frozen=True)
class ViewAxis:
    store_axis: int | None  # None if the axis is new, or broadcast
    length: int
    stored: int  # the elements that come from the store. Zeros follow them, or else repeats.
    # Of every `hop` elements of the store, the view has the first `frame`.
    frame: int = 1
    hop: int = 1

    def from_store(self, position: Any) -> Any:
        """Counts the view's elements that lie before a position in the store."""
        return position // self.hop * self.frame + np.minimum(position % self.hop, self.frame)

    def to_store(self, position: Any) -> Any:
        return position // self.frame * self.hop + position % self.frame


_NEW_AXIS = ViewAxis(None, 1, 1)


@dataclass(frozen=True, eq=False)
class LazyView:
    """Has as much of ndarray's interface as the operations use."""

    store: Store
    origin: tuple[int, ...]  # where its first element is in the store
    axes: tuple[ViewAxis, ...]

    @classmethod
    def of(cls, store: Store) -> "LazyView":
        axes = tuple(ViewAxis(axis, length, length) for axis, length in enumerate(store.shape))
        return cls(store, (0,) * len(axes), axes)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(axis.length for axis in self.axes)

    @property
    def stored_shape(self) -> tuple[int, ...]:
        """The shape without padding and repeats."""
        return tuple(axis.stored for axis in self.axes)

    @property
    def dtype(self) -> DType:
        return self.store.dtype

    @property
    def ndim(self) -> int:
        return len(self.axes)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self.size * self.itemsize

    def transpose(self, order: tuple[int, ...]) -> "LazyView":
        return replace(self, axes=tuple(self.axes[i] for i in order))

    def __getitem__(self, index: Any) -> "LazyView":
        """Takes NumPy's basic indexes, with no step. It must precede padding and broadcasting."""
        items = list(index) if isinstance(index, tuple) else [index]
        if ... not in items:
            items.append(...)
        place = items.index(...)
        named = len(items) - 1 - items.count(None)
        items[place : place + 1] = [slice(None)] * (self.ndim - named)

        origin = list(self.origin)
        old_axes = iter(self.axes)
        axes = []
        for item in items:
            if item is None:
                axes.append(_NEW_AXIS)
                continue
            axis = next(old_axes)
            kept = range(axis.length)[item]
            if isinstance(kept, range):
                axes.append(ViewAxis(axis.store_axis, len(kept), len(kept)))
            if axis.store_axis is not None:
                origin[axis.store_axis] += kept.start if isinstance(kept, range) else kept
        return LazyView(self.store, tuple(origin), tuple(axes))

    def broadcast_to(self, shape: tuple[int, ...]) -> "LazyView":
        old_axes = (_NEW_AXIS,) * (len(shape) - self.ndim) + self.axes
        pairs = zip(old_axes, shape, strict=True)
        axes = [axis if axis.length == n else ViewAxis(None, n, 1) for axis, n in pairs]
        return replace(self, axes=tuple(axes))

    def squeeze(self, axis: tuple[int, ...]) -> "LazyView":
        return replace(self, axes=tuple(kept for i, kept in enumerate(self.axes) if i not in axis))

    def pad_to(self, length: int) -> "LazyView":
        """Adds zeros along the last axis."""
        return replace(self, axes=(*self.axes[:-1], replace(self.axes[-1], length=length)))

    def close_gaps(self, frame: int, hop: int, length: int) -> "LazyView":
        """Keeps the first `frame` of every `hop` samples along the last axis, `length` in all."""
        axis = replace(self.axes[-1], length=length, frame=frame, hop=hop)
        axis = replace(axis, stored=min(length, int(axis.from_store(axis.stored))))
        return replace(self, axes=(*self.axes[:-1], axis))

    def read(self, box: Box, dtype: DType) -> Array:
        """Reads a box within `stored_shape`. Missing samples become NaN."""
        store_box = self._in_store(box)
        with self.store.lock():
            values = self.store.read(store_box)
        values = values.transpose(self._store_order())
        last = self.axes[-1]
        values = values.reshape(*shape_of(box)[:-1], -1)
        if last.hop > last.frame:
            positions = last.to_store(np.arange(box[-1].start, box[-1].stop))
            values = values[..., positions - positions[0]]
        if not np.ma.is_masked(values):
            return np.asarray(values)
        if dtype.kind not in "fc":
            where = ", ".join(f"{part.start}:{part.stop}" for part in store_box)
            raise ValueError(
                f"the input has a missing sample (a fill value) in [{where}], and integers have no"
                " NaN to stand for it; convert the input to floats. If it is a true sample of a"
                " netCDF variable, call the variable's set_auto_mask(False)"
            )
        filled: Array = np.ma.filled(values.astype(dtype), np.nan)
        return filled

    def write(self, box: Box, values: Array) -> None:
        values = np.ascontiguousarray(values.transpose(np.argsort(self._store_order())))
        with self.store.lock():
            self.store.write(self._in_store(box), values)

    def read_all(self, dtype: DType) -> Array:
        """The view must have no padding or repeats."""
        box = tuple(slice(0, length) for length in self.shape)
        return np.asarray(self.read(box, dtype), dtype)

    def __array__(self, dtype: DType | None = None, copy: bool | None = None) -> Array:
        """This is for kernels and the like."""
        return np.asarray(self.read_all(self.dtype), dtype)

    def _in_store(self, box: Box) -> Box:
        store_box = [slice(start, start + 1) for start in self.origin]
        for axis, part in zip(self.axes, box, strict=True):
            if axis.store_axis is not None:
                origin = self.origin[axis.store_axis]
                start = origin + axis.to_store(part.start)
                store_box[axis.store_axis] = slice(start, origin + axis.to_store(part.stop - 1) + 1)
        return tuple(store_box)

    def _store_order(self) -> list[int]:
        """Returns the store's axes in the view's order, after those that the view has dropped."""
        kept = [axis.store_axis for axis in self.axes if axis.store_axis is not None]
        return [axis for axis in range(len(self.origin)) if axis not in kept] + kept


Samples = Array | LazyView
