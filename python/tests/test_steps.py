"""The steps that `submit` adds to an operation, on signals that are whole and that are cut."""

import pickle

import fftq
import numpy as np
import pytest
from compare import assert_same
from scipy import signal

FS = 8000.0

whole_and_cut = pytest.mark.parametrize("length", [3000, 40_001], ids=["whole", "cut"])


def run(client, op, *args, **keywords):
    result = client.submit(op, *args, **keywords).result()
    assert not result.flagged.any()
    return result


def frame_powers(x, **keywords):
    """Returns f, t and [..., frames, bins], with welch's frames."""
    f, t, powers = signal.spectrogram(x, FS, "hann", 256, 128, **keywords)
    return f, t, powers.swapaxes(-1, -2)


def expected_peaks(values, peaks=None, threshold=None, distance=None):
    indexes, _ = signal.find_peaks(values, height=threshold, distance=distance)
    if peaks is None:
        return indexes
    return indexes[np.argsort(-values[indexes], kind="stable")][:peaks]


@whole_and_cut
@pytest.mark.parametrize("average", ["mean", "max", "median"])
def test_steps_after_an_average(small_client, noise, length, average):
    x = noise((2, length), "c16")
    keywords = {"fs": FS, "average": average}
    if average == "max":
        f, _, powers = frame_powers(x, return_onesided=False)
        power = powers.max(axis=1)
    else:
        f, power = signal.welch(x, **keywords)
    f = np.fft.fftshift(f) + 1e6
    power = np.fft.fftshift(power, axes=-1)

    band = (1e6 - 1000, 1e6 + 500)  # each end is the frequency of a bin
    kept = (f >= band[0]) & (f <= band[1])
    result = run(small_client, "psd", x, **keywords, fc=1e6, band=band, gain=3, db=True)
    assert_same(result.output, (f[kept], 10 * np.log10(9 * power[:, kept])))
    assert_same(result.axes["frequency"], f[kept])

    bank = np.abs(noise((5, 246)))
    result = run(small_client, "psd", x, **keywords, shift=True, bins=(10, None), filters=bank)
    assert_same(result.output, (np.arange(5.0), power[:, 10:] @ bank.T))


@whole_and_cut
def test_values_of_cross_spectra(small_client, noise, length):
    x = noise(length)
    y = x + noise((2, length))
    _, cross = signal.csd(x, y)
    ratio = cross / signal.welch(x)[1]
    bank = np.abs(noise((3, 129)))
    for op, steps, want in [
        ("csd", {"filters": bank}, cross @ bank.T),
        ("csd", {"value": "magnitude", "filters": bank}, np.abs(cross) @ bank.T),
        ("csd", {"db": True, "db_floor": 3}, np.maximum(3, 10 * np.log10(np.abs(cross)))),
        ("transfer", {"value": "phase", "bins": (3, 90)}, np.angle(ratio[:, 3:90])),
        ("transfer", {"db": True}, 20 * np.log10(np.abs(ratio))),
        ("transfer", {"value": "power"}, np.abs(ratio) ** 2),
        ("coherence", {"db": True}, 10 * np.log10(signal.coherence(x, y)[1])),
    ]:
        got = run(small_client, op, x, y, **steps).output[1]
        np.testing.assert_allclose(got, want, rtol=1e-10, atol=1e-12, strict=True)


@whole_and_cut
@pytest.mark.parametrize("average", ["mean", "median"])
def test_the_amplitude_of_a_tone(small_client, length, average):
    x = 0.25 + 0.5 * np.sin(2 * np.pi * 1000 * np.arange(length) / FS)
    keywords = {"fs": FS, "scaling": "amplitude", "detrend": False, "window": "hann"}
    _, amplitudes = small_client.welch(x, average=average, **keywords)
    np.testing.assert_allclose(amplitudes[[0, 32]], [0.25, 0.5])
    _, _, rows = small_client.spectrogram(x, **keywords)
    np.testing.assert_allclose(rows[32], 0.5)
    _, _, rows = run(small_client, "spectrogram", x, integrate=3, **keywords).output
    np.testing.assert_allclose(rows[[0, 32]].T, [[0.25, 0.5]] * rows.shape[1])


