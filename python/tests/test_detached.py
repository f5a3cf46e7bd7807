"""Detached batches, between Python and the real command."""

import asyncio
import subprocess

import fftq
import msgpack
import numpy as np
import pytest
import scipy.signal
from compare import assert_same
from fleet import BINARY, OLD_BINARY, TIMEOUT, wait_until

SHORT = (3, 2000)
LONG = (2, 150_000)  # each signal is several pieces
MANY = (300, 1024)  # several jobs of whole arrays
FRAMES = {"fs": 8000, "nperseg": 128}
FRAME_FLAGS = "--fs 8000 --nperseg 128"

# The same work as Python and the command ask for it. "kernel" stands for an array.
BOTH = [
    ("fft", MANY, {}, ""),
    ("fft", (1, 1 << 19), {}, ""),  # a blob each way
    ("rfft", (2, 3, 100), {"n": 128, "norm": "ortho"}, "--n 128 --norm ortho"),
    ("irfft", SHORT, {}, ""),
    ("fft", SHORT, {"shift": True, "value": "magnitude"}, "--shift --value magnitude"),
    ("psd", SHORT, FRAMES, FRAME_FLAGS),
    ("psd", LONG, FRAMES | {"db": True, "band": (100, 900)}, f"{FRAME_FLAGS} --db --band 100:900"),
    ("psd", LONG, FRAMES | {"average": "median"}, f"{FRAME_FLAGS} --average median"),
    ("psd", LONG, FRAMES | {"bands": "mel,8"}, f"{FRAME_FLAGS} --bands mel,8"),
    (
        "psd",
        LONG,
        FRAMES | {"bands": "mel,8", "average": "max", "scaling": "spectrum"},
        f"{FRAME_FLAGS} --bands mel,8 --average max --scaling spectrum",
    ),
    ("psd", SHORT, FRAMES | {"gain": 3}, f"{FRAME_FLAGS} --gain 3"),
    ("spectrogram", LONG, FRAMES, FRAME_FLAGS),
    ("spectrogram", LONG, FRAMES | {"integrate": 17}, f"{FRAME_FLAGS} --integrate 17s"),
    ("stft", LONG, {"nperseg": 128, "center": True}, "--nperseg 128 --center"),
    ("csd", LONG, FRAMES | {"reference": 2}, f"{FRAME_FLAGS} --reference 2"),
    ("coherence", LONG, FRAMES | {"reference": 1}, f"{FRAME_FLAGS} --reference 1"),
    ("transfer", LONG, FRAMES | {"reference": 1}, f"{FRAME_FLAGS} --reference 1"),
    ("convolve", LONG, {"in2": "kernel", "mode": "same"}, "--kernel k.npy --mode same"),
    ("correlate", SHORT, {"in2": "kernel", "mode": "valid"}, "--kernel k.npy --mode valid"),
    ("resample", LONG, {"up": 2, "down": 3}, "--up 2 --down 3"),
    ("hilbert", SHORT, {}, ""),
]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(fleet, *words):
    words = [BINARY, *words, "--server", fleet.admin_url]
    return subprocess.run(words, capture_output=True, text=True, timeout=TIMEOUT, check=False)


def detach_file(fleet, *words):
    return fleet.command("submit", *words, "--detach").strip()


def take(client, batch_id):
    """Leaves nothing on a server that other tests share."""
    return client.collect(batch_id, remove=True)


def assert_same_result(got, want):
    assert_same(got.output, want.output)
    assert list(got.axes) == list(want.axes)
    for name in want.axes:
        assert_same(got.axes[name], want.axes[name])
    assert got.metrics.keys() == want.metrics.keys()
    assert_same(got.metrics["status"], want.metrics["status"])


def lose_result(fleet, batch_id, first):
    """Removes the result of the job that starts at this unit, as if it had expired."""
    wait_until(lambda: [batch["state"] for batch in fleet.batches()] == ["done"])

    async def remove(js):
        state = (await js.stream_info("FFT_RESULTS_default")).state
        for position in range(state.first_seq, state.last_seq + 1):
            message = await js.get_msg("FFT_RESULTS_default", position)
            if batch_id in message.subject and first(msgpack.unpackb(message.data)["meta"]):
                return await js.delete_msg("FFT_RESULTS_default", position)
        return False

    assert fleet.jetstream(remove)


