"""Compare `fftq submit` with SciPy, MATLAB and Whisper.

Usage: against_scipy.py random CASES | references SAMPLES

It needs `fftq` on PATH, NATS_URL, and workers on the queues `default` and `small`.
The streams of `small` must be so small that a signal is cut into pieces.
"""

import json
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
from scipy import fft, signal
from scipy.io import wavfile

WINDOWS = ["boxcar", "hann", "hamming", "blackman", "blackmanharris", "flattop"]
WINDOWS += [("kaiser", 8.6), ("kaiser", 0.0), ("tukey", 0.3), ("tukey", 1.0)]
worst = {}


def submit(file, flags, queue="default"):
    command = ["fftq", "submit", str(file), "-o", "out.npz", "--json", "--queue", queue]
    for key, value in flags.items():
        command.append(f"--{key}" if value is True else f"--{key}={value}")
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, (command, done.stdout, done.stderr)
    with np.load("out.npz") as out:
        return dict(out), json.loads(done.stdout)


def compare(name, got, want, tolerance, about=None):
    assert got.shape == want.shape, (name, about, got.shape, want.shape)
    error = np.abs(got - want).max() / max(np.abs(want).max(), 1e-300)
    assert error <= tolerance, (name, about, error)
    worst[name] = max(worst.get(name, 0), error)


def noise(r, shape, dtype):
    x = r.normal(size=shape) + 1j * r.normal(size=shape)
    return (x if np.dtype(dtype).kind == "c" else x.real * 100 + 30).astype(dtype)


def wide(x):
    return x.astype(np.result_type(x, np.float64))


def framed(x, window, hop):
    return np.lib.stride_tricks.sliding_window_view(x, len(window), -1)[..., ::hop, :] * window


