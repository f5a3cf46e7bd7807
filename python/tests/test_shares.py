"""A memory-mapped array that lies in a share goes by reference."""

import fftq
import numpy as np
import pytest
from compare import assert_same
from fleet import TIMEOUT, wait_until
from scipy import signal


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "data").mkdir()
    return tmp_path / "data"


@pytest.fixture
def sharing(idle_server, folder):
    idle_server.start_worker("--share", f"data={folder}")
    with fftq.Client(idle_server.url, shares={"data": folder}) as client:
        yield client


def mapped(path, values, mode="r"):
    np.save(path, values)
    return np.load(path, mmap_mode=mode)


def test_views_go_by_reference(sharing, folder, noise, told):
    x = mapped(folder / "x.npy", noise((6, 600_000)))
    for view in (x, x[2:5], x[3, 17:], np.asarray(x).reshape(-1)):
        assert_same(sharing.welch(view), signal.welch(view))
        assert "by reference, and the rest went through the server" in told()


def test_a_large_output_comes_back_directly(sharing, folder, noise, told):
    x = mapped(folder / "x.npy", noise((3000, 1024)))
    assert_same(sharing.rfft(x[5:]), np.fft.rfft(x[5:]))
    assert told().endswith("by reference, and the rest went directly")
    kernel = noise(30)
    assert_same(sharing.convolve(x.ravel(), kernel), signal.convolve(x.ravel(), kernel))
    assert told().endswith("by reference, and the rest went directly")


def test_either_input_may_be_in_a_share(sharing, folder, noise, told):
    x = mapped(folder / "x.npy", noise(1_000_000))
    y = mapped(folder / "y.npy", noise((2, 1_000_000)))
    for pair in ((x, y), (np.array(x), y), (x, np.array(y))):
        assert_same(sharing.csd(*pair), signal.csd(x, y))
        assert "by reference" in told()


@pytest.fixture
def no_samples_read(monkeypatch):
    """Fails a call that sends some of its samples, which the log would not show."""

    def read(*_):
        raise AssertionError("the client has read samples")

    monkeypatch.setattr("fftq._request.Request.read", read)
    monkeypatch.setattr("fftq._request.Request.read_pieces", read)


@pytest.mark.usefixtures("no_samples_read")
def test_repeated_arrays_go_by_reference(sharing, folder, noise):
    short = mapped(folder / "short.npy", noise((3, 2, 20_000)))
    long = mapped(folder / "long.npy", noise((2, 2_200_000)))  # each signal is two pieces
    frames = {"nperseg": 1024, "noverlap": 0}
    for x in (short, long):
        want = signal.csd(x[:, np.newaxis], x, **frames)
        got = sharing.submit("csd", x, reference="all", **frames).result(TIMEOUT)
        assert_same(got.output, want)
        batch_id = sharing.detach("csd", x, reference="all", **frames)
        assert_same(sharing.collect(batch_id).output, want)
    assert_same(sharing.coherence(short, short[0, 0]), signal.coherence(short, short[0, 0]))


@pytest.mark.usefixtures("no_samples_read")
def test_arrays_that_lie_apart_go_by_reference(idle_server, sharing, folder, noise, monkeypatch):
    monkeypatch.setattr("fftq._shares._MIN_APART_BYTES", 16 << 10)
    x = mapped(folder / "x.npy", noise((20, 3, 5000)))
    # The outputs are large enough to come back directly, where jobs are otherwise bundled.
    for view in (x[..., 5:4000], x.transpose(1, 0, 2), x[::-1, 1]):
        assert_same(sharing.rfft(view), np.fft.rfft(view))
    assert_same(sharing.rfft(x, 4096), np.fft.rfft(x, 4096))
    images = x.reshape(20, 3, 50, 100)[::2, :, 10:40]
    assert_same(sharing.fft2(images), np.fft.fft2(images))

    idle_server.command("collect", sharing.detach("rfft", x[:, :2]), "-o", folder / "y.npy")
    assert_same(np.load(folder / "y.npy"), np.fft.rfft(x[:, :2]))


def test_changes_to_a_writable_map_are_seen(sharing, folder, noise, told):
    x = mapped(folder / "x.npy", noise((4, 64)), "r+")
    x[1] = 7
    assert_same(sharing.fft(x), np.fft.fft(x))
    assert "by reference" in told()


def test_what_workers_would_misread_is_sent(sharing, folder, noise, told):
    values = noise((40, 64), "c16")
    private = mapped(folder / "private.npy", values, "c")
    private[0] = 7
    replaced = mapped(folder / "replaced.npy", values)
    (folder / "replaced.npy").unlink()
    np.save(folder / "replaced.npy", -values)
    (folder / "link.npy").symlink_to(folder.parent / "outside.npy")
    np.save(folder.parent / "outside.npy", values)
    plain = mapped(folder / "plain.npy", values, "r+")
    swapped = mapped(folder / "swapped.npy", values.astype(">c16"))
    linked = np.load(folder / "link.npy", mmap_mode="r")

    for x in (private, replaced, linked, swapped, plain[::2], plain.T, plain.copy()):
        assert_same(sharing.fft(x), np.fft.fft(x))
        assert "by reference" not in told()
    assert_same(sharing.fft(plain, out=plain), np.fft.fft(values))
    assert "by reference" not in told()


def test_a_file_that_changes_fails_the_call(idle_server, folder, noise):
    x = mapped(folder / "x.npy", noise(64))
    with fftq.Client(idle_server.url, shares={"data": folder}) as client:
        future = client.submit("fft", x)
        wait_until(lambda: idle_server.state("JOBS").messages == 1)
        with (folder / "x.npy").open("ab") as file:
            file.write(b"more")
        idle_server.start_worker("--share", f"data={folder}")
        assert future.exception(TIMEOUT).code == "not_found"
    assert idle_server.state("JOBS").last_seq == 1


def test_a_worker_without_the_share_says_so(idle_server, folder, noise):
    idle_server.start_worker("--ack-wait", "1s")  # it leaves the job to others for that long
    x = mapped(folder / "x.npy", noise((300, 1024)))
    with (
        fftq.Client(idle_server.url, shares={"data": folder}) as client,
        pytest.raises(fftq.JobError, match="lacks the share"),
    ):
        client.fft(x)


def test_wrong_shares_are_refused(folder):
    for shares in ({"a b": folder}, {"data": folder / "missing"}):
        with pytest.raises(ValueError, match="share"):
            fftq.AsyncClient(shares=shares)
