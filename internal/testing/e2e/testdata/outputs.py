"""Read fftq's tables and files as a user's script would, and compare them with SciPy.

Usage: outputs.py peaks | signals | axes | tuning

It needs `fftq` on PATH, NATS_URL, and a worker.
"""

import csv
import json
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal
from scipy.io import wavfile

RATE = 8000
random = np.random.default_rng(13)


def fftq(command, status=0):
    done = subprocess.run(["fftq", *command.split()], capture_output=True, text=True, check=False)
    assert done.returncode == status, (command, done.stdout, done.stderr)
    return done.stderr if status else done.stdout


def detach(command):
    return fftq(f"submit {command} --detach").strip()


def recording(samples):
    x = random.normal(size=(2, samples))
    Path("in").mkdir()
    wavfile.write("in/x.wav", RATE, x.T)
    return x


def check_table(command, want, unit):
    """Check a table in all its forms. Each wanted row is channel, time, frequency and value."""
    assert len(want) > 1, command
    summary = json.loads(fftq(f"submit {command} -o peaks.csv --json"))
    table = Path("peaks.csv").read_text(encoding="utf-8")
    heading, *rows = csv.reader(table.splitlines())
    assert heading == ["file", "channel", "time", "frequency", "value", "unit"], heading
    assert {(row[0], row[5]) for row in rows} == {("in/x.wav", unit)}, rows[0]
    in_file = [[float(cell or "nan") for cell in row[1:5]] for row in rows]
    in_json = [[peak[key] for key in heading[1:5]] for peak in summary["peaks"]]
    assert_allclose(in_file, want, rtol=1e-9)
    assert_array_equal(np.array(in_json, dtype=float), in_file)

    fftq(f"submit {command} -o plotted.csv --plot plot.svg")
    assert f"{len(want):,} peaks marked" in Path("plot.svg").read_text(encoding="utf-8")
    batch = detach(command)
    fftq(f"collect {batch} -o collected.csv --plot collected.svg")
    assert f"{len(want):,} peaks marked" in Path("collected.svg").read_text(encoding="utf-8")
    for name in ["plotted.csv", "collected.csv"]:
        other = np.genfromtxt(name, delimiter=",", skip_header=1, encoding="utf-8")
        assert_allclose(other[:, 1:5], want, rtol=1e-9)
        last = Path(name).read_text(encoding="utf-8").splitlines()[-1]
        assert last.startswith("in/x.wav,") and last.endswith(unit), last


def highest(values, count):
    found, _ = signal.find_peaks(values)
    return found[np.argsort(-values[found])][:count]


def peaks():
    x = recording(400_000)  # several jobs for each channel
    start = 4000
    late = x[:, start:]

    freqs, power = signal.welch(2 * x, RATE)
    want = [[c + 1, np.nan, freqs[i], power[c, i]] for c in (0, 1) for i in highest(power[c], 5)]
    check_table("in/x.wav --op psd --gain 2 --unit g --peaks 5", want, "g²/Hz")

    freqs, times, power = signal.spectrogram(late, RATE)
    want = [
        [c + 1, time + start / RATE, freqs[i], power[c, i, row]]
        for c in (0, 1)
        for row, time in enumerate(times)
        for i in highest(power[c, :, row], 2)
    ]
    check_table(f"in/x.wav --op spectrogram --start {start} --unit V --peaks 2", want, "V²/Hz")

    kernel = random.normal(size=50)
    np.save("kernel.npy", kernel)
    times = (signal.correlation_lags(late.shape[1], len(kernel)) + start) / RATE
    want = []
    for c in (0, 1):
        y = signal.correlate(late[c], kernel)
        found, _ = signal.find_peaks(y, height=20, distance=80)
        want += [[c + 1, times[i], np.nan, y[i]] for i in found]
    flags = f"--kernel kernel.npy --start {start} --unit V --threshold 20 --distance 10ms"
    check_table(f"in/x.wav --op correlate {flags}", want, "V")

    check_times_of_later_arrays()


