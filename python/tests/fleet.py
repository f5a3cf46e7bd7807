"""Real servers and workers, on loopback."""

import asyncio
import json
import os
import socket
import subprocess
import threading
import time
from pathlib import Path

import nats

ROOT = Path(__file__).resolve().parents[2]
BINARY = os.environ.get("FFTQ_TEST_BINARY") or ROOT / "bin" / "fftq"
ENGINE = os.environ.get("FFTQ_TEST_ENGINE", "cpu")
STOCK_SERVER = os.environ.get("FFTQ_TEST_NATS_SERVER")
OLD_BINARY = os.environ.get("FFTQ_TEST_OLD_BINARY")
TIMEOUT = 30


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition):
    """Polls, because the server does not announce changes to its streams."""
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline


def make_certificate(folder):
    """Returns the files of a certificate for loopback, which is its own authority, and its key."""
    cert = folder / "cert.pem"
    key = folder / "key.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    flags = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key]
    subprocess.run([*request.split(), *flags], check=True, capture_output=True)
    return cert, key


class Fleet:
    def __init__(self, folder, config=None, *, is_stock=False, store="store"):
        """With `is_stock`, the server is a nats-server, and has JetStream only by `config`."""
        self.folder = folder
        self._is_stock = is_stock
        self.address = f"127.0.0.1:{free_port()}"
        self.url = f"nats://{self.address}"
        self.admin_url = self.url
        self._flags = []
        self._processes = []
        if config:
            (folder / "nats.conf").write_text(config)
            self._flags = ["--config", folder / "nats.conf"]
        self.start_server(store)

    def start_server(self, store="store"):
        if self._is_stock:
            host, port = self.address.split(":")
            flags = ["--addr", host, "--port", port, *self._flags]
            self.server = self._start("Server is ready", *flags, binary=STOCK_SERVER)
            return
        flags = ["--listen", self.address, "--store", self.folder / store, *self._flags]
        self.server = self._start("listening", "server", *flags)

    def kill_server(self):
        self.server.kill()
        self.server.wait()

    def start_worker(self, *flags, binary=BINARY):
        flags = ["--engine", ENGINE, "--server", self.admin_url, *flags]
        return self._start("taking jobs", "worker", *flags, binary=binary)

    def command(self, *args):
        """Runs a command of fftq against this server, and returns what it prints."""
        words = [BINARY, *args, "--server", self.admin_url]
        done = subprocess.run(words, capture_output=True, text=True, timeout=TIMEOUT, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def batches(self):
        return [json.loads(line) for line in self.command("batches", "--json").splitlines()]

    def _start(self, ready, *args, binary=BINARY):
        """Starts fftq, and waits until its log has the text `ready`."""
        env = {k: v for k, v in os.environ.items() if not k.startswith(("FFTQ_", "NATS_"))}
        process = subprocess.Popen([binary, *args], stderr=subprocess.PIPE, text=True, env=env)
        self._processes.append(process)
        lines = []
        ready_or_exited = threading.Event()

        def read():
            with process.stderr:
                for line in process.stderr:
                    lines.append(line)
                    if ready in line:
                        ready_or_exited.set()
            ready_or_exited.set()

        threading.Thread(target=read, daemon=True).start()
        assert ready_or_exited.wait(TIMEOUT), lines
        assert any(ready in line for line in lines), lines
        return process

    def jetstream(self, action):
        async def run():
            async with await nats.connect(self.admin_url) as connection:
                return await action(connection.jetstream())

        return asyncio.run(run())

    def has_responder(self, subject):
        async def ask():
            async with await nats.connect(self.admin_url) as connection:
                try:
                    await connection.request(subject, timeout=TIMEOUT)
                except nats.errors.NoRespondersError:
                    return False
                return True

        return asyncio.run(ask())

    def state(self, kind):
        return self.jetstream(lambda js: js.stream_info(f"FFT_{kind}_default")).state

    def purge(self, kind):
        self.jetstream(lambda js: js.purge_stream(f"FFT_{kind}_default"))

    def stop(self):
        for process in self._processes:
            process.kill()
            process.wait()
