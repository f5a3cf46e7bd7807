"""A call that is written for SciPy works, or its error says what would."""

import asyncio
import inspect

import fftq
import numpy as np
import pytest
import scipy.fft
from compare import assert_same
from fleet import TIMEOUT
from scipy import signal

NAMESAKES = ["stft", "istft"]
METHODS = [
    (name, getattr(module, name))
    for module in (scipy.fft, signal)
    for name in module.__all__
    if hasattr(fftq.Client, name) and name not in NAMESAKES
]


def defaults_of(function):
    parameters = inspect.signature(function).parameters.values()
    return {p.name: p.default for p in parameters if p.default is not p.empty}


@pytest.mark.parametrize(("name", "function"), METHODS, ids=[name for name, _ in METHODS])
def test_every_argument_is_taken_by_name_and_by_position(client, noise, name, function):
    x = noise((4, 300))
    required = {"x": x, "y": noise((4, 300)), "in1": x, "in2": noise((1, 9)), "up": 2, "down": 3}
    signature = inspect.signature(function)
    keywords = {key: required[key] for key in signature.parameters if key in required}
    keywords |= defaults_of(function)
    bound = signature.bind(**keywords)
    want = function(**keywords)

    method = getattr(client, name)
    assert_same(method(**keywords), want)
    assert_same(method(*bound.args, **bound.kwargs), want)
    assert_same(client.submit(name, **keywords).result(TIMEOUT).output, want)


def test_the_hints_of_a_transform_are_ignored(fleet, client, noise):
    x = noise((4, 30))
    want = scipy.fft.fftn(x, 8, 1)
    keywords = {"x": x, "s": 8, "axes": 1, "overwrite_x": True, "workers": -1}

    async def call():
        async with fftq.AsyncClient(fleet.url) as other:
            return await other.fftn(**keywords)

    assert_same(client.fftn(x, 8, 1, None, True, 2), want)
    assert_same(asyncio.run(call()), want)
    assert_same(client.collect(client.detach("fftn", **keywords), remove=True).output, want)
    with pytest.raises(fftq.UnsupportedError, match="leave out plan"):
        client.fft(x, plan=object())


@pytest.mark.parametrize("name", [*NAMESAKES, "resample"])
def test_a_namesake_refuses_what_only_scipy_takes(client, noise, name):
    x = noise((4, 129))
    own = inspect.signature(fftq._operations.OPERATIONS[name]).parameters
    scipys = list(inspect.signature(getattr(signal, name)).parameters)
    calls = [((), {key: 1}) for key in scipys if key not in own]
    calls.append(((1,) * (len(scipys) - 1), {}))

    for args, keywords in calls:
        text = f"not scipy.signal.{name}, and does not take {' '.join(keywords)}"
        if "fs" not in keywords:  # that is a step
            with pytest.raises(fftq.UnsupportedError, match=text):
                client.submit(name, x, *args, **keywords)
        if name in NAMESAKES:
            with pytest.raises(TypeError, match=text):
                getattr(client, name)(x, *args, **keywords)


def test_the_advice_for_scipys_stft_and_istft_holds(client, noise):
    x = noise((3, 2048))
    got = client.spectrogram(
        x, 8000, "hann", 64, 32, detrend=False, scaling="spectrum", mode="complex"
    )
    assert_same(got, signal.stft(x, 8000, nperseg=64, boundary=None, padded=False))

    w = signal.get_window("hann", 64)
    _, _, zxx = signal.stft(x, nperseg=64)
    got = client.istft(zxx.swapaxes(-1, -2) * w.sum(), window=w, center=True)
    assert_same(got, signal.istft(zxx)[1])
    with pytest.raises(ValueError, match="swap its last two axes"):
        client.istft(zxx, window=w)


def test_a_method_names_submit_for_a_step(client):
    with pytest.raises(TypeError, match=r"takes no 'db'.*submit\('welch'"):
        client.welch(np.ones(300), db=True)
