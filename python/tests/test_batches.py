"""A call that lasts: how it shows, how it is cancelled, and what it says that it waits for."""

import asyncio
import getpass
import json
import pickle

import fftq
import nats
import numpy as np
import pytest
from compare import assert_same
from fleet import OLD_BINARY, TIMEOUT, wait_until
from test_access import ALICE, LEAST_PRIVILEGE, SECRET, fleet_with_users

HEAVY = {"nperseg": 65536, "noverlap": 65535}
HOURS_OF_FRAMES = np.broadcast_to(np.float32(1), 100_000_000)


@pytest.fixture(autouse=True)
def impatient_client(monkeypatch):
    monkeypatch.setattr("fftq._attempts._CHECK_SECONDS", 0.1)
    monkeypatch.setattr("fftq._waiting._LOOK_SECONDS", 0.05)
    monkeypatch.setattr("fftq._waiting._SHARED_SECONDS", 0)
    monkeypatch.setattr("fftq._records._WRITE_SECONDS", 0.1)


def records(fleet):
    """Returns the stored records by their batches' ids."""

    async def read(js):
        try:
            info = await js.stream_info("FFT_BATCHES_default", "fft.batches.default.*.*.record.*")
            subjects = info.state.subjects or {}
            return {s: (await js.get_last_msg("FFT_BATCHES_default", s)).data for s in subjects}
        except nats.js.errors.NotFoundError:
            return {}

    found = {}
    for subject, data in fleet.jetstream(read).items():
        *_, name, _, call = subject.split(".")
        found[f"{name.lower()}.{call}"] = json.loads(data)
    return found


def wait_for_records(fleet, count):
    wait_until(lambda: len(records(fleet)) == count)
    return records(fleet)


def test_a_call_that_lasts_is_listed_until_it_is_cancelled(idle_server):
    idle_server.start_worker()
    with fftq.Client(idle_server.url, owner="Ann Lee", priority="low") as client:
        future = client.submit("welch", HOURS_OF_FRAMES, **HEAVY)
        wait_until(lambda: any("seconds_left" in r for r in records(idle_server).values()))
        [(batch_id, record)] = records(idle_server).items()
        assert 0 < record["bytes_done"] < record["bytes"] == HOURS_OF_FRAMES.nbytes
        assert record["priority"] == "low"
        [listed] = idle_server.batches()
        assert (listed["id"], listed["owner"], listed["op"]) == (batch_id, "Ann Lee", "psd")

        idle_server.command("cancel", batch_id)
        error = future.exception(TIMEOUT)
        assert isinstance(error, fftq.BatchCancelledError)
        assert str(error) == f"batch {batch_id} was cancelled by {getpass.getuser()!r}"
        assert pickle.loads(pickle.dumps(error)).batch_id == batch_id
        assert idle_server.state("JOBS").messages == 0
        assert_same(client.fft([1.0, 2.0]), np.fft.fft([1.0, 2.0]))
    assert records(idle_server) == {}


@pytest.mark.parametrize("transport", ["auto", "stored"])
def test_a_cancelled_call_leaves_the_others(idle_server, noise, transport, caplog):
    x = noise((200, 1024))

    async def run():
        async with fftq.AsyncClient(idle_server.url, transport=transport) as client:
            cancelled = client.submit("fft", x)
            other = client.submit("rfft", x)
            found = await asyncio.to_thread(wait_for_records, idle_server, 2)
            [batch_id] = [key for key, record in found.items() if record["op"] == "fft"]
            await asyncio.to_thread(idle_server.command, "cancel", batch_id)
            with pytest.raises(fftq.BatchCancelledError):
                await asyncio.wait_for(cancelled, TIMEOUT)
            await asyncio.to_thread(idle_server.start_worker)
            assert_same((await other).output, np.fft.rfft(x))

    asyncio.run(run())
    assert "sending them again" not in caplog.text
    assert idle_server.state("JOBS").messages == 0


def test_a_lost_job_is_not_sent_again_before_looking_for_a_cancellation(idle_server, monkeypatch):
    monkeypatch.setattr("fftq._cancellations._POLL_SECONDS", 3600)
    with fftq.Client(idle_server.url) as client:
        future = client.submit("fft", [1.0])
        [batch_id] = wait_for_records(idle_server, 1)
        idle_server.command("cancel", batch_id)
        assert isinstance(future.exception(TIMEOUT), fftq.BatchCancelledError)
        assert idle_server.state("JOBS").last_seq == 1


def test_cancelling_a_whole_client_covers_its_later_calls(idle_server):
    with fftq.Client(idle_server.url) as client:
        future = client.submit("fft", [1.0])
        [batch_id] = wait_for_records(idle_server, 1)
        idle_server.command("cancel", batch_id.partition(".")[0])
        assert isinstance(future.exception(TIMEOUT), fftq.BatchCancelledError)
        with pytest.raises(fftq.BatchCancelledError):
            client.fft([1.0])


