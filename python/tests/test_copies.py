"""A client that is pickled or forked, as by Dask, joblib and PyTorch."""

import asyncio
import multiprocessing
import pickle
import signal
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor

import fftq
import numpy as np
import pytest
from compare import assert_same
from fleet import TIMEOUT, wait_until
from test_access import SECRET

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")

CALL = 64
DIRECT = (100, 1024)


def run_forked(function):
    child = multiprocessing.get_context("fork").Process(target=function, daemon=True)
    child.start()
    child.join(TIMEOUT)
    assert child.exitcode == 0


def consumers(fleet):
    return fleet.state("RESULTS").consumer_count


def test_a_pickle_holds_the_settings_that_were_in_force(new_fleet, noise, monkeypatch):
    fleet = new_fleet(f'authorization {{ token: "{SECRET}" }}')
    fleet.admin_url = f"nats://{SECRET}@{fleet.address}"
    fleet.start_worker("--queue", "lab")
    with monkeypatch.context() as patch:
        patch.setenv("FFTQ_SERVER", fleet.url)
        patch.setenv("FFTQ_TOKEN", SECRET)
        patch.setenv("FFTQ_QUEUE", "lab")
        with fftq.Client() as client:
            pickled = pickle.dumps(client)
    assert SECRET.encode() in pickled  # the manual warns of this

    monkeypatch.setenv("FFTQ_TOKEN", "another")
    monkeypatch.setenv("FFTQ_QUEUE", "another")
    x = noise(CALL)
    assert_same(pickle.loads(pickled).submit("fft", x).result(TIMEOUT).output, np.fft.fft(x))


def test_copies_share_a_connection_until_they_are_idle(idle_server, noise, monkeypatch):
    idle_server.start_worker()
    x = noise(CALL)
    with fftq.Client(idle_server.url) as client:
        copies = [pickle.loads(pickle.dumps(client)) for _ in range(20)]
    assert consumers(idle_server) == 0

    monkeypatch.setattr("fftq._copies._IDLE_SECONDS", 0.4)  # it sets how often they are looked at
    copies[0].fft(x)
    monkeypatch.setattr("fftq._copies._IDLE_SECONDS", TIMEOUT)
    for copy in copies[1:]:
        with copy:
            assert_same(copy.fft(x), np.fft.fft(x))
    assert consumers(idle_server) == 1
    with pytest.raises(fftq.Error, match="closed"):
        copies[1].fft(x)

    monkeypatch.setattr("fftq._copies._IDLE_SECONDS", 0.4)
    wait_until(lambda: consumers(idle_server) == 0)
    assert_same(copies[0].fft(x), np.fft.fft(x))


def test_a_copy_that_could_not_connect_tries_again(idle_server):
    with fftq.Client(idle_server.url) as client:
        copy = pickle.loads(pickle.dumps(client))
    idle_server.kill_server()
    with pytest.raises(fftq.ConnectError):
        copy.batches()
    idle_server.start_server()
    assert copy.batches() == []


def test_a_copy_of_an_async_client_works_in_any_loop(fleet, noise):
    x = noise(DIRECT)
    copy = pickle.loads(pickle.dumps(fftq.AsyncClient(fleet.url)))

    async def submit():
        return (await copy.submit("fft", x)).output

    assert_same(asyncio.run(copy.fft(x)), np.fft.fft(x))
    assert_same(asyncio.run(submit()), np.fft.fft(x))


def test_a_child_leaves_its_parents_calls_alone(idle_server, noise):
    x = noise(DIRECT)
    with fftq.Client(idle_server.url) as client:
        future = client.submit("fft", x)
        wait_until(lambda: idle_server.state("JOBS").messages)

        def child():
            with pytest.raises(fftq.Error, match="before a fork"):
                future.result()
            client.batches()
            client.close()

        run_forked(child)
        assert consumers(idle_server) == 1  # the child has removed its own
        idle_server.start_worker()
        assert_same(future.result(TIMEOUT).output, np.fft.fft(x))