@pytest.mark.parametrize(("op", "shape", "keys", "flags"), BOTH)
def test_each_collects_the_others_batch(fleet, client, noise, op, shape, keys, flags):
    x = noise(shape, "complex128" if op == "irfft" else "float64")
    np.save("x.npy", x)
    np.save("k.npy", noise((1, 31)))
    if "in2" in keys:
        keys = keys | {"in2": np.load("k.npy")}
    submit = ["x.npy", "--op", op, *flags.split()]

    want = client.submit(op, x, **keys).result(TIMEOUT)
    assert_same_result(take(client, detach_file(fleet, *submit)), want)
    assert_same_result(take(client, client.detach(op, x, **keys)), want)

    fleet.command("submit", *submit, "-o", "want.npz")
    fleet.command("collect", client.detach(op, x, **keys), "-o", "got.npz")
    with np.load("got.npz") as got, np.load("want.npz") as wanted:
        assert got.files == wanted.files
        for name in wanted.files:
            if wanted[name].dtype.kind in "fc":
                assert_same(got[name], wanted[name])


@pytest.mark.parametrize(
    ("op", "arrays", "keys"),
    [
        ("fft", [((50, 7), "float32")], {"axis": 0}),
        ("fft", [((0, 8), "float64")], {}),
        ("rfft", [((4, 64), "int16")], {}),
        ("rfftn", [((6, 5, 4), "float64")], {"s": (8, 4), "axes": (2, 0)}),
        ("hfft", [(SHORT, "complex64")], {}),
        ("ihfft", [(SHORT, "float64")], {}),
        ("welch", [((3000, 2), "complex64")], {"axis": 0, "window": ("kaiser", 5), "fs": 2.5}),
        ("welch", [(LONG, "float32")], {"window": np.hanning(64), "filters": np.eye(33)[:4]}),
        ("csd", [((2000,), "float64"), (SHORT, "float64")], {"nperseg": np.int64(64)}),
        ("spectrogram", [(SHORT, "float64")], {"mode": "phase"}),
        ("istft", [((2, 40, 33), "complex128")], {"nperseg": 64, "center": True}),
        ("convolve", [((200,), "int32"), ((9,), "int32")], {}),
        ("correlate", [((9,), "complex128"), ((200,), "complex128")], {"mode": "same"}),
        ("fftconvolve", [((30, 40), "float32"), ((3, 5), "float32")], {"mode": "same"}),
        ("resample_poly", [((500, 2), "float64")], {"up": 3, "down": 2}),
        ("resample_poly", [((500,), "float64")], {"up": 2, "down": 2}),
        ("matmul", [((5, 8), "float64"), ((8, 3), "complex128")], {}),
    ],
)
def test_collect_gives_what_submit_gives(fleet, client, noise, op, arrays, keys):
    arrays = [noise(*array) for array in arrays]
    batch_id = client.detach(op, *arrays, **keys)
    with fftq.Client(fleet.url) as other:
        got = take(other, batch_id)
    assert_same_result(got, client.submit(op, *arrays, **keys).result(TIMEOUT))


def test_times_and_lags_count_from_the_start_of_the_recording(fleet, client, noise):
    np.save("x.npy", noise(SHORT))
    np.save("k.npy", noise((2, 4)))

    def axes(flags):
        words = f"x.npy --fs 8000 --start 100 {flags}".split()
        return take(client, detach_file(fleet, *words)).axes

    assert axes("--op spectrogram --nperseg 200")["time"][0] == 200 / 8000
    lags = axes("--op correlate --kernel k.npy --rank 2 --mode valid")
    assert (lags["lag_0"][0], lags["lag_1"][0]) == (0, 100)


def test_a_ratio_has_no_scaling(fleet, client, noise):
    x = noise(SHORT)
    np.save("x.npy", x)
    batch_id = detach_file(fleet, "x.npy", "--op", "coherence", "--scaling", "amplitude")
    assert_same(take(client, batch_id).output, scipy.signal.coherence(x[0], x))


def test_every_channel_against_every_other(fleet, client, noise):
    x = noise(SHORT)
    np.save("x.npy", x)
    batch_id = detach_file(fleet, "x.npy", "--op", "csd", "--reference", "all")
    assert_same(take(client, batch_id).output, scipy.signal.csd(x[:, np.newaxis], x))


@pytest.mark.parametrize(
    ("op", "shapes", "keys"),
    [
        ("ihfft", [SHORT], {}),
        ("fft2", [(8, 8)], {"axes": (1, 0)}),
        ("csd", [SHORT], {"reference": "all"}),
        ("csd", [(3, 1, 300), (3, 300)], {}),
        ("correlate", [9, 200], {}),
    ],
)
def test_the_command_refuses_what_only_python_can_finish(fleet, client, noise, op, shapes, keys):
    arrays = [noise(shape) for shape in shapes]
    batch_id = client.detach(op, *arrays, **keys)
    done = run(fleet, "collect", batch_id, "-o", "y.npy")
    assert done.returncode == 1
    assert f'only Python can finish this batch; call client.collect("{batch_id}")' in done.stderr
    assert_same_result(take(client, batch_id), client.submit(op, *arrays, **keys).result(TIMEOUT))


