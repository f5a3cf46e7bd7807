"""`batches` and `cancel`, held to the commands of those names."""

import asyncio
import json
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import fftq
import numpy as np
import pytest
from compare import assert_same
from fleet import BINARY, OLD_BINARY, TIMEOUT, wait_until
from test_access import ALICE, LEAST_PRIVILEGE, SECRET, fleet_with_users

# What 0.1.0's files in deploy/nats gave a producer.
RELEASED = [
    *LEAST_PRIVILEGE,
    "$JS.API.INFO",
    "$JS.API.CONSUMER.INFO.FFT_JOBS_default.workers",
    "$JS.API.DIRECT.GET.FFT_JOBS_default.>",
    "$JS.API.DIRECT.GET.FFT_RESULTS_default",
    "$JS.API.DIRECT.GET.FFT_RESULTS_default.>",
]
ALICES_FLAGS = ["--user", "alice", "--password", SECRET, "--inbox-prefix", "_INBOX_alice"]
needs_release = pytest.mark.skipif(not OLD_BINARY, reason="FFTQ_TEST_OLD_BINARY is not set")


def timeless(batches):
    """Returns them by their ids, since two that are nearly as old may come in either order."""
    return {b["id"]: {key: b[key] for key in b if "seconds" not in key} for b in batches}


def states(client):
    return [batch["state"] for batch in client.batches()]


def run(fleet, *words):
    """Returns what a command prints, and its notes."""
    words = [BINARY, *words, "--server", fleet.url]
    done = subprocess.run(words, capture_output=True, text=True, timeout=TIMEOUT, check=True)
    return done.stdout, re.findall("fftq: note: (.*)", done.stderr)


def notes_in(caplog):
    """Leaves out what a call that waits says meanwhile."""
    return [text for text in caplog.messages if "waiting for" not in text]


def assert_same_list(fleet, client, caplog, *flags):
    """Returns the notes."""
    lines, notes = run(fleet, "batches", "--json", *flags)
    caplog.clear()
    assert timeless(client.batches()) == timeless(map(json.loads, lines.splitlines()))
    assert notes_in(caplog) == notes
    return notes


def test_the_list_is_the_commands(idle_server, noise, caplog):
    x = noise((3, 100))
    x[1, 1] = np.nan
    with (
        fftq.Client(idle_server.url, owner="Ann Lee", priority="high") as client,
        fftq.Client(idle_server.url, queue="other") as other,
    ):
        assert client.batches() == []
        detached = client.detach("rfft", x)
        future = other.submit("welch", x, nperseg=10)
        wait_until(lambda: [bool(batch["owner"]) for batch in client.batches()] == [True, True])
        assert assert_same_list(idle_server, client, caplog) == []
        assert timeless(client.batches()).keys() == {detached, future.batch_id}
        older, younger = client.batches()
        assert older["seconds"] >= younger["seconds"] > 0
        assert states(client) == ["waiting", "waiting"]
        assert [batch["id"] for batch in other.batches()] == [future.batch_id]

        idle_server.start_worker()
        wait_until(lambda: ("done", 1) in [(b["state"], b["flagged"]) for b in client.batches()])
        assert assert_same_list(idle_server, client, caplog) == []
        [done] = [batch for batch in client.batches() if batch["detached"]]
        assert (done["owner"], done["priority"], done["op"]) == ("Ann Lee", "high", "rfft")
        assert list(done) == list(idle_server.batches()[0]) == list(fftq.BatchInfo.__annotations__)