def check_times_of_later_arrays():
    """With --length, a peak's time still counts from the recording's start."""
    spikes_at = np.array([1150, 2350, 3550])
    x = np.zeros((2, 4000))
    x[:, spikes_at] = 1
    x[:, spikes_at + 2] = -0.25  # so that its spectrum has a peak
    np.save("spikes.npy", x)
    np.save("one.npy", [1.0])
    for flags in [
        "--op correlate --kernel one.npy --threshold 0.5",
        "--op resample --up 2 --peaks 1",
        "--op spectrogram --nperseg 100 --noverlap 0 --detrend none --peaks 1",
    ]:
        command = f"spikes.npy --fs 1k --start 1s --length 1000 {flags}"
        fftq(f"submit {command} -o submitted.csv")
        fftq(f"collect {detach(command)} -o collected.csv")
        for name in ["submitted.csv", "collected.csv"]:
            times = np.genfromtxt(name, delimiter=",", skip_header=1)[:, 2]
            assert_allclose(times, np.tile(spikes_at / 1000, 2), err_msg=flags)


def read_wav(name):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", wavfile.WavFileWarning)  # it does not know auxi
        return wavfile.read(name)


def signals():
    x = recording(300_000)
    fftq("submit in/x.wav --op resample --rate 6k -o real.wav")
    rate, got = read_wav("real.wav")
    assert rate == 6000
    assert_allclose(got.T, signal.resample_poly(x, 3, 4, axis=1), atol=1e-11)

    turned = x * np.exp(-2j * np.pi * 1000 / RATE * np.arange(x.shape[1]))
    want = signal.resample_poly(turned, 1, 8, axis=1)
    tune = "in/x.wav --op resample --tune 1k --rate 1k --precision single"
    summary = json.loads(fftq(f"submit {tune} -o iq.wav --json"))["output"]
    assert (summary["sample_rate"], summary["center_frequency"]) == (1000, 1000), summary
    rate, got = read_wav("iq.wav")
    assert (rate, got.dtype) == (1000, np.float32)
    assert_allclose((got[:, 0::2] + 1j * got[:, 1::2]).T, want, atol=1e-5)

    fftq(f"collect {detach(tune)} -o iq.sigmf-meta")
    meta = json.loads(Path("iq.sigmf-meta").read_text())
    about = [meta["global"][f"core:{key}"] for key in ["datatype", "num_channels", "sample_rate"]]
    assert about == ["cf32_le", 2, 1000], meta
    assert meta["captures"] == [{"core:sample_start": 0, "core:frequency": 1000}], meta
    assert_allclose(np.fromfile("iq.sigmf-data", "<c8").reshape(-1, 2).T, want, atol=1e-5)

    fftq("submit in --op hilbert --value magnitude -o envelopes --output-format wav")
    assert_allclose(read_wav("envelopes/x.wav")[1].T, abs(signal.hilbert(x)), atol=1e-11)

    # An envelope's spectrum begins at 0 Hz, wherever its carrier was.
    for flags in ["--iq --op resample --rate 4k", "--op hilbert"]:
        for name in ["envelope.npz", "envelope.sigmf-meta"]:
            fftq(f"submit in/x.wav --fc 1M --duration 1s {flags} --value magnitude -o {name}")
            fftq(f"submit {name} --op psd -o spectrum.npz")
            with np.load("spectrum.npz") as spectrum:
                assert spectrum["freqs"][0] == 0, (flags, name)

    stft = "in/x.wav --op stft --window hamming --nperseg 100 --nfft 128 --center"
    for scaling in ["", "--scaling density", "--scaling spectrum"]:
        fftq(f"submit {stft} {scaling} -o s.npz")
        fftq("submit s.npz --op istft -o back.wav")
        rate, got = read_wav("back.wav")
        assert rate == RATE
        assert_allclose(got.T, x, atol=1e-11)


