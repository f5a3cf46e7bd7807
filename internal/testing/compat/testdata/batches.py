"""Batches for `fftq submit`, and NumPy's and SciPy's answers to them.

batches.py make SET           writes the inputs into this folder, and prints the batches as JSON
batches.py check SET FILE...  compares each output, named LABEL.BATCH.npz or .npy, with its answer

SET is `live` or `stored`. The stored batches are in the fixtures, so they must stay as they are.
"""

import json
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import signal

Array = NDArray[Any]


@dataclass
class Batch:
    name: str
    args: str
    want: Array
    beside: dict[str, Array] = field(default_factory=dict)  # the other arrays of an .npz output
    cut: bool = False
    detach: bool = False
    state: str = ""


@dataclass
class Set:
    files: dict[str, Array | str]
    batches: list[Batch]


def noise(*shape: int, seed: int = 0) -> Array:
    """Return whole numbers from -2 to 2, which compress well.

    NumPy promises that RandomState's numbers never change.
    """
    return np.random.RandomState(seed).randint(-2, 3, shape).astype(np.float64)


def decibels(power: Array, floor: float = -1000) -> Array:
    return np.maximum(10 * np.log10(power), floor)


def frame_powers(x: Array, nperseg: int) -> Array:
    """Return [channels, frames, bins], with the defaults of a psd."""
    _, _, powers = signal.spectrogram(x, window="hann", nperseg=nperseg, noverlap=nperseg // 2)
    return np.swapaxes(powers, -1, -2)


def stft(x: Array, window: Array, hop: int, nfft: int | None = None) -> Array:
    frames = np.lib.stride_tricks.sliding_window_view(x, len(window), -1)[..., ::hop, :]
    return np.fft.rfft(frames * window, nfft)


def each_row(function: Any, x: Array, kernel: Array, mode: str) -> Array:
    return np.array([function(row, kernel, mode) for row in x])


def table(columns: Array) -> str:
    """Return a CSV file of two channels, sampled at 1 kHz."""
    rows = [f"{i / 1000},{left},{right}\n" for i, (left, right) in enumerate(columns.T)]
    return "time,left,right\n" + "".join(rows)


def stored() -> Set:
    x = noise(2, 1500)
    rows = noise(40, 16, seed=1)
    large = noise(1, 1100, seed=2)
    kernel = noise(400, seed=3)
    bank = noise(3, 9, seed=4) + 2
    freqs, density = signal.welch(x, 1000, nperseg=16)
    padded = np.pad(x, [(0, 0), (16, 16)], "reflect")
    batches = [
        Batch(
            "psd-db",
            "table.csv --op psd --nperseg 16 --db --fc 1e6",
            decibels(density),
            {"freqs": freqs + 1e6, "channels": np.array(["left", "right"])},
            cut=True,
            state="partly answered",
        ),
        Batch(
            "psd-max-filters",
            "x.npy --op psd --nperseg 16 --average max --filters bank.npy",
            frame_powers(x, 16).max(1) @ bank.T,
            cut=True,
            state="partly answered",
        ),
        Batch(
            "several-jobs",
            "rows.npy --norm ortho",
            np.fft.fft(rows, norm="ortho"),
            state="partly answered",
        ),
        Batch("output-blob", "large.npy --op rfft", np.fft.rfft(large), state="answered"),
        Batch("input-blob", "large.npy --op ifft", np.fft.ifft(large), state="queued"),
        Batch(
            "params-blob",
            "x.npy --op correlate --kernel kernel.npy --mode same",
            each_row(signal.correlate, x, kernel, "same"),
            cut=True,
            state="queued",
        ),
        Batch(
            "stft-center",
            "x.npy --op stft --nperseg 32 --center --value magnitude --bins 2:9",
            abs(stft(padded, signal.get_window("hann", 32), 16))[..., 2:9],
            cut=True,
            state="queued",
        ),
    ]
    files: dict[str, Array | str] = {
        "table.csv": table(x),
        "x.npy": x,
        "rows.npy": rows,
        "large.npy": large,
        "kernel.npy": kernel,
        "bank.npy": bank,
    }
    return Set(files, batches)


def plain_transforms() -> Set:
    rng = np.random.default_rng(1)
    short = rng.normal(size=(23, 256))
    cube = rng.normal(size=(3, 4, 6, 10)) + 1j * rng.normal(size=(3, 4, 6, 10))
    large = rng.normal(size=(1, 1 << 17)) * (1 + 2j)  # 2 MiB, so a blob in streams of 1 MiB
    raw = rng.integers(256, size=2048, dtype=np.uint8)
    scaled = ((raw - 127.5) / 127.5).view(complex)[None]
    matrix = rng.normal(size=(256, 5)) * (2 - 1j)
    large_matrix = rng.normal(size=(256, 40))  # too large to go in each job of a small stream
    bank = rng.random((4, 129))
    spectra = np.fft.rfft(short)
    batches = [
        Batch("fft", "short.npy", np.fft.fft(short), detach=True),
        Batch("blobs", "large.npy", np.fft.fft(large), detach=True),
        Batch("integers", "radio.cu8", np.fft.fft(scaled).astype(np.complex64)),
        Batch(
            "ifft",
            "cube.npy --op ifft --rank 2 --norm ortho --verify roundtrip --shift",
            np.fft.fftshift(np.fft.ifft2(cube, norm="ortho"), axes=(-2, -1)),
        ),
        Batch(
            "rfft",
            "short.npy --op rfft --n 300 --norm forward --precision single --verify checksum",
            np.fft.rfft(short, 300, norm="forward").astype(np.complex64),
        ),
        Batch(
            "irfft",
            "cube.npy --op irfft --rank 3 --n 4,8,15 --verify off",
            np.fft.irfftn(cube, (4, 8, 15), (-3, -2, -1)),
        ),
        Batch("phase", "cube.npy --value phase --tolerance 1e-9", np.angle(np.fft.fft(cube))),
        Batch(
            "all-steps",
            "short.npy --op rfft --value power --shift --filters bank.npy --db --db-floor 42",
            decibels(np.fft.fftshift(abs(spectra) ** 2, -1) @ bank.T, 42),
        ),
        Batch("matmul", "short.npy --op matmul --matrix matrix.npy", short @ matrix),
        Batch(
            "matmul-blob",
            "short.npy --op matmul --matrix large-matrix.npy --value magnitude --bins 3:",
            abs(short @ large_matrix)[:, 3:],
            detach=True,
        ),
    ]
    files: dict[str, Array | str] = {
        "short.npy": short,
        "cube.npy": cube,
        "large.npy": large,
        "radio.cu8": raw,
        "matrix.npy": matrix,
        "large-matrix.npy": large_matrix,
        "bank.npy": bank,
    }
    return Set(files, batches)


def long_signals() -> Set:
    rng = np.random.default_rng(2)
    x = rng.normal(size=(2, 10_000))
    z = x[:1] + 1j * x[1:]
    taps = rng.normal(size=31)
    many_taps = rng.normal(size=3000) * 1j  # too large to go in each job of a small stream
    bank = rng.random((5, 33))
    freqs, density = signal.welch(x, 1000)
    two_sided = signal.welch(z, 1, ("kaiser", 8.6), 100, 30, 128, "linear", False, "spectrum")[1]
    bins, times, powers = signal.spectrogram(x, 8000)
    padded = np.pad(x, [(0, 0), (32, 32)], "reflect")
    symmetric = signal.get_window("hamming", 64, fftbins=False)
    batches = [
        Batch("psd", "x.npy --op psd --fs 1000", density, {"freqs": freqs}),
        Batch(
            "psd-db",
            "table.csv --op psd --db --db-floor -27 --fc 1e6",
            decibels(density, -27),
            {"freqs": freqs + 1e6, "channels": np.array(["left", "right"])},
            detach=True,
        ),
        Batch(
            "psd-options",
            "z.npy --op psd --window kaiser,8.6 --nperseg 100 --noverlap 30 --nfft 128"
            " --detrend linear --scaling spectrum --shift --bins 10:100",
            np.fft.fftshift(two_sided, -1)[:, 10:100],
        ),
        Batch(
            "psd-filters",
            "x.npy --op psd --nperseg 64 --filters long-bank.npy",
            signal.welch(x, nperseg=64)[1] @ bank.T,
        ),
        Batch(
            "psd-max-filters",
            "x.npy --op psd --nperseg 64 --average max --filters long-bank.npy --db",
            decibels(frame_powers(x, 64).max(1) @ bank.T),
            detach=True,
        ),
        Batch(
            "spectrogram",
            "x.npy --op spectrogram --fs 8000",
            np.swapaxes(powers, -1, -2),
            {"freqs": bins, "times": times},
            detach=True,
        ),
        Batch(
            "stft",
            "x.npy --op stft --window hamming_symmetric --nperseg 64 --noverlap 16 --nfft 80",
            stft(x, symmetric, 48, 80),
        ),
        Batch(
            "stft-mel",
            "x.npy --op stft --nperseg 64 --center --value power --filters long-bank.npy --db",
            decibels(abs(stft(padded, signal.get_window("hann", 64), 32)) ** 2 @ bank.T),
            detach=True,
        ),
        Batch(
            "convolve",
            "x.npy --op convolve --kernel taps.npy",
            each_row(signal.convolve, x, taps, "full"),
        ),
        Batch(
            "convolve-same",
            "z.npy --op convolve --kernel taps.npy --mode same --db",
            decibels(abs(each_row(signal.convolve, z, taps, "same")) ** 2),
        ),
        Batch(
            "correlate-blob",
            "x.npy --op correlate --kernel many-taps.npy --mode valid --value magnitude",
            abs(each_row(signal.correlate, x, many_taps, "valid")),
            {"lags": signal.correlation_lags(x.shape[1], len(many_taps), "valid")},
            detach=True,
        ),
    ]
    for batch in batches:
        batch.cut = True
    files: dict[str, Array | str] = {
        "x.npy": x,
        "z.npy": z,
        "table.csv": table(x),
        "taps.npy": taps,
        "many-taps.npy": many_taps,
        "long-bank.npy": bank,
    }
    return Set(files, batches)


def live() -> Set:
    plain = plain_transforms()
    long = long_signals()
    # These have no answer. They bring out the optional keys of --json.
    odd_files: dict[str, Array | str] = {
        "nan.npy": np.array([[1.0, 2.0], [np.nan, 0.0]]),
        "live.f32": noise(2500).astype("<f4"),
        "folder/good.npy": noise(2, 8),
        "folder/bad.npy": "not a NumPy file",
    }
    return Set(plain.files | long.files | odd_files, plain.batches + long.batches)


def make(chosen: Set) -> None:
    for name, content in chosen.files.items():
        path = Path(name)
        path.parent.mkdir(exist_ok=True)
        if isinstance(content, str):
            path.write_text(content)
        elif path.suffix == ".npy":
            np.save(path, content)
        else:
            content.tofile(path)
    described = [
        {"name": b.name, "args": b.args.split(), "cut": b.cut, "detach": b.detach, "state": b.state}
        for b in chosen.batches
    ]
    print(json.dumps(described))


def difference(got: Array, want: Array) -> str | None:
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return f"is {got.dtype} {got.shape}, not {want.dtype} {want.shape}"
    if want.dtype.kind not in "fc":
        return None if np.array_equal(got, want) else f"is {got}, not {want}"
    tolerance = 1e-5 if np.finfo(want.dtype).bits == 32 else 1e-10
    error = np.abs(got - want).max() / np.abs(want).max()
    return None if error <= tolerance else f"has a relative error of {error:.1e}"


def check(chosen: Set, files: list[str]) -> None:
    batches = {batch.name: batch for batch in chosen.batches}
    problems = [] if files else ["there is no output to check"]
    for file in files:
        _, name, extension = file.split(".")
        want = {"output": batches[name].want}
        if extension == "npz":
            got = dict(np.load(file))
            want |= batches[name].beside
        else:
            got = {"output": np.load(file)}
        for key in want:
            problem = difference(got[key], want[key]) if key in got else "is missing"
            if problem:
                problems.append(f"{file} ({batches[name].args}): {key} {problem}")
    if problems:
        sys.exit("\n".join(problems))


if __name__ == "__main__":
    action, set_name, *outputs = sys.argv[1:]
    chosen_set = {"live": live, "stored": stored}[set_name]()
    if action == "make":
        make(chosen_set)
    else:
        check(chosen_set, outputs)
