import inspect
import tomllib
import tracemalloc

import fftq
import numpy as np
import pytest
import scipy.fft
from compare import assert_same
from fleet import ROOT

OPS = ["fft", "ifft", "rfft", "irfft"]
DTYPES = ["?", "i1", ">i2", "u4", "i8", "f2", "f4", ">f8", "c8", ">c16"]


@pytest.mark.parametrize("op", OPS)
@pytest.mark.parametrize("dtype", DTYPES)
def test_one_axis(client, noise, op, dtype):
    x = noise((5, 6, 14), dtype)[::-1, :, ::2].T
    if op == "rfft" and x.dtype.kind == "c":
        with pytest.raises(TypeError):
            client.rfft(x)
        return
    for keys in ({}, {"axis": 0, "n": 16}, {"axis": -2, "n": 3, "norm": "ortho"}, {"n": 1}):
        got = getattr(client, op)(x, **keys)
        want = getattr(np.fft, op)(x, **keys)
        if dtype == "f2":  # NumPy rounds its factor to half precision
            assert got.dtype == want.dtype
            np.testing.assert_allclose(got, want, atol=0.02)
        else:
            assert_same(got, want)


@pytest.mark.parametrize("op", OPS)
@pytest.mark.parametrize("dtype", ["i2", "f4", "f8"])
def test_many_axes(client, noise, op, dtype):
    x = np.asfortranarray(noise((3, 4, 5, 6), dtype))
    for suffix, a, keys in [
        ("2", x, {}),
        ("2", x, {"s": (7, 3), "axes": (2, 0), "norm": "forward"}),
        ("n", x[0], {}),
        ("n", x, {"s": (-1, 8, -1), "axes": (3, 0, 1)}),
    ]:
        assert_same(
            getattr(client, op + suffix)(a, **keys), getattr(np.fft, op + suffix)(a, **keys)
        )


def test_signatures_are_numpys(client):
    def defaults(function):
        return [(p.name, p.default) for p in inspect.signature(function).parameters.values()]

    for name in (op + suffix for op in OPS for suffix in ("", "2", "n")):
        assert defaults(getattr(client, name)) == defaults(getattr(np.fft, name))


def test_a_newcomers_mistakes_are_named(client, tmp_path):
    np.savez(tmp_path / "x.npz", x=np.ones(8))
    for path in ("x.npz", tmp_path / "x.npz"):
        with pytest.raises(TypeError, match="load the file"):
            client.fft(path)
    with np.load(tmp_path / "x.npz") as file, pytest.raises(TypeError, match="pick one"):
        client.fft(file)
    with pytest.raises(TypeError, match=r"^rfft2\(\) got an unexpected"):
        client.rfft2([[1.0]], axis=4)


def test_the_version_is_the_packages():
    project = tomllib.loads((ROOT / "python" / "pyproject.toml").read_text())["project"]
    assert fftq.__version__ == project["version"]


@pytest.mark.parametrize("norm", [None, "backward", "ortho", "forward"])
@pytest.mark.parametrize(("op", "dtype"), [("hfft", "c8"), ("hfft", "i2"), ("ihfft", "f8")])
def test_hermitian_transforms(client, noise, op, dtype, norm):
    x = noise((4, 5, 6), dtype)
    for suffix, keys in [("", {"n": 7, "axis": 1}), ("2", {}), ("n", {"s": (3, 8, 5)})]:
        function = getattr(scipy.fft, op + suffix)
        want = function(x, norm=norm, **keys)
        assert_same(getattr(client, op + suffix)(x, norm=norm, **keys), want)
        with scipy.fft.set_backend(client, only=True):
            assert_same(function(x, norm=norm, **keys), want)


def test_hermitian_transforms_of_many_jobs(small_client, noise):
    x = noise((600, 65), "c16")
    signals = small_client.hfft(x)
    assert_same(signals, np.fft.hfft(x))
    assert_same(small_client.ihfft(signals), np.fft.ihfft(signals))