@pytest.mark.parametrize(
    ("bands", "dtype", "keywords"),
    [
        ("mel,20", "f8", {"average": "max"}),
        ("mel,9,300,3.5k", "f8", {"scaling": "amplitude"}),
        ("octave,3", "f8", {"average": "median", "scaling": "spectrum"}),
        ("octave,2,100,1k", "f8", {"average": "max"}),
        ("0:20,110.5:4kHz", "f8", {"average": "max", "nfft": 301}),
        ("996k:999k,999k:1.004M", "c16", {"average": "max", "fc": 1e6}),
        ("octave,1", "f8", {"db": True}),
    ],
)
def test_the_clients_bands_are_the_workers(client, small_client, noise, bands, dtype, keywords):
    x = noise(20_000, dtype)
    whole, cut = (run(c, "psd", x, FS, bands=bands, **keywords) for c in (client, small_client))
    np.testing.assert_allclose(cut.output, whole.output, rtol=1e-11)


@pytest.mark.parametrize("scaling", ["density", "spectrum"])
def test_a_band_has_the_power_of_its_tone(client, scaling):
    x = 2 * np.sin(2 * np.pi * 1000 * np.arange(8000) / FS)
    f, power = run(client, "psd", x, FS, scaling=scaling, bands="octave,1,400,2k").output
    np.testing.assert_allclose(f, [10**2.7, 1000, 10**3.3])
    np.testing.assert_allclose(power, [0, 2, 0], atol=1e-9)


@pytest.mark.parametrize("average", ["mean", "max"])
@pytest.mark.parametrize(
    ("length", "group"), [(3000, 4), (40_001, 7), (40_001, 140), (40_001, 999)]
)
def test_integrated_rows(small_client, noise, length, group, average):
    x = noise((2, length))
    f, t, powers = frame_powers(x)
    starts = range(0, len(t), group)
    rows = np.stack([getattr(powers[:, i : i + group], average)(axis=1) for i in starts], 1)
    times = np.array([t[i : i + group].mean() for i in starts])
    args = (small_client, "spectrogram", x, FS, "hann", 256, 128)
    keywords = {"integrate": (group + 0.3) * 128 / FS, "average": average}

    result = run(*args, **keywords, band=(None, 1000), db=True)
    assert_same(result.output, (f[:33], times, 10 * np.log10(rows[..., :33].swapaxes(1, 2))))
    assert list(result.axes) == ["time", "frequency"]

    table = run(*args, **keywords, peaks=2).output
    found = np.array([[expected_peaks(row, 2) for row in array] for array in rows])
    assert table.dtype.names == ("array", "index", "time", "frequency", "value")
    assert_same(table["array"], np.repeat([0, 1], 2 * len(times)))
    assert_same(table["time"], np.tile(np.repeat(times, 2), 2))
    assert_same(table["frequency"], f[found].ravel())
    assert_same(table["value"], np.take_along_axis(rows, found, -1).ravel())


RULES = [
    {"peaks": 4},
    {"threshold": 1.0},
    {"threshold": 0.5, "distance": 30},
    {"peaks": 7, "distance": 9000},
    {"threshold": 1e9},
]


@whole_and_cut
@pytest.mark.parametrize("rule", RULES, ids=str)
def test_peaks_are_scipys(small_client, noise, length, rule):
    x = noise((length, 2))
    h = noise((9, 1))
    lags = signal.correlation_lags(length, 9, "same")
    for op, args, keywords, values, name, coordinates in [
        ("correlate", (x, h, "same"), {}, signal.correlate(x, h, "same"), "time", lags / FS),
        (
            "psd",
            (x,),
            {"axis": 0, "gain": 65},
            65**2 * signal.welch(x, FS, axis=0)[1],
            "frequency",
            np.fft.rfftfreq(256, 1 / FS),
        ),
    ]:
        table = run(small_client, op, *args, fs=FS, **keywords, **rule).output
        for array, column in enumerate(values.T):
            rows = table[table["array"] == array]
            indexes = expected_peaks(column, **rule)
            assert rows["index"].tolist() == indexes.tolist()
            assert_same((rows[name], rows["value"]), (coordinates[indexes], column[indexes]))


