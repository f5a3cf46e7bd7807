"""What one process with CuPy would do in fftq's place."""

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


def welch_file(source: Path, how: Loading, **welch: Any) -> Any:
    """Return the psd of a file of complex64.

    It goes in pieces, because welch needs about ten times its input in GPU memory.
    """
    import cupy
    import cupyx.scipy.signal

    mapped = np.asarray(np.memmap(source, np.complex64, "r"))
    hop = welch["nperseg"] // 2
    step = how.mib * MIB // mapped.itemsize if how.mib else len(mapped)
    total, frames = np.zeros(2 * hop), 0
    for first in range(0, len(mapped) - hop, step):
        piece = mapped[first : first + step + hop]
        if not how.mapped:
            piece = np.fromfile(source, np.complex64, len(piece), offset=first * mapped.itemsize)
        count = len(piece) // hop - 1
        total += cupyx.scipy.signal.welch(cupy.asarray(piece), **welch)[1].get() * count
        frames += count
    return total / frames


def release() -> None:
    """Give back the GPU memory that CuPy keeps, which fftq's workers would otherwise lack."""
    import cupy

    cupy.fft.config.get_plan_cache().clear()
    cupy.get_default_memory_pool().free_all_blocks()
