"""Several inputs that Python detaches under one id."""

import asyncio
import subprocess
import sys

import fftq
import numpy as np
import pytest
from compare import assert_same
from fleet import TIMEOUT
from scipy import signal


def test_either_side_collects_it(fleet, client, noise, tmp_path):
    inputs = {
        "night/short.wav": noise((3, 2000), "int16"),
        tmp_path / "long.npy": noise((2, 150_000)),  # each signal is several pieces
        "iq": noise(500, "complex64"),
    }
    batch_id = client.detach_folder("welch", inputs, 8000, nperseg=128)
    results = client.collect_folder(batch_id)
    assert list(results) == list(map(str, inputs))
    [listed] = [batch for batch in client.batches() if batch["id"] == batch_id]
    assert (listed["op"], listed["detached"]) == ("psd", True)

    fleet.command("collect", batch_id, "-o", f"{tmp_path}/out/")
    for (name, x), stem in zip(inputs.items(), ["short", "long", "iq"], strict=True):
        want = signal.welch(x, 8000, nperseg=128)
        assert_same(results[str(name)].output, want)
        assert_same(np.load(tmp_path / "out" / f"{stem}.npy"), want[1])


@pytest.mark.parametrize("names", [["a/x", "b/X"], ["..", "x"]])
def test_outputs_without_good_names_are_numbered(fleet, client, tmp_path, names):
    batch_id = client.detach_folder("fft", dict.fromkeys(names, np.ones(4)))
    fleet.command("collect", batch_id, "-o", f"{tmp_path}/out/")
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["0.npy", "1.npy"]


def test_an_open_file_of_arrays_with_blobs_and_an_empty_one(fleet, noise, tmp_path):
    inputs = {"small": noise(8), "blob": noise(1 << 21, "complex64"), "empty": noise((0, 8))}
    np.savez(tmp_path / "x.npz", **inputs)

    async def run(file):
        async with fftq.AsyncClient(fleet.url) as client:
            return await client.collect_folder(await client.detach_folder("fft", file), remove=True)

    with np.load(tmp_path / "x.npz") as file:
        results = asyncio.run(run(file))
    for name, x in inputs.items():
        assert_same(results[name].output, np.fft.fft(x))


def test_a_failure_keeps_nothing(idle_server, noise):
    idle_server.start_worker("--stream-bytes", "4MiB").kill()
    x = noise((50, 1024), "complex128")  # two fit in half a stream
    with fftq.Client(idle_server.url) as client:
        for inputs, error, text in [
            ("night/", TypeError, "mapping from names to arrays"),
            ({}, ValueError, "no inputs"),
            ({1: x}, TypeError, "name is 1"),
            ({"a": x, "b": "b.wav"}, TypeError, "load the file.*\nThe input is 'b'"),
            ({"a": x, "b": x, "c": x}, fftq.JobError, "--stream-bytes 5MiB"),
        ]:
            with pytest.raises(error, match=text):
                client.detach_folder("fft", inputs)
            assert idle_server.state("JOBS").messages == 0
            assert client.batches() == []

        batch_id = client.detach_folder("fft", {"a": x, "b": x})
        with pytest.raises(fftq.JobError, match=batch_id):  # it counts with all its members
            client.detach("fft", x)
        client.cancel(batch_id)
        assert idle_server.state("JOBS").messages == 0


DIES_AT_THE_SECOND_INPUT = """
import os, sys, fftq

class Inputs(dict):
    def __getitem__(self, name):
        if name == "a":
            return [1.0]
        with fftq.Client(sys.argv[1]) as other:
            while [batch["state"] for batch in other.batches()] != ["storing"]:
                pass
        os._exit(0)

fftq.Client(sys.argv[1]).detach_folder("fft", Inputs.fromkeys("ab"), keep=60)
"""


def test_what_a_killed_client_has_stored_does_not_pass_for_whole(idle_server):
    idle_server.start_worker()
    command = [sys.executable, "-c", DIES_AT_THE_SECOND_INPUT, idle_server.url]
    subprocess.run(command, check=True, timeout=TIMEOUT)
    subject = "fft.batches.default.detached.*.record.all"
    record = idle_server.jetstream(lambda js: js.get_last_msg("FFT_BATCHES_default", subject))
    # Once the record had expired, `batches` would call the batch done.
    assert int(record.headers["Nats-TTL"].removesuffix("s")) == 60 + 7 * 86400

    with fftq.Client(idle_server.url) as client:
        [batch] = client.batches()
        with pytest.raises(fftq.Error, match=r"file 2 of 2 .*never stored.*partial=True"):
            client.collect_folder(batch["id"], remove=True)
        for _ in range(2):  # it stays on the server
            assert list(client.collect_folder(batch["id"], partial=True, remove=True)) == ["a"]