def test_forks_in_the_middle_of_transfers(fleet, noise):
    arrays = [noise(CALL), noise(DIRECT)]
    with fftq.Client(fleet.url) as client:

        def transform():
            for x in arrays * 2:
                assert_same(client.fft(x), np.fft.fft(x))

        transform()
        for _ in range(5):
            futures = [client.submit("fft", x) for x in arrays * 4]
            run_forked(transform)
            for x, future in zip(arrays * 4, futures, strict=True):
                assert_same(future.result(TIMEOUT).output, np.fft.fft(x))
        transform()


def test_a_forked_async_client(fleet, noise):
    x = noise(DIRECT)

    async def run():
        async with fftq.AsyncClient(fleet.url) as client:
            await client.fft(x)
            run_forked(lambda: assert_same(asyncio.run(client.fft(x)), np.fft.fft(x)))
            assert_same(await client.fft(x), np.fft.fft(x))

    asyncio.run(run())


def test_a_child_does_not_keep_its_dead_parents_connection_open(idle_server):
    program = f"""if True:
        import fftq, os, sys
        client = fftq.Client({idle_server.url!r})
        if not os.fork():
            print("forked", flush=True)
        sys.stdin.read()
    """

    async def waiting_pulls(js):
        return sum(info.num_waiting for info in await js.consumers_info("FFT_RESULTS_default"))

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as parent:
        assert parent.stdout.readline() == b"forked\n"
        parent.send_signal(signal.SIGKILL)
        wait_until(lambda: idle_server.jetstream(waiting_pulls) == 0)


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_a_pool_of_processes(client, noise, method):
    arrays = [noise(CALL), noise(DIRECT)] * 2
    with ProcessPoolExecutor(2, multiprocessing.get_context(method)) as pool:
        for x, got in zip(arrays, pool.map(client.rfft, arrays, timeout=TIMEOUT), strict=True):
            assert_same(got, np.fft.rfft(x))
        with pytest.raises(fftq.UnsupportedError):
            pool.submit(client.welch, arrays[1], average="mode").result(TIMEOUT)
        result = pool.submit(client.collect, client.detach("psd", arrays[1])).result(TIMEOUT)
        assert len(result.axes["frequency"]) == 129


def test_joblib(client, noise):
    joblib = pytest.importorskip("joblib")
    x = noise((4, 200_000))  # joblib hands such rows over as memory maps
    rows = joblib.Parallel(2, timeout=TIMEOUT)(joblib.delayed(client.rfft)(row) for row in x)
    joblib.externals.loky.get_reusable_executor().shutdown()
    assert_same(np.stack(rows), np.fft.rfft(x))


def spectra_by_blocks(client, x):
    blocks = pytest.importorskip("dask.array").from_array(x, chunks=(25, -1))
    return blocks.map_blocks(client.fft, dtype=complex)


@pytest.mark.parametrize("scheduler", ["threads", "processes"])
def test_dask(client, noise, scheduler):
    x = noise(DIRECT)
    spectra = spectra_by_blocks(client, x)
    assert spectra.name == spectra_by_blocks(client, x).name
    assert_same(spectra.compute(scheduler=scheduler, num_workers=2), np.fft.fft(x))


def test_dask_distributed(client, noise):
    distributed = pytest.importorskip("distributed")
    x = noise(DIRECT)
    settings = {"n_workers": 1, "threads_per_worker": 2, "host": "127.0.0.1"}
    with (
        distributed.LocalCluster(**settings, dashboard_address="127.0.0.1:0") as cluster,
        distributed.Client(cluster),
    ):
        assert_same(spectra_by_blocks(client, x).compute(), np.fft.fft(x))


class Spectra:
    """A data set for PyTorch."""

    def __init__(self, client, signals):
        self.client = client
        self.signals = signals

    def __len__(self):
        return len(self.signals)

    def __getitem__(self, index):
        return self.client.rfft(self.signals[index])


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_data_loader(client, noise, method):
    data = pytest.importorskip("torch.utils.data")
    x = noise((16, 40_000))
    spectra = Spectra(client, x)
    spectra[0]  # the parent has used the client before its children start
    loader = data.DataLoader(spectra, 4, num_workers=2, multiprocessing_context=method)
    for _ in range(2):  # each epoch has new children
        assert_same(np.concatenate([batch.numpy() for batch in loader]), np.fft.rfft(x))
