"""SciPy's own tests of its spectra, from its installed package, with the client in its place."""

from types import SimpleNamespace

import fftq
import numpy as np
import pytest
from compare import IS_REPEATABLE
from scipy import signal
from scipy.signal.tests import test_spectral

pytestmark = pytest.mark.filterwarnings("error")  # as in SciPy's own runs

FUNCTIONS = ["welch", "csd", "coherence", "spectrogram"]

# These pass a function as `detrend`, which workers cannot call.
REFUSED = [
    "test_no_detrending",
    "test_detrend_external",
    "test_detrend_external_nd_m1",
    "test_detrend_external_nd_0",
]

TESTS = [
    pytest.param(suite, name, id=f"{suite.__name__}.{name}")
    for suite in (
        test_spectral.TestWelch,
        test_spectral.TestCSD,
        test_spectral.TestCoherence,
        test_spectral.TestSpectrogram,
    )
    for name in vars(suite)
    if name.startswith("test_")
]


@pytest.fixture
def calls(client, monkeypatch):
    """Puts the client's methods where SciPy's tests look for functions, and lists their calls."""
    made = []

    def recorded(name):
        def call(*args, **keywords):
            made.append(name)
            return getattr(client, name)(*args, **keywords)

        return call

    methods = {name: recorded(name) for name in FUNCTIONS}
    for name, method in methods.items():
        monkeypatch.setattr(test_spectral, name, method)
    monkeypatch.setattr(test_spectral, "signal", SimpleNamespace(**vars(signal) | methods))
    np.random.seed(1)  # some of the tests draw from the global generator
    return made


@pytest.mark.parametrize(("suite", "name"), TESTS)
def test_scipys_own(calls, suite, name):
    if name == "test_axis_rolling" and not IS_REPEATABLE:
        pytest.skip("it compares several runs bit for bit")
    test = getattr(suite(), name)
    if name in REFUSED:
        with pytest.raises(fftq.UnsupportedError, match="cannot call a function"):
            test()
    else:
        test()
    assert calls
