"""Computes a Dask array a few chunks at a time, or makes one stand for an output on disk."""

import bisect
import contextlib
import importlib
import itertools
import math
import os
import shutil
import sys
import tempfile
import uuid
import weakref
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from .. import _fork
from .._wire import Array, DType, bytes_of
from .store import Box, Store, shape_of

_KEPT_BYTES = 64 << 20  # of the values of tasks that later chunks need
_MIN_KEPT_VALUES = 4  # however large they are


class DaskStore(Store):
    is_computed = True

    def __init__(self, array: Any) -> None:
        if any(math.isnan(length) for length in array.shape):
            raise ValueError("the Dask array's shape is unknown; call its compute_chunk_sizes()")
        super().__init__(array)
        # Dask would import this during the first read, which may then outlast a fork's wait.
        # The child would hang on the import's lock.
        with _fork.delayed(), contextlib.suppress(ImportError):
            importlib.import_module("distributed")
        self.chunks = array.chunks
        self.declares_missing = isinstance(array._meta, np.ma.MaskedArray)
        self._edges = [[0, *itertools.accumulate(sizes)] for sizes in array.chunks]
        self._graph: _Graph | None = None
        self._files: _ChunkFiles | None = None

    def write(self, box: Box, values: Array) -> None:
        """The box must be of whole chunks."""
        self._files = self._files or _ChunkFiles(self.dtype)
        for _, _, in_box in self._chunks_in(box):
            corner = [whole.start + part.start for whole, part in zip(box, in_box, strict=True)]
            self._files.save(corner, values[in_box])

    def finish(self) -> None:
        """Replaces the array's graph, as Dask's own functions do with their `out`."""
        dask_array = sys.modules["dask.array"]
        assert self._files
        output = dask_array.map_blocks(
            self._files.load,
            name=f"fftq-{uuid.uuid4().hex}",
            chunks=tuple(tuple(filter(None, sizes)) for sizes in self.array.chunks),
            dtype=self.dtype,
            meta=np.empty((0,) * len(self.shape), self.dtype),
        )
        dask_array.core.handle_out(self.array, output)

    def _read(self, box: Box) -> Array:
        places = list(self._chunks_in(box))
        with _fork.delayed():  # Dask takes locks and imports modules, and so may its tasks
            self._graph = self._graph or _Graph(self.array)
            chunks = self._graph.compute([index for index, _, _ in places])
        for chunk, (index, _, _) in zip(chunks, places, strict=True):
            self._check_chunk(chunk, index)
        if len(chunks) == 1:
            _, in_chunk, _ = places[0]
            part: Array = chunks[0][in_chunk]
            return part
        is_masked = any(np.ma.is_masked(chunk) for chunk in chunks)
        values: Array = (np.ma if is_masked else np).empty(shape_of(box), self.dtype)
        for chunk, (_, in_chunk, in_box) in zip(chunks, places, strict=True):
            values[in_box] = chunk[in_chunk]
        return values

    def _check_chunk(self, chunk: Array, index: tuple[int, ...]) -> None:
        """Dask believes what `map_blocks` was told, or has guessed, and never checks it."""
        shape = tuple(sizes[i] for sizes, i in zip(self.array.chunks, index, strict=True))
        if chunk.shape != shape:
            raise ValueError(
                f"the Dask array's chunk {index} has the shape {chunk.shape}, and its chunks say"
                f" {shape}; give map_blocks the right chunks"
            )
        self._check_type(chunk)

    def _chunks_in(self, box: Box) -> Iterator[tuple[tuple[int, ...], Box, Box]]:
        """Yields each chunk's index, and where their overlap lies in the chunk and in the box."""
        axes = []
        for edges, part in zip(self._edges, box, strict=True):
            overlaps = []
            for i in range(
                bisect.bisect(edges, part.start) - 1, bisect.bisect_left(edges, part.stop)
            ):
                start = max(edges[i], part.start)
                stop = min(edges[i + 1], part.stop)
                in_chunk = slice(start - edges[i], stop - edges[i])
                if start < stop:  # a chunk may be empty
                    overlaps.append((i, in_chunk, slice(start - part.start, stop - part.start)))
            axes.append(overlaps)
        for place in itertools.product(*axes):
            index, in_chunks, in_boxes = zip(*place, strict=True)
            yield index, in_chunks, in_boxes


