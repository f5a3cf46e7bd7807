"""Data sets in files: one call of the Python client, beside what a user would do instead."""

import json
import os
import shutil
import statistics
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.fft
import scipy.signal
from rig import PYTHON_CLIENT, Rig, queue_names
from signals import GIB, POINTS, TILE_BYTES, Array, check_error, noise
from table import Sample, Table

SMALL, LARGE = GIB / 4, GIB
CHANNELS = 16
NPERSEG = 4096
TOLERANCE = 1e-4
WAYS = {
    "call": "fftq",
    "whole": "fftq, reading it whole",
    "scipy": "SciPy over slices",
    "dask": "Dask with SciPy",
}


class Input(NamedTuple):
    """A data set, and the right answer for a part of its output."""

    op: str
    path: Path
    nbytes: int
    part: Any
    answer: Array


def factors(tiles: int) -> Array:
    """Return a different factor for each tile, so that a misplaced part is noticed."""
    return (0.5 + np.arange(tiles) * 2**0.5 % 1).astype(np.float32)


def write_rows(folder: Path, tiles: int) -> Input:
    """Write an HDF5 file whose chunks do not line up with the jobs."""
    import h5py

    tile = noise((TILE_BYTES // 8 // POINTS, POINTS), np.complex64)
    rows = len(tile)
    path = folder / "rows.h5"
    with h5py.File(path, "w") as file:
        x = file.create_dataset("x", (tiles * rows, POINTS), tile.dtype, chunks=(100, POINTS))
        for k, factor in enumerate(factors(tiles)):
            x[k * rows : (k + 1) * rows] = tile * factor
        part = np.s_[:: rows - 1]
        answer = scipy.fft.fft(x[part].astype(np.complex128))
    return Input("fft", path, tiles * TILE_BYTES, part, answer)


def write_recording(folder: Path, tiles: int) -> Input:
    """Write a compressed Zarr array as a recorder does: each chunk has all the channels."""
    import zarr

    tile = noise((TILE_BYTES // 4 // CHANNELS, CHANNELS), np.float32)
    tile = np.round(tile * 8)  # so that it compresses
    rows = len(tile)
    path = folder / "recording.zarr"
    x = zarr.create_array(path, shape=(tiles * rows, CHANNELS), dtype="f4", chunks=tile.shape)
    for k, factor in enumerate(factors(tiles)):
        x[k * rows : (k + 1) * rows] = tile * factor
    last_channel = np.outer(factors(tiles), tile[:, -1]).ravel().astype(np.float64)
    _, answer = scipy.signal.welch(last_channel, nperseg=NPERSEG)
    return Input("welch", path, tiles * TILE_BYTES, np.s_[:, -1], answer)


CASES = {
    f"fft of complex64 × {POINTS}, from HDF5 to HDF5": write_rows,
    f"welch of {CHANNELS} channels, from compressed Zarr with time first": write_recording,
}


def trial(rig: Rig, source: Input, way: str, peaks: list[float], _brief: bool) -> Sample:
    """Run one way in a new process, so that its peak memory is its own. Add that to `peaks`."""
    import h5py

    [queue] = queue_names(rig.served_queues(1))
    output = source.path.with_name("output.h5")
    script = Path(__file__).with_name("lazy_trial.py")
    words = [sys.executable, script, rig.url, queue, source.op, way, source.path, output]
    environment = os.environ | {"PYTHONPATH": str(PYTHON_CLIENT)}
    report = json.loads(subprocess.check_output(list(map(str, words)), env=environment))
    with h5py.File(output) as file:
        difference = file["y"][source.part] - source.answer
    output.unlink()
    error = float(np.linalg.norm(difference) / np.linalg.norm(source.answer))
    peaks.append(report["peak_mib"])
    return Sample(source.nbytes / report["seconds"] / 1e9, check_error(error, TOLERANCE))


def memory_table(rig: Rig, title: str, peaks: dict[str, list[float]]) -> Table:
    """Return the peaks of the trials that finished."""

    def median(values: list[float], _brief: bool) -> Sample:
        return Sample(statistics.median(values))

    table = rig.table(title, "peak MiB of the Python process")
    for name, values in peaks.items():
        if values:
            table.enter(name, partial(median, values), warm=False)
    table.run(1)
    ours = f"{rig.size(LARGE)}, fftq"
    table.compare(ours, f"{rig.size(SMALL)}, fftq", 1.5, at_most=True)
    table.compare(ours, f"{rig.size(LARGE)}, {WAYS['whole']}", 0.5, at_most=True)
    return table


def measure(rig: Rig) -> Iterator[Table]:
    """Measure each case's speed and memory. The small data set shows only how memory grows."""
    if not all(map(find_spec, ("h5py", "zarr", "dask"))):
        rig.left_out.append("data sets in files (h5py, Zarr or Dask is not installed)")
        return
    if not rig.has_python_client:
        return
    folder = rig.files / "lazy"
    for title, write in CASES.items():
        table = rig.table(title, seconds=120)
        peaks: dict[str, list[float]] = defaultdict(list)
        for size in (SMALL, LARGE):
            folder.mkdir()
            source = write(folder, rig.tiles(size))
            for way in WAYS if size == LARGE and rig.peers else ("call", "whole"):
                name = f"{rig.size(size)}, {WAYS[way]}"
                table.enter(name, partial(trial, rig, source, way, peaks[name]), warm=False)
            table.run(rig.runs if size == LARGE else 1)
            shutil.rmtree(folder)
        ours, *others = (f"{rig.size(LARGE)}, {name}" for name in WAYS.values())
        for other in others:
            table.compare(ours, other, 1)
        yield table
        yield memory_table(rig, title, peaks)
