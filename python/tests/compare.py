import numpy as np
from fleet import ENGINE

# A GPU's launches follow its measured speed, which changes the last bits from run to run.
IS_REPEATABLE = ENGINE == "cpu"


def assert_identical(got, want):
    """Compares two results as `assert_repeated` does."""
    assert_repeated(got.output, want.output)
    assert got.metrics.keys() == want.metrics.keys()
    for name in want.metrics:
        if IS_REPEATABLE or name == "status":
            assert_repeated(got.metrics[name], want.metrics[name])
        else:  # an error is itself rounding, so only its shape and its NaNs repeat
            assert_same(np.isnan(got.metrics[name]), np.isnan(want.metrics[name]))


def assert_repeated(got, want):
    """Compares two runs' outputs, but for the payloads of NaNs: on the CPU, bit for bit."""
    if isinstance(want, tuple):
        for pair in zip(got, want, strict=True):
            assert_repeated(*pair)
        return
    assert (got.shape, got.dtype) == (want.shape, want.dtype)
    if want.dtype.names:
        for field in want.dtype.names:
            assert_repeated(got[field], want[field])
        return
    is_number = ~np.isnan(want)
    assert np.array_equal(~np.isnan(got), is_number)
    if IS_REPEATABLE:
        assert got[is_number].tobytes() == want[is_number].tobytes()
    else:
        assert_same(got[is_number], want[is_number])


def assert_same(got, want):
    """Compares arrays, or tuples of them: shapes and types exactly, and floats but for rounding."""
    if isinstance(want, tuple):
        for pair in zip(got, want, strict=True):
            assert_same(*pair)
        return
    assert (got.shape, got.dtype) == (want.shape, want.dtype)
    if want.dtype.kind in "biu":
        np.testing.assert_array_equal(got, want)
    else:
        tolerance = 200 * np.finfo(want.dtype).eps * np.abs(want).max(initial=0)
        np.testing.assert_allclose(got, want, rtol=0, atol=tolerance)
