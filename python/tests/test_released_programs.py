"""What a program that was written for fftq 0.1.0 may rely on."""

import fftq
import numpy as np
import pytest
from compare import assert_same
from fleet import OLD_BINARY
from scipy import signal


@pytest.mark.parametrize(
    ("op", "keywords"),
    [
        ("welch", {"window": "unknown"}),
        ("welch", {"window": None}),
        ("welch", {"window": ["kaiser", 5]}),
        ("welch", {"window": "gaussian"}),
        ("welch", {"window": ("gaussian", [1, 2])}),
        ("welch", {"window": 900.0}),
        ("welch", {"window": np.ones((2, 256))}),
        ("welch", {"window": np.ones(700)}),
        ("welch", {"window": np.ones(5), "nperseg": 9}),
        ("welch", {"window": np.zeros(256)}),
        ("welch", {"average": "unknown"}),
        ("welch", {"average": ["mean"]}),
        ("spectrogram", {"mode": "unknown"}),
        ("convolve", {"in2": np.ones((2, 2)), "mode": "unknown"}),
        ("convolve", {"in2": np.ones((3, 2)), "mode": "valid"}),
    ],
)
def test_wrong_choices_are_still_unsupported(client, op, keywords):
    with pytest.raises(fftq.UnsupportedError) as raised:
        getattr(client, op)(np.ones((2, 600)), **keywords)
    assert isinstance(raised.value, ValueError)  # as in SciPy


@pytest.mark.parametrize("keywords", [{"fs": None}, {"fs": "3"}, {"window": ("kaiser", None)}])
def test_what_is_no_number_is_a_type_error(client, keywords):
    with pytest.raises(TypeError):
        client.welch(np.ones(600), **keywords)


def test_an_empty_batch_has_the_bins_of_a_full_one(client):
    x = np.ones((1, 600))
    f, power = signal.welch(x)
    assert_same(client.welch(x[:0]), (f, power[:0]))
    f, t, powers = signal.spectrogram(x)
    assert_same(client.spectrogram(x[:0]), (f, t, powers[:0]))
    assert client.submit("psd", x[:0], peaks=1).result().output.size == 0


@pytest.mark.skipif(not OLD_BINARY, reason="FFTQ_TEST_OLD_BINARY names no released fftq")
@pytest.mark.parametrize("length", [600, 300_000], ids=["whole", "cut"])
def test_released_workers_do_the_old_and_refuse_the_new(idle_server, noise, length):
    idle_server.start_worker(binary=OLD_BINARY)
    x = noise((2, length))
    with fftq.Client(idle_server.url) as client:
        for op in ["welch", "spectrogram"]:
            assert_same(getattr(client, op)(x), getattr(signal, op)(x))
        assert_same(client.correlate(x, x[:1, :9]), signal.correlate(x, x[:1, :9]))
        for op, keywords in [
            ("welch", {"average": "median"}),
            ("welch", {"window": "bartlett"}),
            ("welch", {"window": np.ones(256)}),
            ("spectrogram", {"mode": "complex"}),
            ("convolve", {"in2": np.ones((2, 2))}),
        ]:
            with pytest.raises(fftq.UnsupportedError):
                getattr(client, op)(x, **keywords)
