import asyncio
import inspect

import fftq
import numpy as np
import pytest
from compare import assert_repeated, assert_same
from scipy import signal

SPECTRA = ["welch", "spectrogram"]
CONVOLUTIONS = ["convolve", "correlate"]


@pytest.mark.parametrize(
    "op", [*SPECTRA, *CONVOLUTIONS, "csd", "coherence", "fftconvolve", "hilbert", "resample_poly"]
)
def test_signatures_are_scipys(client, op):
    def defaults(function):
        parameters = inspect.signature(function).parameters.values()
        return [(p.name, p.default) for p in parameters if p.name != "out"]

    assert defaults(getattr(client, op)) == defaults(getattr(signal, op))


@pytest.mark.filterwarnings("ignore:Input data is complex")
@pytest.mark.parametrize("op", SPECTRA)
@pytest.mark.parametrize("dtype", ["i2", "i4", "f4", ">f8", "c8"])
def test_spectra(client, noise, op, dtype):
    x = noise((2, 700, 3), dtype)
    for keys in (
        {},
        {"fs": 48e3, "window": ("kaiser", 8.6), "nperseg": 65, "nfft": 99, "noverlap": 0},
        {"window": "hamming_symmetric", "detrend": "linear", "scaling": "spectrum"},
        {"window": "rect", "detrend": False, "return_onesided": False, "nperseg": 33},
        {"window": np.linspace(1, 2, 50), "noverlap": -7},
    ):
        assert_same(getattr(client, op)(x, axis=1, **keys), getattr(signal, op)(x, axis=1, **keys))


@pytest.mark.parametrize("op", SPECTRA)
def test_a_short_signal_is_one_frame(client, noise, op):
    x = noise(100)
    with pytest.warns(UserWarning, match="nperseg") as caught:
        assert_same(getattr(client, op)(x), getattr(signal, op)(x))
    assert caught[0].filename == __file__


@pytest.mark.parametrize("op", SPECTRA)
@pytest.mark.parametrize("nperseg", [200, 40_000])
def test_long_spectra(small_client, noise, op, nperseg):
    x = noise((90_001, 2))
    keys = {"nperseg": nperseg, "axis": 0}
    assert_same(getattr(small_client, op)(x, **keys), getattr(signal, op)(x, **keys))


@pytest.mark.parametrize("mode", ["complex", "magnitude", "angle", "phase"])
@pytest.mark.parametrize(
    ("length", "dtype"), [(700, "f8"), (20_001, "c16")], ids=["whole", "split"]
)
def test_the_modes_of_a_spectrogram(small_client, noise, mode, length, dtype):
    x = 3 + noise((length, 2), dtype)
    keys = {"fs": 50, "axis": 0, "mode": mode, "return_onesided": dtype == "f8"}
    for more in ({"window": "hann"}, {"scaling": "spectrum", "detrend": "linear", "nfft": 301}):
        f, t, got = small_client.spectrogram(x, **keys, **more)
        want = signal.spectrogram(x, **keys, **more)
        if mode in ("complex", "magnitude"):
            assert_same((f, t, got), want)
            continue
        # The angle of a negative real bin is π or −π by its rounding, so whole turns do not count.
        np.testing.assert_allclose(np.exp(1j * got), np.exp(1j * want[2]), atol=1e-9, strict=True)
        largest = np.abs(np.diff(got, axis=0) if mode == "phase" else got).max()
        assert 3 < largest <= np.pi + 1e-9


WINDOWS = [
    *("bth", "bart", "blk", "bkh", "bman", "ones", "halfcosine", "poisson", "flt"),
    *("ham", "han", "sinc", "nut", "par", "taylor", "tri", "tuk"),
    ("cheb", 80),
    ("dpss", 3),
    ("exponential", None, 9.5),
    ("exponential", 4, 20),
    ("gauss", 7),
    ("general cosine", [1, 1.9, 0.3]),
    ("general gauss", 1.5, 7),
    ("general_hamming_symmetric", 0.6),
    ("kbd_symmetric", 4),
    ("ksr", 5),
    ("taylor", 5, 40, False),
]


def test_all_of_scipys_windows(client, noise):
    x = noise(300)
    for window in WINDOWS:
        _, got = client.welch(x, window=window, nperseg=64)
        _, want = signal.welch(x, window=window, nperseg=64)
        np.testing.assert_allclose(got, want, rtol=0, atol=1e-10, err_msg=str(window))


@pytest.mark.parametrize("window", ["hanning", ("hann", 1), "gaussian", ("dpss", -1), (), [[1, 2]]])
def test_a_wrong_window_is_a_value_error(client, window):
    with pytest.raises(ValueError, match="window"):
        client.welch(np.ones(300), window=window)


