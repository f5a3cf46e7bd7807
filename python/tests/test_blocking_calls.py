"""After its first call, the blocking client makes small calls in the caller's own thread."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import fftq
import numpy as np
import pytest
from compare import assert_repeated, assert_same
from fftq._thread import ProducerThread
from fleet import TIMEOUT, make_certificate, wait_until
from relay import Relay


@pytest.fixture
def skips_loop(monkeypatch):
    """A function that makes a call, and reports whether the event loop had no part in it."""
    started = []
    start = ProducerThread.start

    def counting_start(self, coroutine):
        started.append(coroutine)
        return start(self, coroutine)

    def call(method, *args, **kwargs):
        before = len(started)
        method(*args, **kwargs)
        return len(started) == before

    monkeypatch.setattr(ProducerThread, "start", counting_start)
    return call


@pytest.fixture
def relay(idle_server):
    idle_server.start_worker()
    with Relay(int(idle_server.address.rpartition(":")[2])) as relay:
        yield relay


def test_only_the_first_call_needs_the_event_loop(fleet, noise, skips_loop, told):
    x = noise((23, 256), "c8")
    with fftq.Client(fleet.url) as client:
        assert not skips_loop(client.fft, x)
        wait_until(lambda: skips_loop(client.fft, x))
        assert told() == "fft: the samples went in a call"
        x[3, 3] = np.nan
        with pytest.warns(fftq.FlaggedWarning, match="the first, 3"):
            client.fft(x)


def test_calls_that_look_alike_get_their_own_answers(client, stored_client, noise):
    for _ in range(3):
        x = noise((8, 8))
        kernel = noise((1, 3))
        calls = [
            ("fft", [x], {}),
            ("fft", [x], {"norm": "ortho"}),
            ("fft", [x], {"axis": 0}),
            ("fft", [x], {"n": 4}),
            ("fft", [x.astype(">f8")], {}),
            ("fft", [x.astype("i8")], {}),
            ("ifft", [x], {}),
            ("convolve", [x, kernel], {}),
            ("welch", [x], {"nperseg": 4}),
            ("welch", [x], {"nperseg": 4, "fs": 2}),
            ("csd", [x, noise(8)], {"nperseg": 4}),
        ]
        for name, args, keywords in calls:
            expected = getattr(stored_client, name)(*args, **keywords)
            assert_repeated(getattr(client, name)(*args, **keywords), expected)


def test_threads_get_their_own_answers(client, noise):
    inputs = list(noise((200, 4, 64)))
    with ThreadPoolExecutor(12) as threads:
        for x, output in zip(inputs, threads.map(client.fft, inputs), strict=True):
            assert_same(output, np.fft.fft(x))


def test_the_credentials_are_reused(new_fleet, noise, skips_loop):
    fleet = new_fleet("authorization { user: ann, password: secret }")
    fleet.admin_url = f"nats://ann:secret@{fleet.address}"
    fleet.start_worker()
    with fftq.Client(fleet.admin_url, inbox_prefix="mine") as client:
        wait_until(lambda: skips_loop(client.fft, noise(64)))


def test_tls_keeps_to_the_event_loop(new_fleet, noise, skips_loop, tmp_path):
    cert, key = make_certificate(tmp_path)
    fleet = new_fleet(f'tls {{ cert_file: "{cert}", key_file: "{key}" }}')
    fleet.start_worker("--tls-ca", cert)
    with fftq.Client(fleet.url, tls_ca=cert) as client:
        assert not any(skips_loop(client.fft, noise(64)) for _ in range(3))


def test_a_call_outlasts_a_broken_connection(relay, noise, skips_loop):
    x = noise(64)
    with fftq.Client(relay.address) as client:
        wait_until(lambda: skips_loop(client.fft, x))
        relay.cut()
        assert_same(client.fft(x), np.fft.fft(x))


def test_a_call_that_no_worker_takes_is_stored(idle_server, noise, skips_loop):
    x = noise(64)
    worker = idle_server.start_worker()
    with ThreadPoolExecutor(1) as threads, fftq.Client(idle_server.url) as client:
        wait_until(lambda: skips_loop(client.fft, x))
        worker.kill()
        worker.wait()
        output = threads.submit(client.fft, x)
        wait_until(lambda: idle_server.state("JOBS").messages == 1)
        idle_server.start_worker()
        assert_same(output.result(TIMEOUT), np.fft.fft(x))


def test_closing_fails_a_call_under_way(relay, noise, skips_loop):
    x = noise(64)
    with ThreadPoolExecutor(1) as threads, fftq.Client(relay.address) as client:
        wait_until(lambda: skips_loop(client.fft, x))
        relay.hold_replies()
        output = threads.submit(client.fft, x)
        assert relay.is_holding.wait(TIMEOUT)
        closing = threading.Thread(target=client.close)
        closing.start()
        with pytest.raises(fftq.Error, match="closed"):
            output.result(TIMEOUT)
        relay.resume()
        closing.join()


@pytest.fixture
def interruptible():
    """A process that a shell starts in the background ignores SIGINT."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("interruptible")
def test_the_reply_to_an_interrupted_call_is_not_taken_for_the_next(relay, noise, skips_loop):
    def interrupt():
        assert relay.is_holding.wait(TIMEOUT)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    x = noise(64)
    with fftq.Client(relay.address) as client:
        wait_until(lambda: skips_loop(client.fft, x))
        relay.hold_replies()
        threading.Thread(target=interrupt).start()
        with pytest.raises(KeyboardInterrupt):
            client.fft(noise(64))
        relay.resume()
        assert_same(client.fft(x), np.fft.fft(x))
