"""Direct transfers: the same answers as the stored way, which takes over when they fail."""

import asyncio
import hashlib
import os
import re
import socket
import threading
from concurrent.futures import CancelledError

import fftq
import msgpack
import nats
import numpy as np
import pytest
from compare import assert_identical, assert_same
from fftq._direct import decode_offer
from fleet import TIMEOUT, free_port, make_certificate, wait_until
from relay import Relay

OLD_BINARY = os.environ.get("FFTQ_TEST_OLD_BINARY")

BATCHES = {
    "fft": lambda noise: ("fft", [noise((4001, 512), "c8")], {}),
    "rfft of odd rows": lambda noise: ("rfft", [noise((3, 2001, 501), "f4")], {}),
    "converted and strided": lambda noise: ("fft", [noise((256, 40, 300), ">i2")], {"axis": 0}),
    "one large array": lambda noise: ("fft2", [noise((1024, 1100), "c8")], {}),
    "welch": lambda noise: ("welch", [noise((2, 3_000_001), "c8")], {"nperseg": 1024}),
    "strided welch": lambda noise: ("welch", [noise((3_000_000, 2))], {"axis": 0}),
    "spectrogram": lambda noise: ("spectrogram", [noise(3_000_000)], {}),
    "convolve": lambda noise: ("convolve", [noise(3_000_000), noise(99)], {}),
    "large kernel": lambda noise: ("convolve", [noise(2_000_000), noise(40_000)], {}),
    "swapped correlate": lambda noise: ("correlate", [noise(9, "c8"), noise(2_000_000, "c8")], {}),
    "long csd": lambda noise: ("csd", [noise(1_500_000), noise((2, 1_500_000), "f4")], {}),
    "csd, few references": lambda noise: ("csd", [noise((3, 900)), noise((700, 3, 900))], {}),
    "csd, many references": lambda noise: ("csd", [noise((700, 900)), noise((3, 700, 900))], {}),
}


@pytest.mark.parametrize("name", BATCHES)
def test_both_ways_give_the_same_bits(client, stored_client, noise, told, name):
    op, arrays, keys = BATCHES[name](noise)
    signals = max(arrays, key=np.size)
    if signals.dtype.kind != "i":
        signals.flat[-5000] = np.nan  # so that statuses are compared too
    want = stored_client.submit(op, *arrays, **keys).result(TIMEOUT)
    assert "transport is set to stored" in told()
    for _ in range(2):  # the second time, bundles are large from the start
        assert_identical(client.submit(op, *arrays, **keys).result(TIMEOUT), want)
        assert told().endswith("the samples went directly")


@pytest.mark.parametrize("op", ["welch", "csd", "spectrogram"])
def test_finite_pieces_merge_to_the_same_bits(client, stored_client, noise, op):
    arrays = [noise(3_000_000) for _ in range(2 if op == "csd" else 1)]
    want = stored_client.submit(op, *arrays).result(TIMEOUT)
    assert_identical(client.submit(op, *arrays).result(TIMEOUT), want)


def test_jobs_are_bundled_and_carry_no_samples(idle_server, noise, monkeypatch):
    monkeypatch.setattr("fftq._direct_way._BUNDLE_SECONDS", TIMEOUT)  # they grow on a busy machine
    idle_server.start_worker()
    x = noise((64 * 128, 1024), "c8")

    async def run():
        url = idle_server.url
        async with fftq.AsyncClient(url) as client, await nats.connect(url) as observer:
            jobs = await observer.subscribe("fft.jobs.>")
            for _ in range(2):  # nats-py's first ping may overtake the subscription
                await observer.flush()
            assert_same(await client.fft(x), np.fft.fft(x))
            await observer.flush()
            messages = [await jobs.next_msg(TIMEOUT) for _ in range(jobs.pending_msgs)]
            consumers = await observer.jetstream().consumers_info("FFT_RESULTS_default")
            return messages, consumers

    messages, (consumer,) = asyncio.run(run())
    inputs = [msgpack.unpackb(message.data)["input"] for message in messages]
    assert all(array["direct"] and "data" not in array for array in inputs)
    rows = [array["shape"][0] for array in inputs]
    assert sum(rows) == len(x)
    assert rows[0] < max(rows) <= (16 << 20) // x[0].nbytes

    name = re.fullmatch(r"fft\.jobs\.default\.(attached\.[A-Z2-7]{26})\.1", messages[0].subject)[1]
    assert consumer.name == "results_" + hashlib.sha256(f"{name}.*".encode()).hexdigest()[:24]