@pytest.mark.parametrize(
    "flags",
    [
        "--op psd --fs 8000 --average max --scaling spectrum --bands octave,1",
        "--op convolve --rank 2 --kernel k.npy",
    ],
)
def test_python_refuses_what_only_the_command_can_finish(fleet, client, noise, flags):
    np.save("x.npy", noise(LONG))
    np.save("k.npy", noise((1, 5)))
    batch_id = detach_file(fleet, "x.npy", *flags.split())
    with pytest.raises(fftq.UnsupportedError, match="use `fftq collect`"):
        client.collect(batch_id, remove=True)
    fleet.command("collect", batch_id, "-o", "y.npy")


@pytest.mark.parametrize("shape", [SHORT, LONG])
def test_peaks(fleet, client, noise, shape):
    x = noise(shape)
    np.save("x.npy", x)
    submit = ["x.npy", "--op", "psd", *FRAME_FLAGS.split(), "--peaks", "3"]
    want = client.submit("psd", x, **FRAMES, peaks=3).result(TIMEOUT).output
    for batch_id in (detach_file(fleet, *submit), client.detach("psd", x, **FRAMES, peaks=3)):
        got = client.collect(batch_id).output
        for field in want.dtype.names:
            assert_same(got[field], want[field])
        fleet.command("collect", batch_id, "-o", "peaks.csv")
        table = np.genfromtxt("peaks.csv", delimiter=",", names=True)
        np.testing.assert_allclose(table["value"], want["value"], rtol=1e-6)


def test_a_batch_needs_no_worker_and_outlasts_its_client_and_the_server(idle_server, noise):
    x = noise(MANY)
    x[7, 0] = np.nan

    async def detach():
        async with fftq.AsyncClient(idle_server.url) as client:
            return await client.detach("rfft", x)

    async def collect(batch_id):
        async with fftq.AsyncClient(idle_server.url) as client:
            with pytest.raises(TimeoutError, match="all its arrays are missing"):
                await client.collect(batch_id, timeout=0)
            await asyncio.to_thread(idle_server.start_worker)
            await client.collect(batch_id)
            assert [batch["id"] for batch in await client.batches()] == [batch_id]
            result = await client.collect(batch_id, remove=True)
            with pytest.raises(fftq.Error, match="holds no batch"):
                await client.collect(batch_id)
            assert await client.batches() == []
            return result

    batch_id = asyncio.run(detach())
    idle_server.kill_server()
    idle_server.start_server()
    result = asyncio.run(collect(batch_id))
    assert np.flatnonzero(result.flagged).tolist() == [7]
    assert_same(result.output[8:], np.fft.rfft(x[8:]))
    assert idle_server.state("RESULTS").messages == 0


def test_partial_collection_is_the_commands(idle_server, noise, caplog):
    idle_server.start_worker()
    x = noise(MANY)
    with fftq.Client(idle_server.url) as client:
        batch_id = client.detach("fft", x)
        lose_result(idle_server, batch_id, lambda meta: meta["first"] == meta["per_part"])
        assert [batch["state"] for batch in client.batches()] == ["incomplete"]
        with pytest.raises(fftq.Error, match=r"of 300 arrays are missing.*partial=True"):
            client.collect(batch_id)
        result = client.collect(batch_id, partial=True, remove=True)
    assert "it stays on the server" in caplog.text
    is_lost = result.metrics["status"] == 4
    assert 0 < is_lost.sum() < len(x)
    assert np.isnan(result.output[is_lost]).all()
    assert_same(result.output[~is_lost], np.fft.fft(x[~is_lost]))

    assert run(idle_server, "collect", batch_id, "-o", "y.npy", "--partial").returncode == 3
    np.testing.assert_array_equal(np.load("y.npy"), result.output)


@pytest.mark.parametrize(
    ("op", "keys"),
    [
        ("welch", {}),
        ("welch", {"average": "max", "db": True}),
        ("welch", {"average": "median"}),
        ("coherence", {"reference": 2}),
        ("welch", {"peaks": 2}),
        ("spectrogram", {"peaks": 1}),
    ],
)
def test_an_answer_that_lacks_a_piece_is_not_given(idle_server, noise, op, keys):
    idle_server.start_worker()
    x = noise(LONG)
    with fftq.Client(idle_server.url) as client:
        want = client.submit(op, x, **keys).result(TIMEOUT).output
        batch_id = client.detach(op, x, **keys)
        lose_result(idle_server, batch_id, lambda meta: meta["first"] == 1)
        result = client.collect(batch_id, partial=True)
    assert result.metrics["status"].tolist() == [4, 0]
    if "peaks" in keys:
        assert result.output["index"].tolist() == want["index"][want["array"] == 1].tolist()
    else:
        assert np.isnan(result.output[1][0]).all()
        assert_same(result.output[1][1], want[1][1])