def test_cancelling_the_commands_batch(idle_server, noise, tmp_path):
    np.save(tmp_path / "x.npy", noise(100))
    words = [BINARY, "submit", "x.npy", "-o", "y.npy", "--server", idle_server.url]

    async def cancel():
        async with fftq.AsyncClient(idle_server.url, owner="Bo") as client:
            [batch] = await client.batches()
            await client.cancel(batch["id"])
            await client.cancel(batch["id"])  # twice is no error
            with pytest.raises(fftq.Error, match="there is no batch"):
                await client.cancel("a" * 26)
            with pytest.raises(ValueError, match="not a batch's id"):
                await client.cancel(">")

    submit = subprocess.Popen(words, cwd=tmp_path, stderr=subprocess.PIPE, text=True)
    try:
        wait_until(lambda: any(batch["owner"] for batch in idle_server.batches()))
        asyncio.run(cancel())
        assert re.search("cancelled by .?Bo", submit.communicate(timeout=TIMEOUT)[1])
    finally:
        submit.kill()
    assert submit.returncode == 1
    assert idle_server.state("JOBS").messages == 0


def test_a_call_can_be_cancelled_at_once(idle_server):
    with fftq.Client(idle_server.url) as client:
        cancelled = client.submit("fft", [1.0])
        other = client.submit("fft", [2.0])
        client.cancel(cancelled.batch_id)
        assert isinstance(cancelled.exception(TIMEOUT), fftq.BatchCancelledError)
        idle_server.start_worker()
        assert_same(other.result(TIMEOUT).output, np.fft.fft([2.0]))


def test_whoever_waits_for_a_detached_batch_hears_of_its_cancellation(idle_server, wait_for_log):
    with fftq.Client(idle_server.url) as client, ThreadPoolExecutor() as pool:
        batch_id = client.detach("fft", [1.0])
        collection = pool.submit(client.collect, batch_id, timeout=TIMEOUT)
        wait_for_log("waiting for a worker")
        idle_server.command("cancel", batch_id)
        assert isinstance(collection.exception(TIMEOUT), fftq.BatchCancelledError)
        assert client.batches() == []


def test_with_the_released_permissions(new_fleet, caplog):
    fleet = fleet_with_users(new_fleet, RELEASED)
    fftq.Client(fleet.admin_url).close()
    with fftq.Client(fleet.url, **ALICE) as client:
        kept = client.detach("fft", [1.0])
        cancelled = client.detach("rfft", [1.0])
        [note] = assert_same_list(fleet, client, caplog, *ALICES_FLAGS)
        assert "lacks the permissions for FFT_BATCHES_default" in note

        caplog.clear()
        client.cancel(cancelled)
        assert notes_in(caplog) == [note]
        future = client.submit("fft", [2.0])
        wait_until(lambda: len(client.batches()) == 2)
        with pytest.raises(fftq.DeniedError, match="its producer would send the jobs again"):
            client.cancel(future.batch_id)

        fleet.start_worker()
        assert_same(future.result(TIMEOUT).output, np.fft.fft([2.0]))
        assert_same(client.collect(kept, remove=True).output, np.fft.fft([1.0]))
        assert client.batches() == []


@needs_release
def test_with_a_released_worker(idle_server, caplog):
    idle_server.start_worker(binary=OLD_BINARY)
    with fftq.Client(idle_server.url) as client:
        wait_until(lambda: len(run(idle_server, "batches")[1]) == 2)
        old_workers, no_stream = assert_same_list(idle_server, client, caplog)
        assert "its workers are too old" in old_workers
        assert "has no stream" in no_stream

        batch_id = client.detach("fft", [1.0])
        wait_until(lambda: states(client) == ["done"])
        assert assert_same_list(idle_server, client, caplog) == [old_workers]
        caplog.clear()
        client.cancel(batch_id)
        assert notes_in(caplog) == [old_workers]

        idle_server.start_worker()
        wait_until(lambda: "the workers on" in "".join(run(idle_server, "batches")[1]))
        assert len(assert_same_list(idle_server, client, caplog)) == 1


def test_a_malformed_record_is_passed_over(idle_server):
    async def write(js):
        for letter, entry in zip(
            "bcd", [b"[", b'{"jobs": "x"}', b'{"seconds": 1e999}'], strict=True
        ):
            await js.publish(f"fft.batches.default.detached.{letter * 26}.record.all", entry)

    with fftq.Client(idle_server.url) as client:
        batch_id = client.detach("fft", [1.0])
        idle_server.jetstream(write)
        assert [batch["id"] for batch in client.batches()] == [batch_id]
