"""A small job goes as one request, and is stored if that fails."""

import asyncio

import fftq
import msgpack
import nats
import numpy as np
import pytest
from compare import assert_identical, assert_same


def test_a_call_stores_nothing_and_gives_the_same_bits(idle_server, noise, told):
    idle_server.start_worker()
    x = noise((23, 256), "c8")
    x[3, 3] = np.nan
    with fftq.Client(idle_server.url) as client:
        called = client.submit("fft", x).result()
    assert told() == "fft: the samples went in a call"
    assert idle_server.state("JOBS").last_seq == 0
    with fftq.Client(idle_server.url, transport="stored") as client:
        assert_identical(called, client.submit("fft", x).result())
    assert idle_server.state("JOBS").last_seq == 1


def test_a_large_output_or_much_work_is_no_call(client, noise, told):
    client.fft(noise(8), n=1 << 16)
    assert told().endswith("directly")
    client.welch(noise(8000), nperseg=1024, noverlap=1023)
    assert told().endswith("(the batch is small)")


@pytest.mark.parametrize(("answer", "calls"), [("busy", 2), ("silence", 1), ("nonsense", 1)])
def test_a_call_that_fails_is_stored(idle_server, noise, answer, calls):
    x = noise(64)
    busy = {"v": 1, "status": "failed", "error": {"code": "busy", "message": ""}}
    received = []

    async def on_call(message):
        received.append(message)
        if answer != "silence":
            await message.respond(msgpack.packb(busy if answer == "busy" else 7))

    async def run():
        url = idle_server.url
        async with fftq.AsyncClient(url) as client, await nats.connect(url) as stand_in:
            await stand_in.subscribe("fft.call.default", cb=on_call)
            jobs = await stand_in.subscribe("fft.jobs.>")
            for _ in range(2):  # nats-py's first ping may overtake the subscriptions
                await stand_in.flush()
            futures = []
            for _ in range(2):
                futures.append(client.submit("fft", x))
                await jobs.next_msg(30)
            await asyncio.to_thread(idle_server.start_worker)
            for future in futures:
                assert_same((await future).output, np.fft.fft(x))

    asyncio.run(run())
    assert len(received) == calls  # only a busy worker is worth calling again at once
