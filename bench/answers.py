"""Operations that take a long recording by reference, and give little back."""

import csv
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cupy_peer
import numpy as np
import scipy.signal
from rig import Rig
from signals import GIB, TILE_BYTES, Array, Recording, check_error
from table import Sample, Table

RECORDING, BRIEF = 4 * GIB, GIB // 2
HOP, FRAMES_PER_ROW = 2048, 1000
FRAMES = (f"--nperseg={2 * HOP}", f"--noverlap={HOP}", "--window=hann", "--detrend=none")
DOWN = 50
KERNEL_START, KERNEL_LENGTH = 5000, 1024
PIECE_MIB = [64, 512]


@dataclass
class Question:
    """A recording, with the check of one operation's output."""

    path: Path
    nbytes: int
    check: Callable[[Path], float]

    def check_file(self, output: Path) -> float:
        """Return the output's error."""
        return self.check(output)


def recording_of(rig: Rig, brief: bool) -> Recording:
    """Return the input. Its number of tiles is even, so that it can be read as two channels."""
    tiles = 2 * rig.tiles((BRIEF if brief else RECORDING) / 2)
    return rig.recording(tiles * TILE_BYTES / rig.scale)


def ask(
    rig: Rig,
    flags: Sequence[str],
    check: Callable[[Recording, Path], float],
    brief: bool,
    suffix: str = ".npy",
) -> Sample:
    """Time one operation against a running worker."""
    recording = recording_of(rig, brief)
    question = Question(recording.path, recording.nbytes, partial(check, recording))
    flags = [*flags, "--fs=1", *rig.share_queue(), rig.share_writable]
    return rig.fftq("submit", question, flags, suffix=suffix)


