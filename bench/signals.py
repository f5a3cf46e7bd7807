"""Large inputs that are quick to make, and whose answers are quick to check.

A file repeats one tile of noise, multiplied each time by a different factor. So the right answer
follows from SciPy's answer for one tile, in double precision. The factors make sure that a part
which is misplaced or repeated is still noticed.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import scipy.fft
import scipy.signal
from numpy.typing import NDArray

Array = NDArray[Any]

MIB, GIB = 2**20, 2**30
TILE_BYTES = 2 * MIB
POINTS = 1024
THREADS = os.cpu_count() or 1
FFT_TOLERANCE = 1e-6


def noise(shape: tuple[int, ...], dtype: type[np.generic]) -> Array:
    """Return the same float32 or complex64 noise each time."""
    values = np.empty(shape, dtype)
    np.random.default_rng(1).standard_normal(dtype=np.float32, out=values.view(np.float32))
    return values


def check_error(error: float, tolerance: float) -> float:
    """Return the error if it is within the tolerance. Raise if it is larger, or NaN."""
    if not error <= tolerance:
        raise RuntimeError(f"the output is wrong by {error:.2g}; the limit is {tolerance:g}")
    return error


def in_threads(work: Callable[[range], object], count: int) -> None:
    """Split range(count) among the threads, and call `work` on each thread's range."""
    edges = [count * i // THREADS for i in range(THREADS + 1)]
    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(work, map(range, edges, edges[1:])))


class Tiled:
    """A file of scaled copies of a tile: raw samples, unless its name ends in .npy."""

    def __init__(self, path: Path, tile: Array, tiles: int) -> None:
        self.path, self.tile, self.nbytes = path, tile, tiles * tile.nbytes
        # The fractions of an irrational number's multiples never repeat, and stay far apart.
        k = np.arange(tiles)
        factors: Array = 0.5 + k * 2**0.5 % 1
        if tile.dtype.kind == "c":
            factors = factors * np.exp(2j * np.pi * k * 5**0.5)
        self.factors = factors.astype(tile.dtype)

        shape = (tiles * len(tile), *tile.shape[1:])
        file: Array
        if path.suffix == ".npy":
            file = np.lib.format.open_memmap(path, "w+", tile.dtype, shape)
        else:
            file = np.memmap(path, tile.dtype, "w+", shape=shape)
        slots = np.asarray(file).reshape(tiles, *tile.shape)
        in_threads(lambda ks: [np.multiply(tile, self.factors[k], slots[k]) for k in ks], tiles)


class Batch(Tiled):
    """Arrays of complex64 x POINTS, for `fft`."""

    def __init__(self, path: Path, tiles: int) -> None:
        super().__init__(path, noise((TILE_BYTES // 8 // POINTS, POINTS), np.complex64), tiles)
        self._want = scipy.fft.fft(self.tile.astype(np.complex128)).astype(np.complex64)

    @cached_property
    def in_memory(self) -> Array:
        """The samples, for peers that start from memory."""
        samples: Array = np.load(self.path)
        return samples

    def check(self, parts: Sequence[Array]) -> float:
        """Check an output, in parts of whole tiles, and return its worst array's error."""
        want = self._want
        if any(p.dtype != want.dtype or p.shape[1:] != (POINTS,) for p in parts):
            raise RuntimeError(f"the output holds {parts[0].dtype} {parts[0].shape}")
        got = [tile for part in parts for tile in np.asarray(part).reshape(-1, *want.shape)]
        if len(got) != len(self.factors):
            raise RuntimeError(f"the output has {len(got)} tiles of {len(self.factors)}")
        squares = np.full((len(got), len(want)), np.nan)

        def compare(ks: range) -> None:
            residual = np.empty_like(want)
            floats = residual.view(np.float32)
            for k in ks:
                np.multiply(want, self.factors[k], residual)
                residual -= got[k]
                squares[k] = np.einsum("ij,ij->i", floats, floats)

        in_threads(compare, len(got))
        norms = np.outer(abs(self.factors), np.linalg.norm(want, axis=1))
        return check_error(float((np.sqrt(squares) / norms).max()), FFT_TOLERANCE)

    def check_file(self, output: Path) -> float:
        """Check an output as `check` does."""
        return self.check([np.load(output, mmap_mode="r")])


class Recording(Tiled):
    """One long signal, for `psd` with frames that overlap by half."""

    def __init__(self, path: Path, tiles: int, dtype: type[np.generic], **welch: Any) -> None:
        super().__init__(path, noise((TILE_BYTES // np.dtype(dtype).itemsize,), dtype), tiles)
        self.welch = welch
        hop = welch["nperseg"] // 2
        tile = self.tile.astype(np.result_type(dtype, np.float64))
        factors = self.factors.astype(tile.dtype)
        # Add up the frames within the tiles, and then the frames that span two tiles.
        inner = len(tile) // hop - 1
        total = scipy.signal.welch(tile, **welch)[1] * inner * (abs(factors) ** 2).sum()
        if tiles > 1:
            seams = np.hstack(
                [np.outer(factors[:-1], tile[-hop:]), np.outer(factors[1:], tile[:hop])]
            )
            total += scipy.signal.welch(seams, **welch)[1].sum(axis=0)
        self.want = total / (tiles * inner + tiles - 1)

    def check(self, psd: Array, tolerance: float = 1e-2) -> float:
        """Return the worst bin's error. The default is for peers, which add in single precision."""
        return check_error(
            float(abs(psd.reshape(self.want.shape) / self.want - 1).max()), tolerance
        )

    def check_file(self, output: Path) -> float:
        """Check fftq's output."""
        return self.check(np.load(output), 1e-5)