class _Graph:
    """Runs an array's graph in parts, with the caller's scheduler.

    Calling `compute` on each slice would repeat every task that slices share, such as the mean in
    `x - x.mean()`. So this keeps the values that tasks yet to run depend on.
    """

    def __init__(self, array: Any) -> None:
        dask = sys.modules["dask"]
        self._name = array.name
        self._schedule = dask.base.get_scheduler(collections=[array])
        self._tasks = dict(array.__dask_optimize__(array.__dask_graph__(), array.__dask_keys__()))
        # For each task: those that it needs, and those that need it and have not run.
        self._needs, self._waiting = dask.core.get_deps(self._tasks)
        self._kept: dict[Hashable, Any] = {}
        chunk_bytes = max(1, math.prod(array.chunksize) * array.dtype.itemsize)
        self._most_new_values = max(_MIN_KEPT_VALUES, _KEPT_BYTES // chunk_bytes)

    def compute(self, indexes: list[tuple[int, ...]]) -> list[Any]:
        keys = [(self._name, *index) for index in indexes]
        tasks = self._tasks_for(keys)
        for key in tasks:
            for needed in self._needs[key]:
                self._waiting[needed].discard(key)
        shared = [key for key in tasks if self._waiting[key] and key not in self._kept]
        shared = sorted(shared, key=self._demand, reverse=True)[: self._most_new_values]
        values = self._schedule(tasks, [*keys, *shared])
        self._keep(dict(zip(shared, values[len(keys) :], strict=True)))
        return list(values[: len(keys)])

    def _tasks_for(self, keys: list[Any]) -> dict[Hashable, Any]:
        tasks = {}
        due = list(keys)
        while due:
            key = due.pop()
            if key in self._kept:
                tasks[key] = self._kept[key]
            elif key not in tasks and key in self._tasks:
                tasks[key] = self._tasks[key]
                due.extend(self._needs[key])
        return tasks

    def _keep(self, new: dict[Hashable, Any]) -> None:
        """Keeps the values that most tasks wait for. Of those that tie, it keeps the newest."""
        values = new | self._kept
        self._kept = {}
        kept_bytes = 0
        for key in sorted(filter(self._demand, values), key=self._demand, reverse=True):
            value = values[key]
            if not isinstance(value, np.ndarray | np.generic):  # a graph takes a tuple for a task
                continue
            kept_bytes += value.nbytes
            if kept_bytes > _KEPT_BYTES and len(self._kept) >= _MIN_KEPT_VALUES:
                return
            self._kept[key] = value

    def _demand(self, key: Hashable) -> int:
        return len(self._waiting[key])


class _ChunkFiles:
    """A temporary folder with a file for each chunk. It lasts as long as a graph refers to it.

    The files hold only values. A .npy header is parsed with `ast`, which some releases of Python
    3.11 and 3.12 cannot run in several of Dask's threads at once.
    """

    def __init__(self, dtype: DType) -> None:
        self._dtype = dtype
        self._folder = tempfile.mkdtemp(prefix="fftq-")
        weakref.finalize(self, _remove_folder, self._folder, os.getpid())

    def save(self, corner: list[int], values: Array) -> None:
        """`corner` is the position of the chunk's first element."""
        with open(self._path(corner), "wb") as file:
            file.write(bytes_of(np.ascontiguousarray(values, self._dtype)))

    def load(self, block_info: dict[None, Any]) -> Array:
        """Dask describes the chunk that it wants to a parameter of this name."""
        corner = [start for start, _ in block_info[None]["array-location"]]
        values: Array = np.fromfile(self._path(corner), self._dtype)
        return values.reshape(block_info[None]["chunk-shape"])

    def _path(self, corner: list[int]) -> str:
        return os.path.join(self._folder, ".".join(map(str, corner)))


def _remove_folder(folder: str, owner_pid: int) -> None:
    if os.getpid() == owner_pid:  # a forked child leaves it to its parent
        shutil.rmtree(folder, ignore_errors=True)
