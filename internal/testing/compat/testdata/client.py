"""Compare every method of the Python clients with NumPy and SciPy: client.py TREE

The package `fftq` must come from TREE. The server, the queue and the user come from the variables.
"""

import asyncio
import sys
from pathlib import Path
from typing import Any

import fftq
import numpy as np
import scipy.fft
from scipy import signal

rng = np.random.default_rng(1)
cube = rng.normal(size=(40, 12, 30))
# Streams of 1 MiB make a client cut the long signals, and send the large array as a blob.
long = rng.normal(size=(2, 40_000))
large = rng.normal(size=1 << 18)
taps = rng.normal(size=(1, 31))
many_taps = rng.normal(size=(1, 9000))


def compare(name: str, got: Any, want: Any) -> None:
    if isinstance(want, tuple):
        for got_part, want_part in zip(got, want, strict=True):
            compare(name, got_part, want_part)
        return
    tolerance = 1000 * np.finfo(want.dtype).eps * np.abs(want).max()
    np.testing.assert_allclose(got, want, rtol=0, atol=tolerance, err_msg=name, strict=True)


def check_methods(client: fftq.Client) -> None:
    def check(library: Any, method: str, /, *args: Any, **keywords: Any) -> None:
        got = getattr(client, method)(*args, **keywords)
        compare(f"{method} {keywords}", got, getattr(library, method)(*args, **keywords))

    for transform in ("fft", "ifft", "rfft", "irfft"):
        for suffix in ("", "2", "n"):
            check(np.fft, transform + suffix, cube)
    check(np.fft, "fft", cube.astype(np.complex64), n=50, axis=1, norm="ortho")
    check(np.fft, "rfft", large, norm="forward")
    check(signal, "welch", long)
    check(signal, "welch", long, 48e3, ("kaiser", 8.6), 400, 100, 512, "linear", scaling="spectrum")
    check(signal, "spectrogram", long)
    check(signal, "spectrogram", long.astype(np.float32), 8e3, "hamming", 100, detrend=False)
    for mode in ("full", "same", "valid"):
        check(signal, "convolve", long, taps, mode=mode)
        check(signal, "correlate", long, taps * 1j, mode=mode)
    check(signal, "convolve", long, many_taps, method="fft")
    with scipy.fft.set_backend(client, only=True):
        compare("the SciPy backend", scipy.fft.fft2(cube), np.fft.fft2(cube))


def check_metrics(client: fftq.Client) -> None:
    x = cube[0].copy()
    x[3, 0] = np.nan
    result = client.submit("fft", x, verify="full", tolerance=1e-12).result()
    assert np.flatnonzero(result.flagged).tolist() == [3], result.metrics
    assert result.metrics["status"][3] == 2, result.metrics
    for name in ("roundtrip_l2", "roundtrip_max", "checksum"):
        assert result.metrics[name][~result.flagged].max() < 1e-12, (name, result.metrics)


async def check_async() -> None:
    async with fftq.AsyncClient(progress=False) as client:
        spectra, density = await asyncio.gather(client.fft(cube), client.welch(long))
    compare("async fft", spectra, np.fft.fft(cube))
    compare("async welch", density, signal.welch(long))


def main() -> None:
    assert Path(fftq.__file__).is_relative_to(sys.argv[1]), fftq.__file__
    with fftq.Client(progress=False) as client:
        check_methods(client)
        check_metrics(client)
    asyncio.run(check_async())


if __name__ == "__main__":
    main()