def start_worker_behind(fleet, relay, port, *flags):
    direct = ["--direct", f"127.0.0.1:{port}", "--direct-advertise", relay.address]
    return fleet.start_worker(*direct, *flags)


def test_connections_are_kept(idle_server, noise, told):
    port = free_port()
    x = noise((50, 1024), "c8")
    with Relay(port) as relay, fftq.Client(idle_server.url) as client:
        start_worker_behind(idle_server, relay, port)
        for _ in range(3):
            assert_same(client.fft(x), np.fft.fft(x))
        assert relay.connections == 1
        relay.cut()
        assert_same(client.fft(x), np.fft.fft(x))
        assert told().endswith("directly")


def test_an_encrypted_server_means_encrypted_transfers(new_fleet, tmp_path, noise, told):
    cert, key = make_certificate(tmp_path)
    fleet = new_fleet(f'tls {{ cert_file: "{cert}", key_file: "{key}" }}')
    port = free_port()
    x = noise((500, 1024), "c8")
    with Relay(port) as relay, fftq.Client(fleet.url, tls_ca=cert) as client:
        start_worker_behind(fleet, relay, port, "--tls-ca", cert)
        assert_same(client.fft(x), np.fft.fft(x))
        assert told().endswith("directly")
        assert len(relay.sent_up) > x.nbytes
        assert x[0, :4].tobytes() not in relay.sent_up


def test_another_certificate_is_refused(new_fleet, tmp_path, noise, told):
    cert, key = make_certificate(tmp_path)
    fleet = new_fleet(f'tls {{ cert_file: "{cert}", key_file: "{key}" }}')
    other = f"127.0.0.1:{free_port()}"
    fleet.start_worker("--tls-ca", cert, "--queue", "other", "--direct", other)
    fleet.start_worker("--tls-ca", cert, "--direct", "127.0.0.1:0", "--direct-advertise", other)
    x = noise((50, 1024), "c8")
    with fftq.Client(fleet.url, tls_ca=cert) as client:
        assert_same(client.fft(x), np.fft.fft(x))
    assert "certificate is not the one in the offer" in told()


def test_an_impostor_gets_no_ticket_and_no_samples(idle_server, noise, told):
    received = bytearray()

    def pose(listener):
        connection, _ = listener.accept()
        with connection:
            connection.sendall(bytes(16) + b"S")
            try:
                while data := connection.recv(1 << 16):
                    received.extend(data)
            except ConnectionResetError:
                pass

    x = noise((50, 1024), "c8")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        impostor = threading.Thread(target=pose, args=[listener], daemon=True)
        impostor.start()
        address = f"127.0.0.1:{listener.getsockname()[1]}"
        idle_server.start_worker("--direct", "127.0.0.1:0", "--direct-advertise", address)
        with fftq.Client(idle_server.url) as client:
            assert_same(client.fft(x), np.fft.fft(x))
        impostor.join(TIMEOUT)
    assert "has not made the offer" in told()
    assert received.startswith(b"FFTQ\x01")
    assert len(received) == 5 + 16