def test_a_failed_job_raises_and_leaves_the_batch(idle_server, noise):
    idle_server.start_worker("--max-job-bytes", "1KiB", "--ack-wait", "1s")
    with fftq.Client(idle_server.url) as client:
        batch_id = client.detach("fft", noise(SHORT))
        with pytest.raises(fftq.JobError, match="too_large"):
            client.collect(batch_id)
        assert client.collect(batch_id, partial=True).metrics["status"].tolist() == [4, 4, 4]
        assert [batch["id"] for batch in client.batches()] == [batch_id]


def test_partial_collection_passes_over_a_job_that_has_crashed_workers(idle_server, noise):
    """Such a job is not even decoded, so its result has no meta."""
    idle_server.start_worker()
    x = noise(MANY)
    error = {"code": "crashed", "message": "boom"}
    failure = msgpack.packb({"v": 1, "status": "failed", "error": error})
    with fftq.Client(idle_server.url) as client:
        batch_id = client.detach("fft", x)
        lose_result(idle_server, batch_id, lambda meta: meta["first"] == 0)
        for tag in (f"detached.{batch_id}", f"detached.{'a' * 26}"):
            subject = f"fft.results.default.{tag}"
            idle_server.jetstream(lambda js, subject=subject: js.publish(subject, failure))
        with pytest.raises(fftq.JobError, match="boom"):
            client.collect(batch_id)
        with pytest.raises(fftq.Error, match=r"all its arrays are missing.*boom"):
            client.collect("a" * 26, partial=True)
        result = client.collect(batch_id, partial=True)
    is_lost = result.metrics["status"] == 4
    assert 0 < is_lost.sum() < len(x)
    assert_same(result.output[~is_lost], np.fft.fft(x[~is_lost]))


def test_partial_collection_does_not_wait_without_a_worker(idle_server, monkeypatch):
    monkeypatch.setattr("fftq._detached.collect._WORKER_START_SECONDS", 0)
    with fftq.Client(idle_server.url) as client:
        batch_id = client.detach("fft", [1.0])
        with pytest.raises(fftq.Error, match="no worker is up"):
            client.collect(batch_id, partial=True)


@pytest.mark.parametrize("cause", ["unreachable", "is JetStream on"])
def test_the_timeout_holds_when_the_server_cannot_answer(idle_server, monkeypatch, cause):
    with fftq.Client(idle_server.url) as client:
        batch_id = client.detach("fft", [1.0])
        if cause == "unreachable":
            idle_server.kill_server()
        else:  # the connection stands, as in a cluster that has lost its majority
            monkeypatch.setattr("fftq._connection.Connection.api_subject", lambda *_: "nobody")
        for method in (client.collect, client.collect_folder, client.cancel):
            with pytest.raises(TimeoutError, match=cause):
                method(batch_id, timeout=0.1)
        with pytest.raises(TimeoutError, match=cause):
            client.batches(timeout=0.1)
        monkeypatch.undo()


@pytest.mark.parametrize("meta", [None, 7, "run 7", [1, 2], {7: b"run"}])
def test_a_go_programs_meta_may_be_any_value(client, noise, monkeypatch, meta):
    def encode(job):
        return msgpack.packb(job | {"meta": meta})

    monkeypatch.setattr("fftq._detached.description.encode_job", encode)
    x = noise(SHORT)
    assert_same(take(client, client.detach("rfft", x)).output, np.fft.rfft(x))


def test_a_detach_that_fails_keeps_nothing(idle_server):
    dask_array = pytest.importorskip("dask.array")

    def read(block, block_id):
        if block_id[0] == 9:
            raise OSError("the disk has failed")
        return block

    x = dask_array.ones((10, 1 << 19), chunks=(1, -1)).map_blocks(read, meta=np.empty((0, 0)))
    with fftq.Client(idle_server.url) as client:
        with pytest.raises(OSError, match="the disk has failed"):
            client.detach("welch", x)
        assert client.batches() == []
    jobs = idle_server.state("JOBS")
    assert (jobs.messages, jobs.last_seq > 0) == (0, True)


