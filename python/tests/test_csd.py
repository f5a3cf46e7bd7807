"""csd, coherence and transfer, against scipy.signal."""

import asyncio

import fftq
import msgpack
import nats
import numpy as np
import pytest
from compare import assert_same
from fleet import TIMEOUT, wait_until
from scipy import signal


def assert_equals_scipy(client, x, y, **options):
    got = client.csd(x, y, **options)
    if x.dtype != y.dtype:  # SciPy would detrend a float32 in single precision
        wide = np.result_type(x, y)
        x = x.astype(wide)
        y = y.astype(wide)
    assert_same(got, signal.csd(x, y, **options))


@pytest.mark.parametrize(
    ("x_type", "y_type"),
    [("f4", "f4"), (">f8", "f4"), ("i2", "i2"), ("u1", "i4"), ("c8", "c8"), ("c16", "i2")],
)
def test_types_and_options(client, noise, x_type, y_type):
    x = noise((2, 700, 3), x_type)
    y = noise((2, 700, 3), y_type)
    for options in (
        {},
        {"fs": 48e3, "window": ("kaiser", 8.6), "nperseg": 65, "nfft": 99, "noverlap": 0},
        {"window": "hamming_symmetric", "detrend": "linear", "scaling": "spectrum"},
        {"window": "rect", "detrend": False, "return_onesided": False, "nperseg": 33},
    ):
        assert_equals_scipy(client, x, y, axis=1, **options)


def test_a_complex_signal_makes_the_spectrum_two_sided(client, noise):
    x = noise(700, "f4")
    y = noise(700, "c8")
    assert_same(client.csd(x, y), signal.csd(x, y, return_onesided=False))


@pytest.mark.parametrize(
    ("x_batch", "y_batch"),
    [
        ((), ()),
        ((), (5,)),
        ((5,), ()),
        ((3,), (20, 3)),
        ((37,), (2, 37)),
        ((4, 1), (4, 3)),
        ((4, 1), (1, 3)),
        ((2, 3, 1), (3, 4)),
        ((2, 1, 4), (2, 3, 4)),
    ],
)
@pytest.mark.parametrize("length", [300, 9000], ids=["whole", "split"])
def test_broadcasting(small_client, noise, x_batch, y_batch, length):
    x = noise((*x_batch, length), "f4")
    y = noise((*y_batch, length), "f4")
    assert_equals_scipy(small_client, x, y, nperseg=64)


@pytest.mark.parametrize("axis", [0, -3])
def test_broadcasting_along_another_axis(client, noise, axis):
    assert_equals_scipy(client, noise((500, 4, 1)), noise((500, 1, 3)), axis=axis)


@pytest.mark.parametrize("dtype", ["f4", "c16"])
@pytest.mark.parametrize("length", [700, 30_001], ids=["whole", "split"])
def test_medians_and_ratios(small_client, noise, dtype, length):
    x = noise((length, 2, 1), dtype)
    y = x + noise((length, 2, 2), dtype)
    options = {"fs": 8e3, "nperseg": 100, "axis": 0}
    assert_equals_scipy(small_client, x, y, average="median", **options)
    assert_same(small_client.coherence(x, y, **options), signal.coherence(x, y, **options))
    f, cross = signal.csd(x, y, **options)
    _, power = signal.welch(x, **options)
    assert_same(small_client.transfer(x, y, **options), (f, cross / power))


@pytest.mark.parametrize("length", [700, 20_000], ids=["whole", "split"])
def test_a_reference_is_a_channel_or_all_or_an_array(small_client, noise, length):
    x = noise((3, length), "f4")
    for reference, want in [(2, x[1]), ("all", x[:, np.newaxis]), (x, x.copy())]:
        result = small_client.submit("csd", x, reference=reference).result()
        assert_same(result.output, signal.csd(want, x))
        assert result.flagged.shape == result.output[1].shape[:-1]


@pytest.mark.parametrize("op", ["coherence", "transfer"])
@pytest.mark.parametrize("length", [700, 20_000], ids=["whole", "split"])
def test_a_ratio_with_no_good_divisor_is_flagged(small_client, noise, op, length):
    x = noise((3, length)) * [[1], [0], [1e-158]]
    result = small_client.submit(op, x, noise(length)).result()
    assert result.flagged.tolist() == [False, True, True]


def test_an_empty_batch(client):
    x = np.ones((0, 1, 300))
    y = np.ones((2, 300))
    assert_same(client.csd(x, y), signal.csd(x, y))


@pytest.mark.parametrize(("x_length", "y_length"), [(500, 900), (900, 500)])
def test_the_shorter_signal_is_padded(client, noise, x_length, y_length):
    assert_equals_scipy(client, noise((2, x_length)), noise((2, y_length)))


