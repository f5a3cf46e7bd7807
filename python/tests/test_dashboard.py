import asyncio
import http.client
import json
import os
import socket
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import fftq
import pytest
from fleet import BINARY, TIMEOUT, free_port, make_certificate, wait_until

SECRET = "s3cret" + ",/word"


@pytest.fixture(autouse=True)
def usual_port(monkeypatch):
    """Stands in for 8787, which may be someone's."""
    port = free_port()
    monkeypatch.setattr("fftq._dashboard._USUAL_ADDRESS", f"127.0.0.1:{port}")
    monkeypatch.setenv("PATH", f"{Path(BINARY).parent}{os.pathsep}{os.environ['PATH']}")
    return port


def get(url):
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=TIMEOUT)
    try:
        connection.request("GET", urlsplit(url).path)
        response = connection.getresponse()
        return response.status, response.read()
    finally:
        connection.close()


def status_at(url):
    _, body = get(f"{url}api/status")
    return json.loads(body)


def is_served(url):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", urlsplit(url).port)) == 0


def test_it_shows_a_local_fleet_and_ends_with_the_client(usual_port):
    with fftq.local(engine="cpu", owner="ann") as client:
        url = client.dashboard()
        assert url == client.dashboard()
        assert urlsplit(url).netloc == f"127.0.0.1:{usual_port}"
        batch_id = client.detach("fft", [1.0, 2.0])
        wait_until(lambda: (now := status_at(url))["batches"] and now["workers"])
        status = status_at(url)
        assert [(batch["id"], batch["owner"]) for batch in status["batches"]] == [(batch_id, "ann")]
        assert [worker["engine"] for worker in status["workers"]] == ["cpu"]
        assert not status["workers"][0].keys() & {"process", "says_farewell"}
    assert not is_served(url)
    with pytest.raises(fftq.Error, match="closed"):
        client.dashboard()


def test_the_page_of_a_client_with_credentials_needs_its_whole_address():
    with fftq.local(engine="cpu") as client:
        url = client.dashboard()
        root = f"http://{urlsplit(url).netloc}/"
        for path in ("", "scripts/main.js", "api/status"):
            assert get(url + path)[0] == 200
            for wrong in (root, url[:-2] + "/", url[:-1] + "a/"):
                assert get(wrong + path)[0] == 403


def test_a_busy_port_and_the_commands_variables_do_not_stop_it(fleet, usual_port, monkeypatch):
    monkeypatch.setenv("FFTQ_HTTP_PASSWORD", "for the command")

    async def show():
        async with fftq.AsyncClient(fleet.url, queue="small") as client:
            url = client.dashboard()
            return url, status_at(url)

    with socket.create_server(("127.0.0.1", usual_port)):
        url, status = asyncio.run(show())
    assert [queue["name"] for queue in status["queues"]] == ["small"]
    assert urlsplit(url).path == "/"
    assert not is_served(url)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_it_has_the_clients_credentials_but_not_on_its_command_line(new_fleet, tmp_path):
    cert, key = make_certificate(tmp_path)
    fleet = new_fleet(f"""
        tls {{ cert_file: "{cert}", key_file: "{key}" }}
        authorization {{ user: alice, password: "{SECRET}" }}""")
    with fftq.Client(fleet.url, user="alice", password=SECRET, tls_ca=cert) as client:
        status = status_at(client.dashboard())
        command_line = Path(f"/proc/{client._resources.dashboard._process.pid}/cmdline").read_text()
    assert status["connected"]
    assert "dashboard" in command_line
    assert SECRET not in command_line + json.dumps(status)


def test_it_ends_when_python_is_killed(fleet):
    script = f"""if True:
        import fftq, sys
        fftq._dashboard._USUAL_ADDRESS = "127.0.0.1:0"
        client = fftq.Client({fleet.url!r})
        print(client.dashboard(), flush=True)
        sys.stdin.read()"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as python:
        url = python.stdout.readline().strip()
        assert is_served(url)
        python.kill()
    wait_until(lambda: not is_served(url))
