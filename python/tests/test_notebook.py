"""How a client shows itself."""

import asyncio
import json
import signal
from xml.etree import ElementTree

import fftq
import nats
import pytest
from fleet import OLD_BINARY, wait_until
from test_access import ALICE, LEAST_PRIVILEGE, SECRET, fleet_with_users


def page_of(client):
    return ElementTree.fromstring(client._repr_html_())


def rows_of(client):
    return [[cell.text for cell in row] for row in page_of(client).iter("tr")][1:]


def wait_for_text(client, text):
    """An answer may be late on a busy machine, and the view does not wait for it."""
    wait_until(lambda: text in "".join(page_of(client).itertext()))


def test_it_shows_the_workers_of_its_queues(idle_server):
    with fftq.Client(idle_server.url, queue=["a", "b"]) as client:
        assert repr(client) == f"<fftq.Client of queues a, b at {idle_server.url}>"
        wait_for_text(client, "No worker is up")
        idle_server.start_worker("--queue", "b")
        idle_server.start_worker("--queue", "c")
        wait_for_text(client, "1 of 1 worker ready")
        [worker] = json.loads(idle_server.command("status", "--json", "--queue", "b"))["workers"][
            :1
        ]
        wait_until(
            lambda: [row[1:3] for row in rows_of(client)] == [[worker["host"], worker["device"]]]
        )
    wait_for_text(client, "The client is closed")


def test_reports_stay_text_and_a_large_fleet_stays_short(idle_server):
    text = "<img src=x onerror=alert(1)> & $x$"
    good = {"queues": ["default"], "ready": True, "bytes_per_second": "fast"}
    broken = {"queues": ["default"]} | dict.fromkeys(["name", "host", "device", "problem"], text)
    reports = [[good] * 199 + [broken], [None], 7]

    async def answer(message):
        await message.respond(b"{")
        for report in reports:
            await message.respond(json.dumps({"endpoints": [{"data": report}]}).encode())

    def look():
        with fftq.Client(idle_server.url) as client:
            wait_for_text(client, "199 of 200 workers ready; 188 are not shown")
            wait_until(lambda: [row[:4] for row in rows_of(client)[:1]] == [[text] * 4])

    async def run():
        async with await nats.connect(idle_server.url) as connection:
            await connection.subscribe("$SRV.STATS.fftq", cb=answer)
            await asyncio.to_thread(look)

    asyncio.run(run())


def test_an_async_client_is_shown_from_its_own_loop(fleet):
    async def run():
        async with fftq.AsyncClient(fleet.url) as client:
            wait_for_text(client, "1 of 1 worker ready")
            assert "fftq.AsyncClient" in repr(client)

    asyncio.run(run())


@pytest.mark.skipif(not OLD_BINARY, reason="FFTQ_TEST_OLD_BINARY names no released fftq")
def test_a_released_worker_is_shown(idle_server):
    idle_server.start_worker(binary=OLD_BINARY)
    with fftq.Client(idle_server.url) as client:
        wait_for_text(client, "1 of 1 worker ready")


def test_it_says_when_the_server_is_frozen_or_gone(idle_server):
    with fftq.Client(idle_server.url) as client:
        idle_server.server.send_signal(signal.SIGSTOP)
        wait_for_text(client, "have not answered")
        idle_server.kill_server()
        wait_for_text(client, "unreachable")
    wait_for_text(fftq.AsyncClient(idle_server.url), "cannot be asked")


def test_it_shows_no_secret(new_fleet):
    fleet = fleet_with_users(new_fleet, LEAST_PRIVILEGE)
    fleet.start_worker()
    in_url = f"nats://alice:{SECRET}@{fleet.address}"
    with (
        fftq.Client(fleet.url, **ALICE) as by_keyword,
        fftq.Client(in_url, inbox_prefix="_INBOX_alice") as by_url,
    ):
        refused = fftq.AsyncClient(f"nats://{SECRET}@{fleet.address}")
        wait_for_text(refused, "cannot be asked")
        wait_for_text(by_keyword, "may not list the workers")
        for client in (by_keyword, by_url, refused):
            assert SECRET not in repr(client) + client._repr_html_()