def tuning():
    """With --length, the phase of --tune runs on from array to array."""
    x = recording(300_007)
    start = 7
    turned = (x * np.exp(-2j * np.pi * 1234 / RATE * np.arange(x.shape[1])))[:, start:]
    for length in [1001, 149_999]:  # several arrays in a job, and several jobs for an array
        arrays = turned[:, : turned.shape[1] // length * length].reshape(2, -1, length)
        want = signal.resample_poly(arrays, 1, 4, axis=-1)
        command = f"in/x.wav --op resample --tune 1234 --down 4 --start {start} --length {length}"
        fftq(f"run {command} -o y.npy")  # its workers could write the file themselves
        assert_allclose(np.load("y.npy"), want, atol=1e-9)
        fftq(f"collect {detach(command + ' --precision single')} -o y.npy")
        assert_allclose(np.load("y.npy"), want, atol=1e-5)
        fftq(f"submit {command} --value phase -o y.npy")
        assert_allclose(np.load("y.npy"), np.angle(want), atol=1e-6)

    tops = [row[highest(row, 1)[0]] for row in np.angle(want).reshape(4, -1)]
    summary = json.loads(fftq(f"submit {command} --value phase --peaks 1 --json"))
    assert_allclose([peak["value"] for peak in summary["peaks"]], tops, atol=1e-6)


def check_hammer_test():
    """Whole numbers lose their mean exactly, which would leave a flat window nothing at 0 Hz."""
    force = random.integers(1000, size=2048).astype(float)
    response = np.round(signal.lfilter([2, 1], 1, force))
    np.save("hammer.npy", [force, response])
    frames = {"window": "boxcar", "noverlap": 0, "detrend": False}
    cross = signal.csd(force, response, **frames)[1]
    for op, want in [
        ("transfer", cross / signal.welch(force, **frames)[1]),
        ("coherence", signal.coherence(force, response, **frames)[1]),
    ]:
        fftq(f"submit hammer.npy --op {op} --window boxcar --noverlap 0 -o ratio.npy")
        assert_allclose(np.load("ratio.npy")[1], want, rtol=1e-9)


def axes():
    x = recording(20_000)
    flags = "--nperseg 200 --noverlap 0 --integrate 200ms --start 1s --bands 100:200,200:1k"
    fftq(f"collect {detach(f'in/x.wav --op spectrogram {flags}')} -o rows.npz")
    _, times, _ = signal.spectrogram(x[:, RATE:], RATE, nperseg=200, noverlap=0)
    with np.load("rows.npz") as rows:
        assert_allclose(rows["times"], [1 + times[i : i + 8].mean() for i in range(0, 60, 8)])
        assert_array_equal(rows["freqs"], [150, 600])

    summary = json.loads(fftq("submit in/x.wav --op transfer -o h.npz --plot h.svg --json"))
    assert summary["output"]["shape"] == [2, 129], summary
    assert "Coherence" in Path("h.svg").read_text(encoding="utf-8")
    freqs, cross = signal.csd(x[0], x, RATE)
    with np.load("h.npz") as transfer:
        assert_allclose(transfer["output"], cross / signal.welch(x[0], RATE)[1], atol=1e-11)
        assert_array_equal(transfer["freqs"], freqs)

    check_hammer_test()

    flags = "--op csd --reference all --value phase --unit g"
    summary = json.loads(fftq(f"submit in/x.wav {flags} -o all.csv --json"))
    assert (summary["arrays"], summary["input_bytes"]) == (4, x.nbytes), summary
    with Path("all.csv").open(encoding="utf-8") as file:
        phases = [float(row["array 1 vs array 0 (rad)"]) for row in csv.DictReader(file)]
    assert_allclose(phases[1:-1], np.angle(cross[1, 1:-1]), atol=1e-9)


if __name__ == "__main__":
    {"peaks": peaks, "signals": signals, "axes": axes, "tuning": tuning}[sys.argv[1]]()
