"""Every job gets a result, and a client leaves nothing on the server, whatever goes wrong."""

import asyncio
import os
import signal
import subprocess
import sys

import fftq
import msgpack
import nats
import numpy as np
import pytest
from compare import assert_same
from fleet import TIMEOUT, wait_until


def test_input_and_output_blobs_are_removed(idle_server, noise):
    idle_server.start_worker()
    x = noise((2, 2**20), "c16")
    with fftq.Client(idle_server.url, transport="stored") as client:
        assert_same(client.fft(x), np.fft.fft(x))
        assert idle_server.state("RESULTS").consumer_count == 1
    assert idle_server.state("RESULTS").consumer_count == 0
    for kind in ("JOBS", "RESULTS", "INPUTS", "OUTPUTS"):
        assert idle_server.state(kind).last_seq > 0
        assert idle_server.state(kind).messages == 0


@pytest.mark.parametrize("store", ["store", "an empty store"])
@pytest.mark.parametrize("transport", ["auto", "stored"])
def test_a_restart_is_survived(idle_server, noise, store, transport):
    x = noise((3000, 1024))
    with fftq.Client(idle_server.url, transport=transport) as client:
        future = client.submit("rfft", x)
        wait_until(lambda: idle_server.state("JOBS").messages > 0)
        idle_server.kill_server()
        idle_server.start_server(store)
        idle_server.start_worker()
        assert_same(future.result(TIMEOUT).output, np.fft.rfft(x))


@pytest.mark.parametrize(("lost", "length"), [("JOBS", 64), ("INPUTS", 2**20)])
def test_lost_jobs_and_blobs_are_sent_again(idle_server, noise, lost, length):
    x = noise(length)
    with fftq.Client(idle_server.url, transport="stored") as client:
        future = client.submit("rfft", x)
        wait_until(lambda: idle_server.state("JOBS").messages == 1)
        idle_server.purge(lost)
        idle_server.start_worker()
        assert_same(future.result(TIMEOUT).output, np.fft.rfft(x))


def test_repeated_results_are_dropped(idle_server, noise):
    x = noise(500_000)

    async def run():
        async with (
            fftq.AsyncClient(idle_server.url, transport="stored") as client,
            await nats.connect(idle_server.url) as other,
        ):
            jobs = await other.subscribe("fft.jobs.>")
            for _ in range(2):  # nats-py's first ping may overtake the subscription
                await other.flush()
            future = client.submit("welch", x)
            first = await jobs.next_msg(TIMEOUT)
            for _ in range(3):
                await other.jetstream().publish(first.subject, first.data)
            assert msgpack.unpackb(first.data)["keep"] == 300
            await asyncio.to_thread(idle_server.start_worker)
            assert_same((await future).output, await client.welch(x))

    asyncio.run(run())


def test_the_window_bounds_jobs_and_cancelling_withdraws_them(idle_server):
    with fftq.Client(idle_server.url, transport="stored") as client:
        future = client.submit("fft", np.broadcast_to(1j, (4096, 1024)))
        wait_until(lambda: idle_server.state("JOBS").messages >= 32)
        assert future.cancel()
        wait_until(lambda: idle_server.state("JOBS").messages == 0)
        assert idle_server.state("JOBS").last_seq == 32


def test_cancelling_a_task_withdraws(idle_server):
    async def run():
        async with fftq.AsyncClient(idle_server.url) as client:
            task = asyncio.create_task(client.fft([1, 2]))
            await asyncio.to_thread(wait_until, lambda: idle_server.state("JOBS").messages == 1)
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task
            assert (await asyncio.to_thread(idle_server.state, "JOBS")).messages == 0

    asyncio.run(run())


def test_ctrl_c_withdraws_and_exit_closes(idle_server):
    fftq.Client(idle_server.url).close()
    script = """
import signal, fftq
signal.signal(signal.SIGINT, signal.default_int_handler)
client = fftq.Client()
try:
    client.fft([1, 2])
except KeyboardInterrupt:
    print("interrupted", flush=True)
    input()
"""
    env = os.environ | {"NATS_URL": idle_server.url}
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", script], env=env, text=True, **pipes) as child:
        try:
            wait_until(lambda: idle_server.state("JOBS").messages == 1)
            child.send_signal(signal.SIGINT)
            assert child.stdout.readline() == "interrupted\n"
            assert idle_server.state("JOBS").messages == 0
            assert child.communicate("\n", TIMEOUT) == ("", "")
        finally:
            child.kill()
    assert idle_server.state("RESULTS").consumer_count == 0


def test_closing_fails_calls(idle_server):
    with fftq.Client(idle_server.url) as client:
        future = client.submit("fft", [1, 2])
        wait_until(lambda: idle_server.state("JOBS").messages == 1)
    assert idle_server.state("JOBS").messages == 0
    for call in (future.result, lambda: client.fft([1])):
        with pytest.raises(fftq.Error, match="closed"):
            call()


def test_closing_does_not_wait_for_a_dead_server(idle_server):
    with fftq.Client(idle_server.url) as client:
        future = client.submit("fft", [1, 2])
        idle_server.kill_server()
    assert isinstance(future.exception(TIMEOUT), fftq.Error)


def test_inside_a_running_loop(fleet, capsys):
    async def cell():
        with fftq.Client(fleet.url, progress=True) as client:
            return client.fft([1.0, 2.0])

    assert_same(asyncio.run(cell()), np.fft.fft([1.0, 2.0]))
    assert "100%" in capsys.readouterr().err


def test_a_second_loop_is_refused(fleet):
    client = fftq.AsyncClient(fleet.url)
    with asyncio.Runner() as first:
        first.run(client.fft([1, 2]))
        with pytest.raises(fftq.Error, match="another event loop"):
            asyncio.run(asyncio.wait_for(client.fft([1, 2]), TIMEOUT))
        first.run(client.close())


def test_many_calls_share_a_window(small_client, noise):
    x = noise((40, 30, 128))
    futures = [small_client.submit("rfft", rows) for rows in x]
    assert_same(np.stack([future.result(TIMEOUT).output for future in futures]), np.fft.rfft(x))
