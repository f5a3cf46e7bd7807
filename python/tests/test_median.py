"""The median of a signal that is cut, which the client takes within a bounded memory."""

import numpy as np
import pytest
from compare import assert_same
from fftq._split import median
from fftq._split.selection import median_in_passes
from scipy import signal


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("count", [1, 2, 301, 302])
def test_passes_find_numpys_median(noise, dtype, count):
    spread = noise(count, dtype)
    for values in [spread, spread - 9, 1 + spread / 1e6, np.round(spread), spread * 1e-40]:
        got = median_in_passes(lambda v=values: np.array_split(v, 3), count, values.dtype)
        assert got == np.median(values.astype("f8"))


@pytest.mark.parametrize("memory_bytes", [100, 100_000], ids=["no column", "some columns"])
def test_frames_that_do_not_fit_in_memory(small_client, noise, monkeypatch, memory_bytes):
    monkeypatch.setattr(median, "_MEMORY_BYTES", memory_bytes)
    x = noise(20_000)
    y = x + noise(20_000)
    keywords = {"nperseg": 8, "average": "median"}
    assert_same(small_client.csd(x, y, **keywords), signal.csd(x, y, **keywords))