def test_a_short_signal_is_one_frame(client, noise):
    with pytest.warns(UserWarning, match="nperseg") as caught:
        assert_equals_scipy(client, noise(100), noise(100))
    assert caught[0].filename == __file__


def test_a_signal_against_itself_is_real(client, noise):
    x = noise((2, 700))
    assert_equals_scipy(client, x, x)
    assert_equals_scipy(client, x, x.copy())


@pytest.mark.parametrize("dtype", ["i2", "f8", "c8"])
@pytest.mark.parametrize("nperseg", [200, 40_000], ids=["in messages", "in blobs"])
def test_long_signals(small_client, noise, dtype, nperseg):
    x = noise((90_001, 1), dtype)
    y = noise((90_001, 2), dtype)
    assert_equals_scipy(small_client, x, y, nperseg=nperseg, axis=0)


@pytest.mark.parametrize("length", [300, 20_000], ids=["whole", "split"])
def test_a_nan_flags_only_the_outputs_that_use_it(small_client, noise, length):
    x = noise((3, 1, length))
    y = noise((3, 4, length))
    x[1, 0, length // 2] = np.nan
    y[2, 3, length // 2] = np.nan
    result = small_client.submit("csd", x, y).result()
    assert result.metrics["status"].tolist() == [[0, 0, 0, 0], [2, 2, 2, 2], [0, 0, 0, 2]]
    good = ~result.flagged
    assert_same(result.output[1][good], signal.csd(x, y)[1][good])
    assert (result.metrics["checksum"][good] < 1e-13).all()
    with pytest.warns(fftq.FlaggedWarning, match="5 of 12 arrays.*first, 4, for NaN"):
        small_client.csd(x, y)


def test_metrics_have_the_callers_axes(client, noise):
    x = noise((2, 3, 1, 300))
    y = noise((2, 3, 4, 300))
    y[1, 0, 2, 7] = np.nan
    flagged = client.submit("csd", x, y).result().flagged
    assert flagged.shape == (2, 3, 4)
    assert np.argwhere(flagged).tolist() == [[1, 0, 2]]


def test_a_job_carries_its_reference_once(idle_server, noise):
    x = noise((2, 1, 300))
    y = noise((2, 5, 300))

    async def run():
        url = idle_server.url
        async with (
            fftq.AsyncClient(url, transport="stored") as client,
            await nats.connect(url) as observer,
        ):
            jobs = await observer.subscribe("fft.jobs.>")
            for _ in range(2):  # nats-py's first ping may overtake the subscription
                await observer.flush()
            call = asyncio.create_task(client.csd(x, y))
            job = msgpack.unpackb((await jobs.next_msg(TIMEOUT)).data)
            assert job["input"]["shape"] == [10, 300]
            assert job["inputs"]["reference"]["shape"] == [2, 300]
            await asyncio.to_thread(idle_server.start_worker)
            assert_same(await call, signal.csd(x, y))

    asyncio.run(run())


@pytest.mark.parametrize(("y_type", "y_is_blob"), [("i1", False), ("f8", True)])
def test_lost_blobs_are_sent_again_and_then_removed(new_fleet, noise, y_type, y_is_blob):
    idle_server = new_fleet("max_payload: 65536")
    length = 2**14
    x = noise(length)
    y = noise(length, y_type)
    with fftq.Client(idle_server.url, transport="stored") as client:
        future = client.submit("csd", x, y, nperseg=length)
        wait_until(lambda: idle_server.state("JOBS").messages == 1)
        stored_bytes = idle_server.state("INPUTS").bytes
        assert stored_bytes > x.nbytes
        assert (stored_bytes > x.nbytes + y.nbytes) == y_is_blob
        idle_server.purge("INPUTS")
        idle_server.start_worker()
        assert_same(future.result(TIMEOUT).output, signal.csd(x, y, nperseg=length))
        assert idle_server.state("INPUTS").messages == 0


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda c, x, y: c.csd(x, y, average="max"), ValueError),
        (lambda c, x, y: c.csd(x, y, scaling="amplitude"), ValueError),
        (lambda c, x, y: c.coherence(x, y[:, 1:]), fftq.UnsupportedError),
        (lambda c, x, y: c.csd(x, y, detrend=lambda frame: frame), fftq.UnsupportedError),
        (lambda c, x, y: c.csd(x, y, nfft=10), ValueError),
        (lambda c, x, y: c.csd(x, np.ones((3, 300))), ValueError),
        (lambda c, x, y: c.csd(x, y, axis=2), IndexError),
        (lambda c, x, y: c.csd(["a"], y), TypeError),
    ],
)
def test_refusals(client, call, error):
    with pytest.raises(error):
        call(client, np.ones((2, 300)), np.ones((2, 300)))