def test_lists_and_empty_arrays(client):
    assert_same(client.fft([1, 2, 3]), np.fft.fft([1, 2, 3]))
    assert_same(client.rfft(np.ones((0, 8))), np.fft.rfft(np.ones((0, 8))))
    assert_same(client.fft(np.ones((2, 0)), n=4), np.zeros((2, 4), complex))


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda c: c.fft([]), ValueError),
        (lambda c: c.fft([1], n=-1), ValueError),
        (lambda c: c.fft([1], axis=1), IndexError),
        (lambda c: c.fft([1], norm="no"), ValueError),
        (lambda c: c.fft(["a"]), TypeError),
        (lambda c: c.fft([1], out=np.empty(1)), TypeError),
        (lambda c: c.fft([1], out=np.empty(2, complex)), ValueError),
        (lambda c: c.fftn(np.ones((2, 2, 2, 2))), fftq.UnsupportedError),
        (lambda c: c.fft(np.broadcast_to(1.0, 2**28)), fftq.JobError),
        (lambda c: c.submit("dct", [1]), ValueError),
        (lambda c: c.submit("fft", [1], verify="no"), ValueError),
        (lambda c: c.submit("fft", [1], tolerance=-1), ValueError),
        (lambda c: c.welch(np.ones(256), window=("kaiser", 900)), ValueError),
    ],
)
def test_refusals(client, call, error):
    with pytest.raises(error):
        call(client)


def test_jobs_cross_the_axes_of_a_batch(small_client, noise):
    x = noise((7, 32, 11, 13))
    assert_same(small_client.fft(x, axis=1), np.fft.fft(x, axis=1))


def test_out_may_be_the_input(small_client, noise):
    x = noise((300, 64), "c16")
    for out in (x, x[::-1]):
        want = np.fft.fft(x)
        assert small_client.fft(x, out=out) is out
        assert_same(out, want)


def test_a_memory_map_is_read_one_job_at_a_time(fleet, noise, tmp_path):
    x = np.memmap(tmp_path / "x", ">f4", "w+", shape=(256, 64, 128))
    out = np.memmap(tmp_path / "y", "c8", "w+", shape=(129, 64, 128))
    x[:] = noise(x.shape)
    with fftq.Client(fleet.url, queue="small", transport="stored", progress=False) as client:
        tracemalloc.start()
        client.rfft(x, axis=0, out=out)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert peak < x.nbytes / 4
    assert_same(out, np.fft.rfft(x, axis=0))


def test_flagged_arrays(client, noise):
    x = noise((2, 3, 16))
    x[1, 0, 5] = np.nan
    with pytest.warns(fftq.FlaggedWarning, match="1 of 6 arrays.*first, 3, for NaN") as caught:
        client.fft(x)
    assert caught[0].filename == __file__
    result = client.submit("fft", x).result()
    assert result.metrics["status"].tolist() == [[0, 0, 0], [2, 0, 0]]
    assert (result.metrics["checksum"][~result.flagged] < 1e-14).all()
    assert client.submit("fft", x, verify="off").result().metrics.keys() == {"status"}


def test_an_output_too_narrow_for_its_values_is_flagged(client):
    x = np.ones((2, 3, 4))
    out = np.empty((2, 3, 4), "c8")
    x[1, 1] = 1e300
    result = client.submit("fft", x, out=out).result()
    assert result.metrics["status"].tolist() == [[0, 0, 0], [0, 3, 0]]
    with pytest.warns(fftq.FlaggedWarning, match="overflow"):
        client.convolve(np.full(4, 300, "f2"), np.full(2, 300, "f2"))


def test_none_among_the_lengths_is_the_default(client, noise):
    x = noise((5, 6), "c16")
    assert_same(client.irfft2(x, s=(4, None)), np.fft.irfft2(x, s=(4, 10)))


def test_backend(client, noise):
    x = noise((4, 6, 8), "f4")
    calls = [
        lambda: scipy.fft.fft(x, 5, 1, "ortho", True, 2),
        lambda: scipy.fft.irfft(x=x.astype("f2"), workers=-1),
        lambda: scipy.fft.rfftn(x, (4, 4)),
        lambda: scipy.fft.ifft2(x.astype("i2"), axes=(0, 2)),
    ]
    for call in calls:
        with scipy.fft.set_backend(client, only=True):
            got = call()
        assert_same(got, call())


def test_backend_declines_below_min_bytes(fleet, noise):
    x = noise(128)
    with fftq.Client(fleet.url, min_bytes=x.nbytes) as client:
        with scipy.fft.set_backend(client, only=True):
            assert_same(scipy.fft.fft(x), np.fft.fft(x))
            with pytest.raises(NotImplementedError):
                scipy.fft.fft(x[1:])
        assert_same(client.fft(x[1:]), np.fft.fft(x[1:]))
    with pytest.raises(ValueError, match="min_bytes"):
        fftq.Client(fleet.url, min_bytes=-1)


@pytest.mark.parametrize("name", ["dct", "hfftn", "fftn"])
def test_backend_declines(client, noise, name):
    function = getattr(scipy.fft, name)
    x = noise((2, 2, 2, 4))
    with scipy.fft.set_backend(client, only=True), pytest.raises(NotImplementedError):
        function(x)
    with scipy.fft.set_backend(client):
        got = function(x)
    assert_same(got, function(x))
