"""Process a data set in one way, and print the seconds and the peak memory.

Usage: lazy_trial.py SERVER QUEUE OP WAY INPUT OUTPUT
"""

import json
import os
import sys
import time
from typing import Any

import dask
import dask.array
import fftq
import h5py
import scipy.fft
import scipy.signal
import zarr
from lazy import NPERSEG
from memory import peak_so_far
from signals import Array

# Of a peer's slice: 6 MiB of rows, in whole chunks, and 16 MiB of the recording.
SLICE_ROWS = 800
SLICE_FRAMES = 128
HOP = NPERSEG // 2


def fft(client: fftq.Client, way: str, x: Any, out: Any) -> None:
    """Transform each row."""
    if way == "call":
        client.fft(x, out=out)
    elif way == "whole":
        out[...] = client.fft(x[...])
    elif way == "scipy":
        for first in range(0, len(x), SLICE_ROWS):
            rows = slice(first, first + SLICE_ROWS)
            out[rows] = scipy.fft.fft(x[rows], workers=-1)
    else:
        blocks = dask.array.from_array(x, chunks=(SLICE_ROWS, -1))
        blocks.map_blocks(scipy.fft.fft, dtype=out.dtype).store(out)


def welch(client: fftq.Client, way: str, x: Any, out: Any) -> None:
    """Average each channel's spectrum. The peers read each chunk about once, as fftq does."""
    frames = len(range(0, x.shape[0] - NPERSEG + 1, HOP))
    firsts = range(0, frames, SLICE_FRAMES)

    def term(first: int) -> Array:
        count = min(SLICE_FRAMES, frames - first)
        samples = x[first * HOP : (first + count + 1) * HOP]
        power: Array = scipy.signal.welch(samples, nperseg=NPERSEG, axis=0)[1]
        return power * (count / frames)

    if way == "call":
        client.welch(x, nperseg=NPERSEG, axis=0, out=out)
    elif way == "whole":
        out[...] = client.welch(x[...], nperseg=NPERSEG, axis=0)[1]
    elif way == "scipy":
        out[...] = sum(map(term, firsts))
    else:
        out[...] = sum(dask.compute(*map(dask.delayed(term), firsts)))


def main(server: str, queue: str, op: str, way: str, source: str, output: str) -> None:
    """Time the work, with the reading and the writing."""
    if op == "fft":
        x = h5py.File(source)["x"]
        spec = fftq.output_spec(op, x)
    else:
        x = zarr.open_array(source, mode="r")
        spec = fftq.output_spec(op, x, nperseg=NPERSEG, axis=0)
    with fftq.Client(server, queue=queue, progress=False) as client, h5py.File(output, "w") as file:
        out = file.create_dataset("y", *spec)
        start = time.perf_counter()
        {"fft": fft, "welch": welch}[op](client, way, x, out)
        seconds = time.perf_counter() - start
    print(json.dumps({"seconds": seconds, "peak_mib": peak_so_far(os.getpid())}))


if __name__ == "__main__":
    main(*sys.argv[1:])
