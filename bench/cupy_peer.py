"""What one process with CuPy would do in fftq's place."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from signals import MIB, Array


class Loading(NamedTuple):
    """How a file gets to the GPU."""

    mapped: bool
    mib: int | None = None

    def __str__(self) -> str:
        verb = "mapped" if self.mapped else "read"
        return f"{verb} by {self.mib} MiB" if self.mib else f"{verb} whole"


def fft(x: Array, mib: int) -> Array:
    """Transform a batch from host to host, `mib` MiB at a time."""
    import cupy

    out, step = np.empty_like(x), mib * MIB // x[0].nbytes
    for first in range(0, len(x), step):
        cupy.fft.fft(cupy.asarray(x[first : first + step])).get(out=out[first : first + step])
    return out


def fft_file(source: Path, output: Path, how: Loading) -> None:
    """Transform one .npy into another."""
    import cupy

    x = np.asarray(np.load(source, mmap_mode="r" if how.mapped else None))
    if how.mib is None:
        np.save(output, cupy.fft.fft(cupy.asarray(x)).get())
        return
    step = how.mib * MIB // x[0].nbytes
    buffer = np.empty_like(x[:step])
    with output.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, np.lib.format.header_data_from_array_1_0(x))
        for first in range(0, len(x), step):
            part = x[first : first + step]
            cupy.fft.fft(cupy.asarray(part)).get(out=buffer[: len(part)])
            file.write(buffer[: len(part)].data)


def welch(
    x: Array, mib: int | None, load: Callable[[int, int], Array] | None = None, **keys: Any
) -> Any:
    """Return the psd of complex64 samples. `load` reads a range of them, in place of slicing `x`.

    It goes in pieces, because welch needs about ten times its input in GPU memory.
    """
    import cupy
    import cupyx.scipy.signal

    hop = keys["nperseg"] // 2
    step = mib * MIB // x.itemsize if mib else len(x)
    total, frames = np.zeros(2 * hop), 0
    for first in range(0, len(x) - hop, step):
        piece = x[first : first + step + hop]
        if load:
            piece = load(first, len(piece))
        count = len(piece) // hop - 1
        total += cupyx.scipy.signal.welch(cupy.asarray(piece), **keys)[1].get() * count
        frames += count
    return total / frames


def welch_file(source: Path, how: Loading, **keys: Any) -> Any:
    """Return the psd of a file of complex64."""
    mapped = np.asarray(np.memmap(source, np.complex64, "r"))

    def read(first: int, count: int) -> Array:
        return np.fromfile(source, np.complex64, count, offset=first * mapped.itemsize)

    return welch(mapped, how.mib, None if how.mapped else read, **keys)


def _pieces(source: Path, mib: int, multiple: int, margin: int) -> Iterator[tuple[int, int, Any]]:
    """Yield stretches of a mapped file of complex64, on the GPU, with a margin at each end.

    Each comes with the number of its first sample, and with the samples of margin before that.
    """
    import cupy

    x = np.asarray(np.memmap(source, np.complex64, "r"))
    step = mib * MIB // x.itemsize // multiple * multiple
    for first in range(0, len(x), step):
        before = min(first, margin)
        yield first, before, cupy.asarray(x[first - before : first + step + margin])


def resample_file(source: Path, output: Path, mib: int, down: int) -> None:
    """Divide a file's rate by `down`, and save the result."""
    import cupyx.scipy.signal

    result = np.empty(-(-source.stat().st_size // 8 // down), np.complex64)
    margin = 10 * down  # half the filter
    for first, before, piece in _pieces(source, mib, down, margin):
        part = cupyx.scipy.signal.resample_poly(piece, 1, down)[before // down :].get()
        # The next piece writes over the last few outputs, which lack their later samples.
        result[first // down :][: len(part)] = part
    np.save(output, result)


def find_in_file(source: Path, mib: int, kernel: Array, threshold: float) -> Array:
    """Return the lags at which a file's correlation with the kernel reaches the threshold.

    A plain comparison is faster than find_peaks, and is enough for a kernel of noise.
    """
    import cupy
    import cupyx.scipy.signal

    taps = cupy.asarray(kernel[::-1].conj())
    lags = []
    for first, before, piece in _pieces(source, mib, 1, len(kernel)):
        level = abs(cupyx.scipy.signal.oaconvolve(piece, taps, "valid"))
        lags.append(cupy.flatnonzero(level >= threshold).get() + first - before)
    return np.unique(np.concatenate(lags))


def pinned_copy(nbytes: int) -> float:
    """Return the seconds that so many bytes take from pinned memory to the GPU."""
    import cupy
    import cupyx

    source = cupyx.zeros_pinned(min(nbytes, 256 * MIB), np.uint8)
    target = cupy.empty(source.shape, source.dtype)
    copies = nbytes // source.nbytes
    cupy.cuda.Device().synchronize()
    start = time.perf_counter()
    for _ in range(copies):
        target.set(source)
    cupy.cuda.Device().synchronize()
    return float((time.perf_counter() - start) * nbytes / (copies * source.nbytes))


def release() -> None:
    """Give back the GPU memory that CuPy keeps, which fftq's workers would otherwise lack."""
    import cupy

    cupy.fft.config.get_plan_cache().clear()
    cupy.get_default_memory_pool().free_all_blocks()
