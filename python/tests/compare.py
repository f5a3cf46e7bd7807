import numpy as np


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