def test_a_batch_that_does_not_fit_is_refused_as_by_the_command(idle_server, noise):
    idle_server.start_worker("--stream-bytes", "4MiB").kill()
    x = noise((80, 1024), "complex128")  # 1.25 MiB, so one fits in half a stream
    np.save("x.npy", x)
    with fftq.Client(idle_server.url) as client:
        first = client.detach("fft", x)
        jobs = idle_server.state("JOBS").messages
        with pytest.raises(fftq.JobError, match=f"too_large.*--stream-bytes 6MiB.*{first}"):
            client.detach("fft", x)
        refusal = run(idle_server, "submit", "x.npy", "--detach").stderr
        assert "--stream-bytes 6MiB" in refusal and first in refusal
        assert idle_server.state("JOBS").messages == jobs

        client.cancel(first)
        second = detach_file(idle_server, "x.npy")
        with pytest.raises(fftq.JobError, match=second):
            client.detach("fft", x)


def test_a_folder(fleet, client, noise, tmp_path):
    (tmp_path / "night" / "late").mkdir(parents=True)
    signals = {"night/a.npy": noise(SHORT), "night/late/b.npy": noise(500)}
    for name, x in signals.items():
        np.save(name, x)
    batch_id = detach_file(fleet, "night", "--recursive", "--op", "psd")
    with pytest.raises(fftq.Error, match="collect_folder"):
        client.collect(batch_id)
    assert list(client.collect_folder(batch_id)) == list(signals)
    results = client.collect_folder(batch_id, remove=True)
    assert list(results) == list(signals)
    for name, x in signals.items():
        assert_same(results[name].output, scipy.signal.welch(x))
    with pytest.raises(fftq.Error, match="holds no folder"):
        client.collect_folder(batch_id)


def test_lazy_arrays_go_in_and_out(client, noise):
    h5py = pytest.importorskip("h5py")
    x = noise(MANY[::-1])
    with h5py.File("x.h5", "w") as file:
        batch_id = client.detach("fft", file.create_dataset("x", data=x, chunks=(64, 64)), axis=0)
        with pytest.raises(ValueError, match="out"):
            client.collect(batch_id, out=np.empty(3, complex))
        out = file.create_dataset("y", x.shape, complex, chunks=(64, 64))
        client.collect(batch_id, out=out, remove=True)
        assert_same(out[:], np.fft.fft(x, axis=0))


def test_a_file_in_a_share_is_not_stored(idle_server, noise, tmp_path):
    np.save("x.npy", noise(MANY))
    x = np.load("x.npy", mmap_mode="r")
    with fftq.Client(idle_server.url, shares={"data": tmp_path}) as client:
        batch_id = client.detach("rfft", x)
        assert idle_server.state("JOBS").bytes < x.nbytes / 100
        idle_server.start_worker("--share", f"data={tmp_path}")
        assert_same(client.collect(batch_id).output, np.fft.rfft(x))


def test_wrong_arguments_store_nothing(idle_server):
    with fftq.Client(idle_server.url) as client:
        for error, text, call in [
            (ValueError, "the operation is", lambda: client.detach("dct", [1.0])),
            (ValueError, "keep", lambda: client.detach("fft", [1.0], keep=0)),
            (ValueError, "keep", lambda: client.detach("fft", [1.0], keep=1e300)),
            (TypeError, "give out to", lambda: client.detach("fft", [1], out=np.ones(1, complex))),
            (ValueError, "not a batch's id", lambda: client.collect("*")),
            (ValueError, "not detached", lambda: client.collect("a" * 26 + ".1")),
            (ValueError, "timeout", lambda: client.collect("a" * 26, timeout=-1)),
            (TypeError, "the id is", lambda: client.collect(None)),
        ]:
            with pytest.raises(error, match=text):
                call()
    assert idle_server.state("JOBS").last_seq == 0


@pytest.mark.skipif(not OLD_BINARY, reason="FFTQ_TEST_OLD_BINARY names no released fftq")
def test_with_the_released_program(idle_server, noise):
    idle_server.start_worker(binary=OLD_BINARY)
    x = noise(LONG)
    np.save("x.npy", x)
    want = scipy.signal.welch(x)

    def released(*words):
        words = [OLD_BINARY, *words, "--server", idle_server.url]
        return subprocess.check_output(words, text=True, timeout=TIMEOUT).strip()

    with fftq.Client(idle_server.url) as client:
        batch_id = released("submit", "x.npy", "--op", "psd", "--detach")
        assert_same(client.collect(batch_id).output, want)
        released("collect", client.detach("welch", x), "-o", "y.npy")
    assert_same(np.load("y.npy"), want[1])
