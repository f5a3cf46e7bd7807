"""Compare the flags that choose and measure with SciPy.

Usage: choosing.py CHECK, where CHECK is a function of this file.

It needs `fftq` on PATH, NATS_URL, and workers on the queues `default` and `small`.
The first has the folder as its share `lab`. The second cuts signals into pieces.
"""

import csv
import json
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
from scipy import io, signal
from scipy.io import wavfile

FS = 8000
random = np.random.default_rng(13)


def fftq(command, stdin=None, status=0):
    done = subprocess.run(["fftq", *command.split()], input=stdin, capture_output=True, check=False)
    assert done.returncode == status, (command, done.stdout, done.stderr)
    return done.stdout.decode(), done.stderr.decode()


def submit(flags, stdin=None):
    """Return the output's arrays, with the lines of JSON and the notes among them."""
    stdout, stderr = fftq(f"submit {flags} -o out.npz --json", stdin)
    with np.load("out.npz") as out:
        return dict(out, lines=[json.loads(line) for line in stdout.splitlines()], notes=stderr)


def detach_and_collect(flags):
    batch, _ = fftq(f"submit {flags} --detach")
    fftq(f"collect {batch} -o out.npz")
    with np.load("out.npz") as out:
        return dict(out)


def peak_rows(flags, stdin=None):
    fftq(f"submit {flags} -o peaks.csv", stdin)
    with Path("peaks.csv").open() as table:
        return list(csv.DictReader(table))


def column(rows, name):
    return [float(row[name]) for row in rows]


def refused(flags, words, stdin=None):
    _, stderr = fftq(f"submit {flags} -o refused.npz", stdin, status=1)
    assert words in stderr, (flags, stderr)


def same(got, want, about, tolerance=1e-5):
    got, want = np.asarray(got), np.asarray(want)
    assert got.shape == want.shape, (about, got.shape, want.shape)
    error = np.abs(got - want).max() / np.abs(want).max()
    assert error <= tolerance, (about, error)


def real_noise(*shape):
    return random.normal(size=shape).astype("f4")


def complex_noise(*shape):
    return real_noise(*shape) + 1j * real_noise(*shape)


def save_sigmf(stem, x, centres):
    captures = [{"core:sample_start": n, "core:frequency": f} for n, f in centres.items()]
    meta = {"global": {"core:datatype": "cf32_le", "core:sample_rate": FS}, "captures": captures}
    Path(f"{stem}.sigmf-meta").write_text(json.dumps(meta))
    x.astype("c8").tofile(f"{stem}.sigmf-data")


def spectrogram(x, **keys):
    freqs, times, power = signal.spectrogram(x, FS, **keys)
    return freqs, times, np.swapaxes(power, -1, -2)


def stretches():
    x = real_noise(3, 20_000)
    np.save("rows.npy", x)
    np.save("columns.npy", x.T.astype(">f4", order="C"))
    np.savez_compressed("packed.npz", x=x)
    io.savemat("x.mat", {"x": x.T})
    wavfile.write("x.wav", FS, x.T)
    np.savetxt("x.csv", x.T, delimiter=",", header="a,b,c", comments="")
    _, times, want = spectrogram(x[:, 4000:14_000])
    raw = "- --format f32 --fs 8k"
    for source, stdin in {
        "rows.npy --fs 8k": None,
        "columns.npy --axis 0 --fs 8k": None,
        "packed.npz --fs 8k": None,
        "x.mat --fs 8k": None,
        "x.csv --fs 8k": None,
        "x.wav --queue small": None,
        "- --format wav": Path("x.wav").read_bytes(),
        "- --format npy --fs 8k": Path("rows.npy").read_bytes(),
        f"{raw} --shape 3,-1 --order F": x.T.tobytes(),
        f"{raw} --shape 3,-1": x.tobytes(),
    }.items():
        for stretch in ("--start 500ms --duration 1.25s", "--start 4000 --duration 1e4"):
            got = submit(f"{source} --op spectrogram {stretch}", stdin)
            same(got["output"], want, source)
            same(got["times"], times + 0.5, source, 1e-12)
            assert got["lines"][0]["input"]["shape"] == [3, 10_000], got["lines"]
        refused(f"{source} --start 3s", "has only 20000 samples", stdin)

    got = detach_and_collect("x.wav --op spectrogram --start 500ms --duration 1.25s")
    same(got["output"], want, "detached")
    same(got["times"], times + 0.5, "detached", 1e-12)
    got = submit("x.wav --op rfft --start 1s --duration 1m --length 5000")
    same(got["output"], np.fft.rfft(x[:, 8000:18_000].reshape(3, 2, 5000)), "--length")
    assert "only 12000 samples" in got["notes"], got["notes"]
    got = submit("x.wav --op psd --every 500ms --start 250ms --duration 1s")
    intervals = x[:, 2000:10_000].reshape(3, 2, 4000).swapaxes(0, 1)
    same(got["output"], signal.welch(intervals, FS)[1], "--every")
    same(got["times"], [0.25, 0.75], "--every")
    same([line["time"] for line in got["lines"]], [0.25, 0.75], "--every")
    refused("rows.npy --start 1s", "--start is a time, which needs the sample rate")
    refused("x.wav --duration 1us", "less than one sample")