@pytest.mark.parametrize("shift", range(3))
def test_a_peak_on_a_cut_is_found_once(small_client, shift):
    # Every third sample is a peak, so one of the shifts puts one on each side of every cut.
    x = np.roll(np.tile([0.0, 1, 2], 15_000), shift)
    table = run(small_client, "resample", x, 1, 1, threshold=0).output
    assert table["index"].tolist() == expected_peaks(x).tolist()


def test_level_peaks_across_cuts(small_client):
    rng = np.random.default_rng(5)
    lengths = rng.choice([1, 2, 700, 3000, 20_000], 40)
    x = np.repeat(rng.integers(0, 4, 40), lengths).astype("f8")
    table = run(small_client, "resample", x, 1, 1, threshold=0).output
    assert table["index"].tolist() == expected_peaks(x).tolist()


def test_peaks_of_many_arrays_and_frames(small_client, noise):
    x = noise((3, 1, 900), "f4")
    y = noise((3, 4, 900), "f4")
    table = run(small_client, "csd", x, y, peaks=1).output  # its arrays go out in another order
    magnitudes = np.abs(signal.csd(x, y)[1]).reshape(12, -1)
    assert table["array"].tolist() == list(range(12))
    assert table["index"].tolist() == [expected_peaks(row, 1)[0] for row in magnitudes]

    x = noise((400, 256))
    table = run(small_client, "rfft", x, peaks=1).output
    assert table["array"].tolist() == list(range(400))
    assert table["index"].tolist() == [expected_peaks(row, 1)[0] for row in np.abs(np.fft.rfft(x))]

    f, t, powers = frame_powers(x.ravel())
    table = run(small_client, "spectrogram", x.ravel(), FS, "hann", 256, 128, peaks=1).output
    assert_same(table["time"], t)
    assert_same(table["frequency"], f[[expected_peaks(row, 1)[0] for row in powers]])


@whole_and_cut
@pytest.mark.parametrize("dtype", ["f8", "c16"])
def test_tuning(small_client, noise, length, dtype):
    x = noise((2, length), dtype)
    result = run(small_client, "resample", x, fs=FS, fc=1e6, tune=1e6 + 1234.5, rate=1200)
    moved = x * np.exp(-2j * np.pi * 1234.5 / FS * np.arange(length))
    want = signal.resample_poly(moved, 3, 20, axis=-1)
    np.testing.assert_allclose(result.output, want, rtol=0, atol=1e-10, strict=True)
    assert_same(result.axes["time"], np.arange(want.shape[1]) / 1200)


def test_steps_after_other_operations(client, noise):
    x = noise((3, 6, 300))
    matrix = noise((300, 4), "c16")
    assert_same(run(client, "matmul", x, matrix, value="power").output, np.abs(x @ matrix) ** 2)
    assert_same(run(client, "hilbert", x, value="magnitude").output, np.abs(signal.hilbert(x)))
    counts = noise(50, "i2")
    assert_same(
        run(client, "convolve", counts, [1, 1], gain=0.5).output, np.convolve(counts, [0.5, 0.5])
    )

    out = np.empty(x.shape)
    result = run(client, "fft2", x, fs=FS, shift=True, db=True, out=out)
    assert_same(out, 20 * np.log10(np.abs(np.fft.fftshift(np.fft.fft2(x), (1, 2)))))
    axes = pickle.loads(pickle.dumps(result)).axes
    assert_same(axes["frequency_0"], np.fft.fftshift(np.fft.fftfreq(6)))
    assert_same(axes["frequency_1"], np.fft.fftshift(np.fft.fftfreq(300, 1 / FS)))

    result = run(client, "stft", x, nperseg=100, center=True, fs=FS, bands="mel,8")
    assert result.output.shape == (3, 6, 7, 8)
    assert_same(result.axes["time"], np.arange(7) * 50 / FS)