def test_a_quick_call_writes_no_record(idle_server, monkeypatch):
    monkeypatch.setattr("fftq._monitor._QUICK_SECONDS", TIMEOUT)
    idle_server.start_worker()
    wait_until(lambda: idle_server.has_responder("$JS.API.DIRECT.GET.FFT_BATCHES_default"))
    with fftq.Client(idle_server.url, transport="stored") as client:
        client.fft([1.0])
    assert idle_server.state("BATCHES").last_seq == 0


@pytest.mark.parametrize(
    ("authorization", "credentials", "owner"),
    [
        (f'user: "ann", password: "{SECRET}"', f"ann:{SECRET}", "ann"),
        (f'token: "{SECRET}"', SECRET, getpass.getuser()),
    ],
    ids=["user", "token"],
)
def test_the_default_owner(new_fleet, authorization, credentials, owner):
    fleet = new_fleet(f"authorization {{ {authorization} }}")
    url = f"nats://{credentials}@{fleet.address}"
    fleet.admin_url = url
    with fftq.Client(url) as client:
        client.submit("fft", [1.0])
        [record] = wait_for_records(fleet, 1).values()
    assert (record["owner"], record["priority"]) == (owner, "normal")


def test_a_waiting_client_says_what_the_workers_lack(idle_server, wait_for_log):
    idle_server.start_worker("--max-job-bytes", "16KiB", "--ack-wait", "5m")
    x = np.arange(4096.0)
    with fftq.Client(idle_server.url) as client:
        future = client.submit("fft", x)
        wait_for_log("waiting for a worker that can do the job")
        idle_server.start_worker()
        assert_same(future.result(TIMEOUT).output, np.fft.fft(x))


def test_a_call_lasts_and_loses_its_job_under_the_released_permissions(new_fleet, wait_for_log):
    fleet = fleet_with_users(
        new_fleet, [*LEAST_PRIVILEGE, "$JS.API.CONSUMER.INFO.FFT_JOBS_default.workers"]
    )
    fftq.Client(fleet.admin_url).close()
    with fftq.Client(fleet.url, **ALICE, priority="high") as client:
        future = client.submit("fft", [1.0])
        wait_for_log("waiting for a worker; `fftq worker` starts one")
        fleet.purge("JOBS")
        fleet.start_worker()
        assert_same(future.result(TIMEOUT).output, np.fft.fft([1.0]))


def test_workers_stop_a_client_that_may_not_read_its_cancellation(new_fleet):
    fleet = fleet_with_users(new_fleet, LEAST_PRIVILEGE)
    fleet.start_worker()
    with fftq.Client(fleet.url, **ALICE) as client:
        future = client.submit("welch", HOURS_OF_FRAMES, **HEAVY)
        wait_until(fleet.batches)
        fleet.command("cancel", fleet.batches()[0]["id"])
        assert isinstance(future.exception(TIMEOUT), fftq.BatchCancelledError)


def test_waiting_for_room(idle_server, wait_for_log):
    idle_server.start_worker("--stream-bytes", "256KiB")

    async def fill(js):
        for size in (200_000, 61_900):
            await js.publish("fft.results.default.uncollected", bytes(size))

    idle_server.jetstream(fill)
    x = np.ones(1000)
    with fftq.Client(idle_server.url, transport="stored") as client:
        future = client.submit("fft", x)
        wait_for_log("results that nobody has collected fill FFT_RESULTS_default")
        idle_server.purge("RESULTS")
        assert_same(future.result(TIMEOUT).output, np.fft.fft(x))


@pytest.mark.parametrize("is_released", [False, True], ids=["new", "released"])
def test_waiting_for_busy_workers(idle_server, wait_for_log, monkeypatch, is_released):
    if is_released and not OLD_BINARY:
        pytest.skip("FFTQ_TEST_OLD_BINARY names no released fftq")
    # The work is left whole, so that no result comes, however the worker divides its time.
    monkeypatch.setattr("fftq._split.sizing._WORK_PER_REPEATED_BYTE", 1e9)
    idle_server.start_worker(**({"binary": OLD_BINARY} if is_released else {}))
    x = HOURS_OF_FRAMES[:400_001]
    with fftq.Client(idle_server.url, transport="stored") as client:
        client.submit("welch", x, **HEAVY)
        with fftq.Client(idle_server.url, transport="stored") as other:
            other.submit("welch", x, **HEAVY)
            wait_for_log(
                "with up to 1 other batch ahead" if is_released else "shares with 1 other batch"
            )
