"""Servers with limits, leaf nodes, TLS first, and servers that are short of space."""

import asyncio
import logging
import shutil
import subprocess
from pathlib import Path

import fftq
import numpy as np
import pytest
from compare import assert_same
from fleet import TIMEOUT, free_port, make_certificate, wait_until

SMALL_QUEUE = ["--stream-bytes", "4MiB"]


@pytest.fixture
def check_every_way(noise, caplog):
    """A function that has both clients make calls, and send jobs directly, stored and as blobs."""
    caplog.set_level(logging.INFO, "fftq")
    small = noise((3, 64))
    large = noise((400, 1024))
    long = noise(600_000)

    async def check_async(url, options):
        async with fftq.AsyncClient(url, **options) as client:
            for x in (small, large):
                assert_same(await client.rfft(x), np.fft.rfft(x))

    def check(url, **options):
        with fftq.Client(url, **options) as client:
            for x in (small, small, large):  # the second call is made in this thread
                assert_same(client.rfft(x), np.fft.rfft(x))
        asyncio.run(check_async(url, options))
        assert caplog.text.count("went in a call") == 3, caplog.text
        assert caplog.text.count("went directly") == 2, caplog.text
        with fftq.Client(url, transport="stored", **options) as client:
            for x in (large, long):
                assert_same(client.submit("rfft", x).result(TIMEOUT).output, np.fft.rfft(x))

    return check


def limited_account(new_fleet, limits):
    return new_fleet(f"""
        accounts {{ team {{ jetstream {{ {limits} }}, users: [{{user: a, password: a}}] }} }}
        no_auth_user: a""")


def stream_names(fleet):
    return [info.config.name for info in fleet.jetstream(lambda js: js.streams_info())]


def test_an_account_with_a_consumer_limit(new_fleet, check_every_way, wait_for_log):
    fleet = limited_account(new_fleet, "max_consumers: 1")
    fftq.Client(fleet.url, queue="made_here").close()
    fleet.start_worker(*SMALL_QUEUE)
    check_every_way(fleet.url)

    async def wait_for_the_one_consumer():
        with fftq.Client(fleet.url):
            second = fftq.AsyncClient(fleet.url)
            spectrum = second.submit("fft", [1.0, 2.0])
            await asyncio.to_thread(wait_for_log, "max_consumers are all in use")
        assert_same((await spectrum).output, np.fft.fft([1.0, 2.0]))
        await second.close()

    asyncio.run(wait_for_the_one_consumer())


def test_a_limit_on_pulls(new_fleet, check_every_way, noise):
    fleet = new_fleet("jetstream { limits { max_request_batch: 1 } }")
    fleet.start_worker(*SMALL_QUEUE)
    check_every_way(fleet.url)
    x = noise((50, 16))
    with fftq.Client(fleet.url, transport="stored") as client:
        futures = [client.submit("fft", row) for row in x]
        assert_same(np.stack([future.result(TIMEOUT).output for future in futures]), np.fft.fft(x))
        consumers = fleet.jetstream(lambda js: js.consumers_info("FFT_RESULTS_default"))
        # A refused pull would have made the client create its consumer again.
        assert consumers[0].delivered.consumer_seq == len(x)


def hub_and_leaf(new_fleet, hub_config, leaf_config, *, is_stock):
    """The hub has a worker. It returns once the leaf has heard of that."""
    address = f"127.0.0.1:{free_port()}"
    hub = new_fleet(f"leafnodes {{ listen: '{address}' }}\n{hub_config}")
    hub.start_worker(*SMALL_QUEUE)
    remote = f"leafnodes {{ remotes: [{{url: 'nats://{address}'}}] }}"
    leaf = new_fleet(f"{remote}\n{leaf_config}", is_stock=is_stock)
    wait_until(lambda: leaf.has_responder("fft.call.default"))
    return hub, leaf


def test_a_leaf_node_without_jetstream(new_fleet, check_every_way):
    shared = "default_js_domain { '$G': '' }"  # or a leaf node keeps JetStream's requests to itself
    _, leaf = hub_and_leaf(new_fleet, shared, f"{shared}\nmax_payload: 8MB", is_stock=True)
    check_every_way(leaf.url)


