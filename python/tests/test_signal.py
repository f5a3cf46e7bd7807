import inspect

import fftq
import numpy as np
import pytest
from compare import assert_same
from scipy import signal

SPECTRA = ["welch", "spectrogram"]
CONVOLUTIONS = ["convolve", "correlate"]


@pytest.mark.parametrize("op", [*SPECTRA, "csd", *CONVOLUTIONS])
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


def test_scipys_aliases_are_accepted(client, noise):
    x = noise(999)
    options = {"window": ("kaiser", -3), "detrend": "l"}
    assert_same(client.welch(x, **options)[1], signal.welch(x, **options)[1])


def test_a_long_average_has_the_same_bits_every_time(small_client, noise):
    x = noise(200_000)
    futures = [small_client.submit("welch", x, nperseg=16) for _ in range(4)]
    assert len({future.result().output[1].tobytes() for future in futures}) == 1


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
        lambda c, x: c.welch(x, average="median"),
        lambda c, x: c.welch(x, window="bartlett"),
        lambda c, x: c.welch(x, window=np.ones(256)),
        lambda c, x: c.welch(x, detrend=lambda frame: frame),
        lambda c, x: c.spectrogram(x, mode="complex"),
        lambda c, x: c.convolve(x, x),
        lambda c, x: c.convolve([2**40], [2**20]),
    ],
)
def test_what_workers_cannot_do_is_refused(client, call):
    with pytest.raises(fftq.UnsupportedError):
        call(client, np.ones((2, 300)))
