import numpy as np


def assert_identical(got, want):
    """Compares two results bit for bit, but for the payloads of NaNs."""
    outputs = [r.output if isinstance(r.output, tuple) else (r.output,) for r in (got, want)]
    assert got.metrics.keys() == want.metrics.keys()
    metrics = [(got.metrics[name], want.metrics[name]) for name in want.metrics]
    for ours, theirs in [*zip(*outputs, strict=True), *metrics]:
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        assert np.array_equal(np.isnan(ours), np.isnan(theirs))
        assert ours[~np.isnan(ours)].tobytes() == theirs[~np.isnan(theirs)].tobytes()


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
