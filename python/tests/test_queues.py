"""A client of several queues."""

import asyncio

import fftq
import numpy as np
import pytest
import scipy.signal
from compare import assert_same
from fleet import TIMEOUT, wait_until


def jobs_sent(fleet, queue):
    return fleet.jetstream(lambda js: js.stream_info(f"FFT_JOBS_{queue}")).state.last_seq


@pytest.mark.parametrize("transport", ["auto", "stored"])
def test_a_batch_is_spread_over_the_queues(idle_server, noise, transport):
    idle_server.start_worker("--queue", "a")
    idle_server.start_worker("--queue", "b")
    x = noise((800, 1024))
    with fftq.Client(idle_server.url, queue=["a", "b"], transport=transport) as client:
        assert_same(client.fft(x), np.fft.fft(x))
        assert jobs_sent(idle_server, "a") and jobs_sent(idle_server, "b")
        assert_same(client.welch(x.ravel()), scipy.signal.welch(x.ravel()))
        for row in x[:4]:
            assert_same(client.rfft(row), np.fft.rfft(row))


def test_blobs_and_detached_batches_use_the_first_queue(idle_server, noise, monkeypatch):
    idle_server.start_worker("--queue", "a")
    monkeypatch.setenv("FFTQ_QUEUE", "a,b")
    long = noise(1 << 19)
    many = noise((300, 1024))

    async def run():
        async with fftq.AsyncClient(idle_server.url) as client:
            assert_same(await client.fft(long), np.fft.fft(long))
            result = await client.collect(await client.detach("fft", many))
            assert_same(result.output, np.fft.fft(many))

    asyncio.run(asyncio.wait_for(run(), TIMEOUT))
    assert jobs_sent(idle_server, "b") == 0


def test_a_batch_is_listed_once_and_cancelled_in_all_its_queues(idle_server, noise):
    with fftq.Client(idle_server.url, queue="a,b") as client:
        future = client.submit("fft", noise((400, 1024)))
        wanted = [(future.batch_id, ["a", "b"])]
        wait_until(lambda: [(b["id"], b["queues"]) for b in client.batches()] == wanted)
        assert [(b["id"], b["queues"]) for b in idle_server.batches()] == wanted
        with fftq.Client(idle_server.url, queue="b") as other:
            other.cancel(future.batch_id)
        assert isinstance(future.exception(TIMEOUT), fftq.BatchCancelledError)
        assert client.batches() == []


@pytest.mark.parametrize(
    ("queue", "text"), [([], "empty"), ("a,a", "twice"), (["a", "b.>"], "use 1 to 64")]
)
def test_wrong_queues(idle_server, queue, text):
    with pytest.raises(ValueError, match=text):
        fftq.Client(idle_server.url, queue=queue)