def spectrum(r, op, x):
    """Return random flags, and the output and axes that they should give."""
    flags = {}
    for key, choices in {
        "fs": [1000.0, 2e6],
        "nperseg": [7, 64, 255, 400, 1009],
        "detrend": ["constant", "linear", "none"],
        "scaling": ["density", "spectrum"],
    }.items():
        if r.random() < 0.6 and (op != "stft" or key in ("fs", "nperseg")):
            flags[key] = choices[r.integers(len(choices))]
    length = flags.get("nperseg", 256)
    if r.random() < 0.5:
        flags["noverlap"] = int(r.integers(length * 9 // 10))
    if r.random() < 0.4:
        flags["nfft"] = length + int(r.integers(40))
    keys = {k: v if v != "none" else False for k, v in flags.items()}
    if r.random() < 0.8:
        window, symmetric = WINDOWS[r.integers(len(WINDOWS))], r.random() < 0.3
        name, *number = [window] if isinstance(window, str) else window
        flags["window"] = ",".join([name + "_symmetric" * symmetric, *map(str, number)])
        keys["window"] = signal.get_window(window, length, fftbins=not symmetric)

    if op == "spectrogram":
        freqs, times, out = signal.spectrogram(x, **keys)
        return flags, np.swapaxes(out, -1, -2), {"freqs": freqs, "times": times}
    if op == "csd":
        reference = int(r.integers(len(x)))
        if reference > 0:
            flags["reference"] = reference + 1
        freqs, out = signal.csd(x[reference], x, **keys)
        return flags, out, {"freqs": freqs}
    if op == "psd" and r.random() < 0.7:
        freqs, out = signal.welch(x, **keys)
        return flags, out, {"freqs": freqs}
    keys = {"window": signal.get_window("hann", length), "noverlap": length // 2} | keys
    if op == "psd":
        freqs, _, out = signal.spectrogram(x, **keys)
        return flags | {"average": "max"}, out.max(-1), {"freqs": freqs}
    if r.random() < 0.5:
        flags["center"] = True
        x = np.pad(x, [(0, 0), (length // 2,) * 2], "reflect")
    frames = framed(x, keys["window"], length - keys["noverlap"])
    n, step = keys.get("nfft", length), 1 / keys.get("fs", 1)
    if np.iscomplexobj(x):
        return flags, fft.fft(frames, n), {"freqs": fft.fftfreq(n, step)}
    return flags, fft.rfft(frames, n), {"freqs": fft.rfftfreq(n, step)}


def product(r, op, x):
    dtype = r.choice(["f4", "f8", "c16"])
    if op == "matmul":
        matrix = noise(r, (x.shape[1], r.integers(4, 20)), dtype)
        np.save("matrix.npy", matrix)
        return {"matrix": "matrix.npy"}, x @ wide(matrix), {}
    kernel, mode = noise(r, r.choice([1, 2, 31, 500]), dtype), r.choice(["full", "same", "valid"])
    np.save("kernel.npy", kernel)
    out = np.array([getattr(signal, op)(row, wide(kernel), mode, "fft") for row in x])
    lags = {"lags": signal.correlation_lags(x.shape[1], len(kernel), mode)}
    # SciPy's lags for `same` are one off from its own output for some even lengths.
    axes = lags if op == "correlate" and mode != "same" else {}
    return {"kernel": "kernel.npy", "mode": mode}, out, axes


def last_steps(r, op, flags, out, axes):
    """Add random steps, and return the output as it is before any decibels."""
    is_power = op in ("psd", "spectrogram")
    if not is_power and r.random() < 0.5:
        flags["value"] = "magnitude" if op == "csd" else r.choice(["magnitude", "power"])
        out = np.abs(out) ** (2 if flags["value"] == "power" else 1)
    if op not in ("convolve", "correlate"):
        bins = np.arange(out.shape[-1])
        if r.random() < 0.3:
            flags["shift"], bins = True, fft.fftshift(bins)
        if r.random() < 0.3:
            flags["bins"], bins = f"1:{len(bins) - 1}", bins[1:-1]
        out = out[..., bins]
        if "freqs" in axes:
            axes["freqs"] = axes["freqs"][bins]
        if r.random() < 0.3:
            bank = r.random((5, len(bins)), np.float32)
            np.savez("bank.npz", other=[1], bank=bank)
            flags["filters"], out = "bank.npz:bank", out @ bank.T
            axes.pop("freqs", None)
    if (is_power or "value" in flags) and r.random() < 0.3:
        flags["db"] = True
    return out


def random_cases(count):
    r, cut = np.random.default_rng(4), 0
    ops = ["psd", "spectrogram", "stft", "convolve", "correlate", "matmul", "psd", "rfft"]
    ops += ["csd", "csd"]
    for case in range(count):
        op = ops[case % len(ops)]
        dtype = r.choice(["f4", "f8", "i2"] if op == "rfft" else ["f4", "f8", "c8", "c16", "i2"])
        x = noise(r, (r.integers(1, 4), r.integers(2000, 6000)), dtype)
        np.save("x.npy", x)
        if op == "rfft":
            flags, want, axes = {}, fft.rfft(wide(x)), {"freqs": fft.rfftfreq(x.shape[1])}
        else:
            make = spectrum if op in ("psd", "csd", "spectrogram", "stft") else product
            flags, want, axes = make(r, op, wide(x))
        want, flags["op"] = last_steps(r, op, flags, want, axes), op
        precision, tolerance = ("double", 1e-12) if dtype in ("f8", "c16") else ("single", 1e-5)
        for queue in ("default", "small"):
            got, summary = submit("x.npy", flags, queue)
            out = wide(got["output"])
            if "db" in flags:
                is_amplitude = flags.get("value") == "magnitude" and op != "csd"
                out = 10 ** (out / (20 if is_amplitude else 10))
            compare(precision, out, want, tolerance, (flags, dtype, queue))
            for name, axis in axes.items():
                compare("axes", got[name], axis, 1e-14, (name, flags))
        cut += sum(w["jobs"] for w in summary["workers"]) > len(x)
    assert cut > count / 2, f"only {cut} of {count} cases were cut"


def references(samples):
    ref = samples / "ref"
    flags = {"op": "spectrogram", "fs": 10, "window": "boxcar", "noverlap": 128, "detrend": "none"}
    got, _ = submit(ref / "spectrogram_x.txt", flags)
    power = np.loadtxt(ref / "spectrogram_p.txt")
    compare("MATLAB", got["output"][0].T, power, 1e-12)
    compare("MATLAB", got["freqs"], np.loadtxt(ref / "spectrogram_f.txt"), 1e-12)
    compare("MATLAB", got["times"], np.loadtxt(ref / "spectrogram_t.txt"), 1e-12)
    got, _ = submit(ref / "spectrogram_x.txt", flags | {"op": "psd"})
    compare("MATLAB", got["output"][0], power.mean(1), 1e-12)
    flags = {"op": "stft", "window": "hann_symmetric", "nperseg": 400, "noverlap": 240, "nfft": 512}
    got, _ = submit(ref / "stft_x.txt", flags)
    want = np.loadtxt(ref / "stft_S_real.txt") + 1j * np.loadtxt(ref / "stft_S_imag.txt")
    compare("MATLAB", got["output"][0].T, want, 1e-12)

    speech, bank = samples / "wav/jfk.wav", samples / "npy/mel_filters.npz"
    flags = {"op": "stft", "nperseg": 400, "noverlap": 240, "center": True, "value": "power"}
    x = np.pad(wavfile.read(speech)[1] / 32768, 200, "reflect")
    power = np.abs(np.fft.rfft(framed(x, signal.get_window("hann", 400), 160))) ** 2
    for queue in ("default", "small"):
        got, _ = submit(speech, flags | {"filters": f"{bank}:mel_80"}, queue)
        compare("Whisper", got["output"][0], power @ np.load(bank)["mel_80"].T, 1e-5)

    radio = samples / "iq/modes1.cu8"
    x = ((np.fromfile(radio, np.uint8) - 127.5) / 127.5).view(complex)
    freqs, want = signal.welch(x, 2e6, nperseg=4096, detrend=False)
    got, _ = submit(radio, {"op": "psd", "fs": 2e6, "fc": 1090e6, "nperseg": 4096})
    compare("radio", got["output"][0], want, 1e-5)
    compare("axes", got["freqs"], freqs + 1090e6, 1e-14)


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # SciPy says that complex input is two-sided
    if sys.argv[1] == "random":
        random_cases(int(sys.argv[2]))
    else:
        references(Path(sys.argv[2]))
    print("worst:", ", ".join(f"{name} {error:.1e}" for name, error in worst.items()))