def test_the_hubs_domain_from_a_leaf_node(new_fleet, check_every_way, monkeypatch):
    domains = ["jetstream { domain: hub }", "jetstream { domain: leaf }"]
    hub, leaf = hub_and_leaf(new_fleet, *domains, is_stock=False)
    monkeypatch.setenv("FFTQ_DOMAIN", "wrong")
    check_every_way(leaf.url, domain="hub")
    assert stream_names(leaf) == []
    assert hub.state("INPUTS").last_seq > 0
    assert hub.state("OUTPUTS").last_seq > 0
    with pytest.raises(fftq.ConnectError, match="in the domain 'wrong'"):
        fftq.Client(leaf.url)


def test_a_denial_within_a_domain_is_named(new_fleet):
    fleet = new_fleet("""jetstream { domain: hub }
        authorization { users: [
            {user: a, password: a, permissions: {publish: {deny: "$JS.API.STREAM.CREATE.*"}}}
        ] }""")
    with pytest.raises(fftq.DeniedError, match="creating it is denied"):
        fftq.Client(fleet.url, user="a", password="a", domain="hub")


def test_a_server_without_jetstream_is_named(new_fleet):
    with pytest.raises(fftq.ConnectError, match="runs without JetStream"):
        fftq.Client(new_fleet(is_stock=True).url)


def test_tls_first(new_fleet, tmp_path, check_every_way, monkeypatch):
    cert, key = make_certificate(tmp_path)
    fleet = new_fleet(f'tls {{ cert_file: "{cert}", key_file: "{key}", handshake_first: true }}')
    fleet.start_worker("--tls-first", "--tls-ca", cert, *SMALL_QUEUE)
    check_every_way(fleet.url, tls_ca=cert, tls_first=True)

    monkeypatch.setenv("FFTQ_TLS_FIRST", "true")
    with fftq.Client(fleet.url, tls_ca=cert) as client:
        fleet.kill_server()
        fleet.start_server()
        assert_same(client.submit("fft", [1.0]).result(TIMEOUT).output, np.fft.fft([1.0]))
    with pytest.raises(fftq.ConnectError, match="leave out tls_first"):
        fftq.Client(new_fleet().url)
    with pytest.raises(fftq.ConnectError, match="give tls_first=True"):
        fftq.Client(fleet.url, tls_ca=cert, tls_first=False)
    monkeypatch.setenv("FFTQ_TLS_FIRST", "perhaps")
    with pytest.raises(ValueError, match="FFTQ_TLS_FIRST"):
        fftq.Client(fleet.url)


@pytest.mark.parametrize(
    ("limits", "remedy"), [("max_file: 300MB", "more space"), ("max_streams: 1", "max_streams")]
)
def test_a_queue_that_does_not_fit_reserves_nothing(new_fleet, limits, remedy):
    fleet = limited_account(new_fleet, limits)
    with pytest.raises(fftq.Error, match=f"no room to reserve 256 MiB for stream FFT_JO.*{remedy}"):
        fftq.Client(fleet.url)
    assert stream_names(fleet) == []


@pytest.fixture
def small_disk(tmp_path):
    """A folder on a file system of 64 MiB, which is mounted in a namespace of its own."""
    folder = tmp_path / "disk"
    folder.mkdir()
    script = 'mount -t tmpfs -o size=64m disk "$0" && echo mounted && read _'
    if not shutil.which("unshare"):
        pytest.skip("this system has no unshare")
    command = ["unshare", "-Urm", "sh", "-c", script, folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("this user may not mount a file system in a namespace")
        yield Path(f"/proc/{holder.pid}/root{folder}")


@pytest.mark.parametrize("is_stock", [False, True], ids=["fftq server", "nats-server"])
def test_a_full_disk_is_named(new_fleet, small_disk, noise, wait_for_log, is_stock):
    fleet = new_fleet(
        f"jetstream {{ store_dir: '{small_disk}', max_file: 1GB }}",
        is_stock=is_stock,
        store=small_disk,
    )
    x = noise((100, 1024))
    with fftq.Client(fleet.url, transport="stored") as client:
        filler = small_disk / "filler"
        filler.write_bytes(bytes(shutil.disk_usage(small_disk).free - x.nbytes // 2))
        future = client.submit("rfft", x)
        wait_for_log("cannot write to its disk (no space left on device); free some space")
        filler.unlink()
        if is_stock:
            fleet.kill_server()
            fleet.start_server()
        fleet.start_worker()
        assert_same(future.result(TIMEOUT).output, np.fft.rfft(x))
