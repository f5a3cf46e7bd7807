"""Flow control and pauses, on a clock of the test's own, and links that are slow or dark."""

import asyncio

import fftq
import numpy as np
from compare import assert_same
from fftq import _connection, _link
from fftq._flow import Gauge, Window
from fftq._pause import Pause
from fleet import TIMEOUT, free_port
from relay import Relay


def test_a_gauge_follows_the_rate():
    gauge = Gauge(first_bytes=100, max_bytes=1000)
    gauge.record(gauge.mark(0), 100, now=0.01)
    assert gauge.limit == 400
    gauge.record(gauge.mark(1), 10, now=1.01)
    assert gauge.limit == 400
    gauge.record(gauge.mark(2), 400, now=2.01)
    assert gauge.limit == 1000
    gauge.record(gauge.mark(3), 400, now=11)
    assert gauge.limit == 50


def test_a_window_admits_in_turn():
    window = Window(first_bytes=10, max_bytes=100, min_count=2)
    woken = []
    slots = [window.reserve(size, lambda s=size: woken.append(s)) for size in (20, 30, 500, 1)]
    assert [bool(slot.sent) for slot in slots] == [True, True, False, False]
    slots[0].cancel()
    assert not woken
    slots[1].cancel()
    slots[1].cancel()
    assert woken == [500]
    slots[2].cancel()
    assert woken == [500, 1]


def test_a_pause_ends_with_one_trial():
    pause = Pause()
    earlier = pause.ask_permit(0)
    pause.begin(0, "broken")
    assert not earlier.is_valid
    assert pause.ask_permit(9) is None
    trial = pause.ask_permit(10)
    assert trial.is_valid
    assert pause.ask_permit(10) is None
    pause.begin(10, "still broken")
    trial.end()
    assert pause.ask_permit(29) is None
    pause.ask_permit(30).succeed()
    assert pause.ask_permit(30)
    assert pause.ask_permit(30)


def port_of(fleet):
    return int(fleet.address.rpartition(":")[2])


def test_time_on_the_link_is_no_reason_to_send_again(idle_server, noise, monkeypatch):
    monkeypatch.setattr(_connection, "_LATE_SECONDS", 0.05)
    monkeypatch.setattr(_connection, "REQUEST_SECONDS", 0.5)
    idle_server.start_worker()
    x = noise((1000, 1024), "c8")

    async def run(relay):
        async with fftq.AsyncClient(relay.address, transport="stored") as client:
            future = client.submit("fft", x)
            assert await asyncio.to_thread(relay.is_holding.wait, TIMEOUT)
            done, _ = await asyncio.wait([future], timeout=3 * _connection.REQUEST_SECONDS)
            assert not done
            relay.resume()
            assert_same((await future).output, np.fft.fft(x))

    with Relay(port_of(idle_server), max_up=500_000) as relay:
        asyncio.run(run(relay))
        assert x.nbytes < len(relay.sent_up) < 1.05 * x.nbytes


def test_a_dark_link_is_left_for_the_next_server(idle_server, noise, monkeypatch):
    monkeypatch.setattr(_link, "_STALL_SECONDS", 2)
    monkeypatch.setattr(_connection, "PING_SECONDS", 0.2)
    idle_server.start_worker()
    x = noise((3000, 1024), "c8")
    limits = {"max_up": 5_000_000, "max_down": 5_000_000}
    # nats-py picks a server at random, so the one that works opens only after the first was picked.
    with Relay(free_port(), **limits) as dark, Relay(free_port()) as spare:
        dark.port = port_of(idle_server)
        with fftq.Client(f"{dark.address},{spare.address}", transport="stored") as client:
            spare.port = port_of(idle_server)
            assert_same(client.submit("fft", x).result(TIMEOUT).output, np.fft.fft(x))
        assert dark.is_holding.is_set()
        assert spare.sent_up