@pytest.mark.parametrize("obstacle", ["off", "closed port", "silent port", "old worker"])
def test_a_way_that_fails_is_paused(idle_server, noise, told, obstacle):
    x = noise((20 * 127, 1024), "c8")  # 20 jobs
    with socket.create_server(("127.0.0.1", 0)) as silent:
        if obstacle == "off":
            idle_server.start_worker("--direct", "off")
        elif obstacle == "old worker":
            if not OLD_BINARY:
                pytest.skip("FFTQ_TEST_OLD_BINARY names no fftq from before direct transfers")
            idle_server.start_worker(binary=OLD_BINARY)
        else:
            port = silent.getsockname()[1] if obstacle == "silent port" else free_port()
            address = f"127.0.0.1:{port}"
            idle_server.start_worker("--direct", "127.0.0.1:0", "--direct-advertise", address)

        with fftq.Client(idle_server.url) as client:
            assert_same(client.fft(x), np.fft.fft(x))
            reasons = {"off": "worker", "old worker": "too old"}
            assert reasons.get(obstacle, "cannot be reached") in told()
            assert 20 < idle_server.state("JOBS").last_seq < 30
            wait_until(lambda: idle_server.state("JOBS").messages == 0)
            assert_same(client.fft(x[0]), np.fft.fft(x[0]))


@pytest.mark.parametrize("stage", ["max_up", "max_down"])
def test_a_killed_worker_costs_a_repeat_even_in_place(idle_server, noise, told, stage):
    port = free_port()
    x = noise((1000, 1024), "c8")
    want = np.fft.fft(x)
    with Relay(port, **{stage: 500_000}) as relay, fftq.Client(idle_server.url) as client:
        worker = start_worker_behind(idle_server, relay, port, "--ack-wait", "2s")
        future = client.submit("fft", x, out=x)
        assert relay.is_holding.wait(TIMEOUT)
        worker.kill()
        worker.wait()
        relay.cut()
        idle_server.start_worker()
        assert_same(future.result(TIMEOUT).output, want)
        assert "through the server" in told()
        wait_until(lambda: idle_server.state("JOBS").messages == 0)


@pytest.mark.parametrize("ending", ["future", "task", "close"])
def test_nothing_is_written_after_a_call_has_ended(idle_server, noise, ending):
    port = free_port()
    x = noise((100, 1024), "c8")
    out = np.zeros_like(x)

    def wait_for_some_output():
        assert relay.is_holding.wait(TIMEOUT)
        wait_until(lambda: out[0, 0] != 0)

    def check_that_output_stays():
        out[:] = 0
        relay.resume()
        with fftq.Client(idle_server.url) as other:
            assert_same(other.fft(x), np.fft.fft(x))
        assert not out.any()

    async def cancel_task():
        async with fftq.AsyncClient(idle_server.url) as client:
            task = asyncio.create_task(client.fft(x, out=out))
            await asyncio.to_thread(wait_for_some_output)
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task
            check_that_output_stays()

    with Relay(port, max_down=300_000) as relay:
        start_worker_behind(idle_server, relay, port)
        if ending == "task":
            asyncio.run(cancel_task())
            return
        with fftq.Client(idle_server.url) as client:
            future = client.submit("fft", x, out=out)
            wait_for_some_output()
            if ending == "future":
                future.cancel()
            else:
                client.close()
            check_that_output_stays()
            with pytest.raises(CancelledError if ending == "future" else fftq.Error):
                future.result(TIMEOUT)


def test_a_malformed_offer_is_ignored():
    secrets = dict.fromkeys(["id", "proof", "ticket"], bytes(16))
    good = {"meta": {}, "key": "k", "address": "[::1]:80", "certificate": bytes(32), **secrets}
    offer = decode_offer(msgpack.packb(good))
    assert (offer.host, offer.port) == ("::1", 80)
    assert decode_offer(b"") is None
    assert decode_offer(msgpack.packb([1])) is None
    for key in good.keys() - {"key"}:
        for wrong in (None, 7, "x", b"x"):
            assert decode_offer(msgpack.packb({**good, key: wrong})) is None