def check_rows(recording: Recording, output: Path) -> float:
    """Check that the rows of an integrated spectrogram average to the recording's psd."""
    rows = np.load(output).reshape(-1, 2 * HOP)
    frames = recording.nbytes // 8 // HOP - 1
    weights = np.bincount(np.arange(frames) // FRAMES_PER_ROW)
    return recording.check(np.average(rows, axis=0, weights=weights), 1e-5)


def check_halves(recording: Recording, output: Path, first: int = 0) -> float:
    """Check the csd of a recording's halves, from `first` on, with its half 0."""
    tile = recording.tile.astype(np.complex128)
    halves = recording.factors.astype(np.complex128).reshape(2, -1, 1)
    inner = len(tile) // HOP - 1
    products = (halves[0].conj() * halves).sum(axis=1)
    total = products * inner * scipy.signal.welch(tile, **recording.welch)[1]
    seams = np.concatenate([halves[:, :-1] * tile[-HOP:], halves[:, 1:] * tile[:HOP]], axis=2)
    total += scipy.signal.csd(seams[0], seams, **recording.welch)[1].sum(axis=1)
    want = total[first:] / (halves.shape[1] * (inner + 1) - 1)
    return check_error(float(abs(np.load(output) - want).max() / abs(want).max()), 1e-5)


def ask_of_two_files(rig: Rig, brief: bool) -> Sample:
    """Time scipy.signal.csd(x, y), where x and y are a recording's halves in files of their own."""
    recording = recording_of(rig, brief)
    halves = np.memmap(recording.path, np.uint8, "r").reshape(2, -1)
    x, y = (recording.path.with_stem(f"{recording.path.stem}-{name}") for name in "xy")
    if not y.exists():
        halves[0].tofile(x)
        halves[1].tofile(y)
    question = Question(y, recording.nbytes, partial(check_halves, recording, first=1))
    flags = ["--op=csd", f"--reference={x}", *FRAMES, "--fs=1"]
    return rig.fftq("submit", question, [*flags, *rig.share_queue(), rig.share_writable])


def check_resampled(recording: Recording, output: Path) -> float:
    """Compare 32 stretches of the output, from its start to its end, with SciPy's."""
    x = np.memmap(recording.path, np.complex64, "r")
    got = np.load(output, mmap_mode="r").reshape(-(-len(x) // DOWN))
    length, margin = 2000, 10
    errors = []
    for first in np.linspace(0, len(got) - length, 32, dtype=int):
        stretch = x[first * DOWN : (first + length) * DOWN].astype(np.complex128)
        want = scipy.signal.resample_poly(stretch, 1, DOWN)[margin:-margin]
        error = got[first + margin : first + length - margin] - want
        errors.append(np.linalg.norm(error) / np.linalg.norm(want))
    return check_error(float(np.max(errors)), 1e-5)


def kernel_of(recording: Recording) -> tuple[Array, float]:
    """Return a stretch of the tile, and a threshold that only its true places reach."""
    kernel = recording.tile[KERNEL_START:][:KERNEL_LENGTH]
    return kernel, 0.4 * float(np.vdot(kernel, kernel).real)  # a tile's factor is 0.5 or more


def check_lags(recording: Recording, lags: Array) -> float:
    """Check that the kernel was found once in each tile."""
    want = KERNEL_START + len(recording.tile) * np.arange(len(recording.factors))
    if not np.array_equal(lags, want):
        raise RuntimeError(f"{len(lags)} lags were found, which are not the {len(want)} true ones")
    return 0


def check_hits(recording: Recording, output: Path) -> float:
    """Check fftq's table of peaks."""
    with output.open(encoding="utf-8", newline="") as file:
        return check_lags(recording, np.array([float(row["time"]) for row in csv.DictReader(file)]))


def cupy_resample(rig: Rig, mib: int, brief: bool) -> Sample:
    """Time CuPy's resample_poly, from file to file."""
    recording = recording_of(rig, brief)
    try:
        start = time.perf_counter()
        cupy_peer.resample_file(recording.path, rig.output, mib, DOWN)
        seconds = time.perf_counter() - start
        return Sample(recording.nbytes / seconds / 1e9, check_resampled(recording, rig.output))
    finally:
        rig.output.unlink(missing_ok=True)


def cupy_find(rig: Rig, mib: int, brief: bool) -> Sample:
    """Time CuPy's search for the kernel, from the file."""
    recording = recording_of(rig, brief)
    start = time.perf_counter()
    lags = cupy_peer.find_in_file(recording.path, mib, *kernel_of(recording))
    seconds = time.perf_counter() - start
    return Sample(recording.nbytes / seconds / 1e9, check_lags(recording, lags))


def measure(rig: Rig) -> Iterator[Table]:
    """Run the section."""
    table = rig.table(f"answers from {rig.size(RECORDING)} of complex64, by reference")
    table.enter("psd", partial(ask, rig, ["--op=psd", *FRAMES], Recording.check_file))
    integrate = ["--op=spectrogram", f"--integrate={HOP * FRAMES_PER_ROW}s", *FRAMES]
    table.enter("spectrogram --integrate", partial(ask, rig, integrate, check_rows))
    table.enter("csd of two files", partial(ask_of_two_files, rig))
    csd = ["--op=csd", "--shape=2,-1", *FRAMES]
    table.enter("csd of two channels", partial(ask, rig, csd, check_halves))
    resample = ["--op=resample", f"--down={DOWN}"]
    table.enter("resample", partial(ask, rig, resample, check_resampled))

    kernel, threshold = kernel_of(recording_of(rig, brief=True))
    kernel_file = rig.files / "kernel.npy"
    np.save(kernel_file, kernel)
    find = ["--op=correlate", f"--kernel={kernel_file}", f"--threshold={threshold}"]
    table.enter("correlate --threshold", partial(ask, rig, find, check_hits, suffix=".csv"))
    if rig.cupy:
        table.enter_best("CuPy's resample_poly", partial(cupy_resample, rig), PIECE_MIB)
        table.enter_best("CuPy's oaconvolve", partial(cupy_find, rig), PIECE_MIB)

    table.run(rig.runs)
    table.compare("spectrogram --integrate", "psd", 0.8)
    table.compare("csd of two files", "psd", 0.8)
    table.compare("csd of two channels", "psd", 0.8)
    table.compare("resample", "CuPy's resample_poly", 2)
    table.compare("correlate --threshold", "CuPy's oaconvolve", 2)
    yield table
    if rig.cupy:
        cupy_peer.release()