def test_a_flag_that_is_off_adds_no_step(client, noise):
    x = noise(64)
    result = run(client, "fft", x, db=np.False_, shift=0, peaks=None)
    assert_same(result.output, np.fft.fft(x))


def test_steps_by_reference(new_fleet, noise, tmp_path, told):
    fleet = new_fleet()
    fleet.start_worker("--share", f"data={tmp_path}")
    x = noise(700_000, "f4")
    np.save(tmp_path / "x.npy", x)
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    with fftq.Client(fleet.url, shares={"data": tmp_path}, max_job_bytes=2 << 20) as client:
        np.save(tmp_path / "spectra.npy", client.stft(mapped, center=True))
        spectra = np.load(tmp_path / "spectra.npy", mmap_mode="r")
        assert_same(client.istft(spectra, center=True), x[:699_904])
        assert "by reference" in told()
        table = run(client, "correlate", mapped, x[400_000:400_500], threshold=300).output
        assert table["time"].tolist() == [400_000]
        assert "by reference" in told()


@pytest.mark.parametrize(
    ("op", "keywords", "error", "text"),
    [
        ("psd", {"peeks": 1}, TypeError, "takes no 'peeks'"),
        ("psd", {"peaks": 0}, ValueError, "peaks is 0"),
        ("psd", {"peaks": 1.5}, ValueError, "whole number"),
        ("psd", {"threshold": np.nan}, ValueError, "finite"),
        ("psd", {"distance": 3}, ValueError, "needs peaks or threshold"),
        ("psd", {"db_floor": -3}, ValueError, "needs db"),
        ("psd", {"gain": 0}, ValueError, "positive"),
        ("psd", {"value": "phase"}, ValueError, "gives a power"),
        ("psd", {"band": (2, 3)}, ValueError, "has no bin"),
        ("psd", {"band": "12"}, ValueError, "pair of numbers"),
        ("psd", {"bins": (5, 500)}, ValueError, r"part of \(0, 129\)"),
        ("psd", {"bins": (1, 2), "band": (0, 1)}, ValueError, "both"),
        ("psd", {"filters": np.ones((2, 3))}, ValueError, "129 bins"),
        ("psd", {"bands": "mel,8"}, ValueError, "give fs"),
        ("psd", {"bands": "bark,8"}, ValueError, "use mel,N"),
        ("psd", {"bands": "0:9"}, ValueError, "only 0 to 0.5"),
        ("psd", {"bands": "0:0.1", "scaling": "amplitude"}, ValueError, "add up a power"),
        ("psd", {"integrate": 1}, ValueError, "is for spectrogram"),
        ("spectrogram", {"average": "max"}, ValueError, "needs integrate"),
        ("spectrogram", {"integrate": 1, "average": "median"}, ValueError, "'mean' or 'max'"),
        ("csd", {"reference": 3}, ValueError, "from 1 to 2"),
        ("csd", {"reference": 1, "value": "power"}, ValueError, "product"),
        ("fft", {"value": "phase", "db": True}, ValueError, "db needs"),
        ("fft", {"value": "complex", "peaks": 1}, ValueError, "real values"),
        ("fft", {"peaks": 1, "out": np.empty((2, 300))}, ValueError, "no out"),
        ("fft2", {"peaks": 1}, ValueError, "one axis"),
        ("ifft", {"band": (0, 1)}, ValueError, "needs a spectrum"),
        ("ihfft", {"db": True}, fftq.UnsupportedError, "no steps"),
        ("hilbert", {"bins": (0, 1)}, ValueError, "gives a signal"),
        ("istft", {}, ValueError, "129 or 256 bins"),
        ("stft", {"nperseg": 400}, ValueError, "too few"),
        ("resample", {}, ValueError, "needs a rate"),
        ("resample", {"rate": 5}, ValueError, "sample rate"),
        ("resample", {"tune": 5}, ValueError, "only -0.5 to 0.5"),
    ],
)
def test_refusals_come_before_any_job(client, op, keywords, error, text):
    with pytest.raises(error, match=text):
        client.submit(op, np.ones((2, 300)), **keywords)