def long_stretches():
    """Interleaved channels that are too long for one tile are read in other ways."""
    for channels in (2, 6):
        x = random.integers(-1000, 1000, (9_000_000 // channels, channels), "i2")
        wavfile.write("x.wav", FS, x)
        got = submit("x.wav --op psd --nperseg 64 --noverlap 0 --start 1001 --duration 1h")
        want = signal.welch(x[1001:].T / 32768, FS, nperseg=64, noverlap=0)[1]
        same(got["output"], want, channels)


def radio():
    x = complex_noise(60_000)
    save_sigmf("x", x, {0: 1e6, 30_000: 2e6})
    stretch = "x.sigmf-meta --start 4s --duration 3s"
    got = submit(f"{stretch} --op psd --band 1.999M: --share lab=.")
    freqs, want = np.fft.fftshift(signal.welch(x[32_000:56_000], FS, detrend=False), -1)
    same(got["output"][0], want[freqs >= -1000], "by reference")
    same(got["freqs"], 2e6 + freqs[freqs >= -1000], "the second capture's centre", 1e-15)
    assert got["lines"][0]["ways"] == {"reference": 24_000 * 8}, got["lines"]
    assert "changes" not in got["notes"], got["notes"]
    got = submit("x.sigmf-meta --fc 0 --op psd --band -1k:-500")
    same(got["freqs"], np.arange(-1000, -499, FS / 256), "negative frequencies")

    # The phase of the tuning counts from the recording's start.
    tuned = x * np.exp(-2j * np.pi * 333.3 / FS * np.arange(len(x)))
    for queue in ("default", "small"):
        got = submit(f"{stretch} --op resample --tune 2000333.3 --rate 2k --queue {queue}")
        same(got["output"][0], signal.resample_poly(tuned[32_000:56_000], 1, 4), "--tune")
    x.tofile("bare.cf32")
    for flags in ("psd --band 1:2", "resample --rate 1k", "spectrogram --integrate 1s"):
        refused(f"bare.cf32 --op {flags}", "needs the sample rate; give --fs")


def references():
    force = real_noise(30_000)
    x = (signal.lfilter([1, 0.5], [1, -0.3], force) + 0.3 * real_noise(2, 30_000)).astype("f4")
    pair = np.stack([force, force[::-1]])
    wavfile.write("x.wav", FS, x.T)
    wavfile.write("force.wav", FS, force)
    wavfile.write("pair.wav", FS, pair.T)
    np.save("force.npy", force)
    np.savetxt("force.csv", force)
    for name, reference in {
        "force.wav": force,
        "force.npy": force,
        "force.csv": force,
        "pair.wav": pair,
        "2": x[1],
    }.items():
        flags = f"x.wav --op csd --reference {name} --start 1s --duration 2s"
        want = signal.csd(reference[..., 8000:24_000], x[:, 8000:24_000], FS)[1]
        for way in ("", "--queue small", "--share lab=."):
            same(submit(f"{flags} {way}")["output"], want, (name, way))
        same(detach_and_collect(f"{flags} --share lab=.")["output"], want, (name, "detached"))
        want = [
            signal.csd(reference[..., n : n + FS], x[:, n : n + FS], FS)[1] for n in (FS, 2 * FS)
        ]
        same(submit(f"{flags} --every 1s")["output"], want, (name, "--every"))
    assert not list(Path().glob(".fftq-*")), "a temporary copy is left"

    want = signal.csd(force, x, FS)[1] / signal.welch(force, FS)[1]
    same(submit("x.wav --op transfer --reference force.wav --plot h.svg")["output"], want, "H")
    assert "oherence" in Path("h.svg").read_text()
    got = submit("x.wav --op coherence --reference force.npy")
    same(got["output"], signal.coherence(force, x, FS)[1], "coherence")
    got = submit("x.wav --op csd --reference all --every 3s")
    want = signal.csd(x[:, None, :24_000], x[None, :, :24_000], FS)[1]
    same(got["output"][0], want, "all")
    same(np.array(got["lines"][0]["output"]) @ [1, 1j], want.reshape(4, -1), "all, as JSON")

    wavfile.write("fast.wav", 2 * FS, force)
    wavfile.write("short.wav", FS, force[:10_000])
    refused("x.wav --op csd --reference fast.wav", "its rate is 16000 Hz")
    refused("x.wav --op csd --reference fast.wav --every 1s", "its rate is 16000 Hz")
    refused("x.wav --op csd --reference short.wav", "10000 samples and the input has 30000")
    refused("x.wav --op csd --reference short.wav --every 1s", "ends before the input")
    refused("force.wav --op csd --reference pair.wav", "must have one channel")
    refused("x.wav --op csd --reference none.wav", "--reference none.wav: no such file")


def peaks():
    x, kernel = complex_noise(40_000), complex_noise(32)
    save_sigmf("x", x, {0: 1e6})
    kernel.tofile("kernel.cf32")
    values = np.abs(signal.correlate(x[800:].astype(complex), kernel))
    want, _ = signal.find_peaks(values, height=20, distance=48)
    assert len(want) < len(signal.find_peaks(values, height=20)[0])
    for distance in ("6ms", "48"):
        flags = f"--op correlate --kernel kernel.cf32 --threshold 20 --distance {distance}"
        rows = peak_rows(f"x.sigmf-meta --start 100ms {flags} --queue small")
        same(sorted(column(rows, "time")), (800 + want - 31) / FS, distance, 1e-9)

    # The tone at the centre is a peak only if the frequencies ascend.
    save_sigmf("x", x + 1, {0: 1e6})
    freqs, values = np.fft.fftshift(signal.welch(2 * (x + 1), FS, detrend=False), -1)
    found, _ = signal.find_peaks(values, distance=300 / (FS / 256))
    want = found[np.argsort(-values[found])][:6]
    rows = peak_rows("x.sigmf-meta --op psd --gain 2 --peaks 6 --distance 300Hz")
    same(np.array(column(rows, "frequency")) - 1e6, freqs[want], "300Hz", 1e-9)
    same(column(rows, "value"), values[want], "300Hz")
    assert freqs[want[0]] == 0

    for plot in ("", "--plot every.png"):
        stdout, _ = fftq(f"submit x.sigmf-meta --op psd --every 1s --peaks 2 --json {plot}")
        lines = [json.loads(line)["peaks"][0] for line in stdout.splitlines()]
        assert [(len(line), line[0]["frequency"]) for line in lines] == [(2, 1e6)] * 5, lines
    refused("x.sigmf-meta --op psd --peaks 1 --distance 1ms", "lie along frequency")
    refused("x.sigmf-meta --op convolve --kernel kernel.cf32 --peaks 1 --distance 1k", "along time")
    refused("x.sigmf-meta --op psd --bands 1M:1.001M --peaks 1 --distance 1k", "as a count")


def files_as_parameters():
    x, window = real_noise(2, 9000), random.random(300)
    wavfile.write("x.wav", FS, x.T)
    np.save("window.npy", window)
    np.savetxt("window.txt", window)
    for name in ("window.npy", "window.txt"):
        got = submit(f"x.wav --op psd --window {name} --noverlap 280")
        same(got["output"], signal.welch(x, FS, window, noverlap=280)[1], name)
    got = submit("x.wav --op resample --up 2 --down 3 --window window.npy")
    same(got["output"], signal.resample_poly(x, 2, 3, -1, window), "the taps of resample")
    refused("x.wav --op psd --window window.npy --nperseg 256", "the window has 300 values")
    refused("x.wav --op psd --window none.npy", "--window none.npy: no such file")

    images, kernel = real_noise(3, 20, 30), real_noise(4, 5)
    np.save("images.npy", images)
    np.save("kernel.npy", kernel)
    for op in ("convolve", "correlate"):
        got = submit(f"images.npy --op {op} --rank 2 --kernel kernel.npy --mode same")
        same(got["output"], [getattr(signal, op)(image, kernel, "same") for image in images], op)


def live_rows():
    x = real_noise(2, 20_100)
    wavfile.write("x.wav", FS, x.T)
    pipe = Path("x.wav").read_bytes()
    for average, overlap in (("mean", 100), ("max", 0)):
        flags = f"--op spectrogram --integrate 300ms --average {average} --noverlap {overlap}"
        _, times, frames = spectrogram(x[:, 800:], noverlap=overlap)
        group = round(0.3 * FS / (256 - overlap))
        groups = [slice(n, n + group) for n in range(0, len(times), group)]
        assert len(times) % group != 0, "the last row should be short"
        want = np.stack([getattr(np, average)(frames[:, g], 1) for g in groups], 1)
        times = [0.1 + times[g].mean() for g in groups]
        for source, stdin in (("x.wav", None), ("- --format wav", pipe)):
            got = submit(f"{source} {flags} --start 100ms", stdin)
            same(got["output"], want, (source, average))
            same(got["times"], times, (source, average), 1e-12)
        same([line["output"] for line in got["lines"]], want.swapaxes(0, 1), average)
        same([line["time"] for line in got["lines"]], times, average, 1e-12)

    flags = "--op spectrogram --integrate 300ms --peaks 2"
    want = peak_rows(f"x.wav {flags}")
    for plot in ("", "--plot rows.png"):
        rows = peak_rows(f"- --format wav {flags} {plot}", pipe)
        for name in ("channel", "time", "frequency", "value"):
            same(column(rows, name), column(want, name), (name, plot))
    refused(
        "- --format f32 --fs 8k --op spectrogram --integrate 1s", "before it gave one row", b"1234"
    )


def round_trips():
    np.save("window.npy", 0.5 + random.random(100))
    wavfile.write("real.wav", FS, real_noise(6000, 2))
    save_sigmf("iq", complex_noise(6000), {0: 1e6})
    real, iq = wavfile.read("real.wav")[1].T, np.fromfile("iq.sigmf-data", "c8")[None]
    for source, x in (("iq.sigmf-meta", iq), ("real.wav", real)):
        for flags in ("--window window.npy", "--nperseg 400 --noverlap 300 --nfft 513 --center"):
            fftq(f"submit {source} --op stft {flags} -o s.npz")
            got = submit("s.npz --op istft")
            same(got["output"], x, (source, flags))
            assert (got["fs"], got.get("fc", 0)) == (FS, 1e6 if x is iq else 0), got
            assert got["notes"] == "", got["notes"]

    # A flag wins over the file. Frames that were tapered once come back divided by one more taper.
    fftq("submit real.wav --op stft --window boxcar --nperseg 100 --noverlap 0 -o s.npz")
    got = submit("s.npz --op istft --window hamming")
    same(got["output"], real / np.tile(signal.get_window("hamming", 100), 60), "--window")
    fftq("submit real.wav --op stft -o s.npz")
    assert "add up to zero at 1 of" in submit("s.npz --op istft")["notes"]
    refused("s.npz --op istft --start 5", "give them to the stft")
    fftq("submit iq.sigmf-meta --op stft --shift -o s.npz")
    refused("s.npz --op istft", "without --shift")
    saved = detach_and_collect("real.wav --op stft --window window.npy")
    Path("out.npz").rename("s.npz")
    same(submit("s.npz --op istft")["output"], real, "a detached stft")
    np.savez("s.npz", **saved | {"window": np.empty(0)})
    refused("s.npz --op istft", "give that with --window")
    same(submit("s.npz --op istft --window window.npy")["output"], real, "a lost window")


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # SciPy says that complex input is two-sided
    globals()[sys.argv[1]]()