@pytest.mark.parametrize("length", [900, 1000, 40_000, 40_100])
def test_medians(small_client, noise, length, monkeypatch):
    monkeypatch.setattr("fftq._split.median._MEMORY_BYTES", 50_000)  # so that it takes passes
    x = noise((3, length), "f4")
    x[1, length // 2] = np.nan
    result = small_client.submit("welch", x, nperseg=200, average="median").result()
    assert result.metrics["status"].tolist() == [0, 2, 0]
    assert np.isnan(result.output[1][1]).all()
    assert_same(result.output[1][::2], signal.welch(x[::2], nperseg=200, average="median")[1])


def test_a_copy_by_resample_poly_is_exact_or_refused(client):
    for x in [np.array([2**53, -3]), np.ones(0, "i2")]:
        assert_same(client.resample_poly(x, 2, 2), x)
    with pytest.raises(fftq.UnsupportedError, match="too large"):
        client.resample_poly(np.array([2**53 + 1, -3]), 2, 2)


def test_empty_inputs(client):
    x = np.ones((3, 0))
    with pytest.raises(ValueError, match="needs samples"):  # as in SciPy
        client.spectrogram(x)
    with pytest.warns(UserWarning, match="nperseg"):
        assert_same(client.spectrogram(x.T), signal.spectrogram(x.T))
    assert_same(client.coherence(x, x), signal.coherence(x, x))
    assert_same(client.fftconvolve(x, x), signal.fftconvolve(x, x))
    assert_same(client.hilbert(x.T), signal.hilbert(x.T))
    assert_same(client.resample_poly(x.T, 2, 3), signal.resample_poly(x.T, 2, 3))
    assert_same(client.resample_poly(x, 2, 3), signal.resample_poly(x, 2, 3))


@pytest.mark.parametrize("dtype", ["i2", "f4", ">f8"])
def test_hilbert(small_client, noise, dtype):
    x = noise((101, 300), dtype)
    for keys in ({}, {"axis": 0}, {"N": 64}, {"N": 128, "axis": 0}):
        assert_same(small_client.hilbert(x, **keys), signal.hilbert(x, **keys))


@pytest.mark.parametrize("length", [1, 333, 30_011])
def test_resample_poly(small_client, noise, length):
    rng = np.random.default_rng(length)
    windows = [("kaiser", 5.0), "hamming", 8.6, rng.normal(size=32), np.ones(1, "f4")]
    for window, dtype in zip(windows, ["f4", "i2", "c16", "f4", "c8"], strict=True):
        x = noise((length, 2), dtype)
        up, down = rng.integers(1, [5, 12])
        want = signal.resample_poly(x, up, down, window=window)
        assert_same(small_client.resample_poly(x, up, down, window=window), want)
    assert_same(small_client.resample_poly(x.real.astype("i2"), 3, 3), x.real.astype("i2"))


@pytest.mark.parametrize("length", [500, 20_011], ids=["whole", "split"])
@pytest.mark.parametrize(
    ("dtype", "keys"),
    [
        ("f4", {"center": True}),
        ("c16", {"window": "hamming", "nperseg": 75, "noverlap": 50, "nfft": 80}),
        ("f8", {"window": np.linspace(1, 2, 51), "noverlap": 3, "center": True}),
    ],
)
def test_istft_inverts_stft(small_client, noise, length, dtype, keys):
    x = noise((length, 2), dtype).T
    window = keys.get("window", "hann")
    if isinstance(window, str):
        window = signal.get_window(window, keys.get("nperseg", 256))
    reach = window.size // 2 if keys.get("center") else 0
    hop = window.size - keys.get("noverlap", 128)
    padded = np.pad(x, [(0, 0), (reach, reach)], "reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, window.size, -1)[:, ::hop]
    transform = np.fft.fft if dtype == "c16" else np.fft.rfft

    spectra = small_client.stft(x, **keys)
    assert_same(spectra, transform(frames * window.astype(x.real.dtype), keys.get("nfft")))
    covered = (frames.shape[1] - 1) * hop + window.size - 2 * reach
    for layout in (spectra, np.asfortranarray(spectra)):
        assert_same(small_client.istft(layout, **keys), x[:, :covered])


def test_the_async_client_has_the_same_methods(fleet, noise):
    def methods(cls):
        return {name for name in vars(cls) if not name.startswith("_")}

    async def run():
        async with fftq.AsyncClient(fleet.url, queue="small") as client:
            return await client.welch(x, average="median"), await client.submit("psd", x, peaks=1)

    assert methods(fftq.AsyncClient) == methods(fftq.Client)
    x = noise(30_000) + np.sin(np.arange(30_000) * np.pi / 4)
    median, peaks = asyncio.run(run())
    assert_same(median, signal.welch(x, average="median"))
    assert peaks.output["frequency"].tolist() == [0.125]


def test_scipys_aliases_are_accepted(client, noise):
    x = noise(999)
    options = {"window": ("kaiser", -3), "detrend": "l"}
    assert_same(client.welch(x, **options)[1], signal.welch(x, **options)[1])


def test_a_long_average_has_the_same_bits_every_time(small_client, noise):
    x = noise(200_000)
    futures = [small_client.submit("welch", x, nperseg=16) for _ in range(4)]
    for future in futures[1:]:
        assert_repeated(future.result().output, futures[0].result().output)


@pytest.mark.parametrize("length", [1000, 100_000])
def test_a_power_too_large_for_its_type_is_flagged(small_client, noise, length):
    x = noise((2, length), "f4")
    x[1] *= 1e30
    assert small_client.submit("welch", x).result().metrics["status"].tolist() == [0, 3]


def test_a_piece_flags_its_whole_array(small_client, noise):
    x = noise((3, 20_000))
    x[1, 9_000] = np.inf
    assert small_client.submit("welch", x).result().metrics["status"].tolist() == [0, 2, 0]


@pytest.mark.parametrize("op", CONVOLUTIONS)
@pytest.mark.parametrize("mode", ["full", "same", "valid"])
def test_convolutions(client, noise, op, mode):
    shapes = [(50, 8), (7, 50), (8, 51), (6, 6), (5, 1), (1, 4), ((3, 40, 2), (1, 5, 1))]
    dtypes = [("f4", "f4"), ("f4", "c16"), ("c16", "f8"), ("c8", "c8"), ("i8", "i2"), ("?", "u1")]
    for a, b in shapes:
        for a_type, b_type in dtypes:
            x = noise(a, a_type)
            h = noise(b, b_type)
            # SciPy's FFT method would transform a float32 in single precision.
            wide = np.result_type(x, h)
            want = getattr(signal, op)(x.astype(wide), h.astype(wide), mode)
            assert_same(getattr(client, op)(x, h, mode), want)


@pytest.mark.parametrize("op", [*CONVOLUTIONS, "fftconvolve"])
@pytest.mark.parametrize("mode", ["full", "same", "valid"])
def test_images(client, noise, op, mode):
    for a, b, dtype in [
        ((9, 12), (4, 3), "i2"),
        ((3, 4), (8, 9), "c16"),
        ((9, 5, 8), (3, 1, 2), "f4"),
    ]:
        x = noise(a, dtype)
        h = noise(b, dtype)
        assert_same(getattr(client, op)(x, h, mode), getattr(signal, op)(x, h, mode))


@pytest.mark.parametrize("mode", ["full", "same", "valid"])
def test_fftconvolve_along_some_axes(small_client, noise, mode):
    for a, b, axes in [(30_000, 77, None), ((40, 3), (5, 1), 0), ((2, 9, 8), (1, 3, 4), (-1, 1))]:
        x = noise(a, "i2")
        h = noise(b)
        assert_same(
            small_client.fftconvolve(x, h, mode, axes), signal.fftconvolve(x, h, mode, axes)
        )


@pytest.mark.parametrize("op", CONVOLUTIONS)
@pytest.mark.parametrize(("length", "taps"), [(30_000, 100), (100, 30_000), (50_000, 20_000)])
def test_long_convolutions_and_large_kernels(small_client, noise, op, length, taps):
    x = noise(length, "c16")
    h = noise(taps, "c16")
    for mode in ("full", "same", "valid"):
        assert_same(getattr(small_client, op)(x, h, mode), getattr(signal, op)(x, h, mode))


@pytest.mark.parametrize(
    "call",
    [
        lambda c, x: c.welch(x, window=np.ones(256, complex)),
        lambda c, x: c.welch(x, detrend=lambda frame: frame),
        lambda c, x: c.convolve(np.ones((2, 2, 2)), np.ones((2, 2, 2))),
        lambda c, x: c.fftconvolve(x, x, axes=1),
        lambda c, x: c.resample_poly(x, 1, 2, padtype="line"),
        lambda c, x: c.resample_poly(x, 1, 2, window="hann_periodic"),
        lambda c, x: c.resample_poly(x, 1, 10**6),
        lambda c, x: c.convolve([2**40], [2**20]),
    ],
)
def test_what_workers_cannot_do_is_refused(client, call):
    with pytest.raises(fftq.UnsupportedError):
        call(client, np.ones((2, 300)))
