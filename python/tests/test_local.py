"""fftq.local(), with the real program."""

import contextlib
import gc
import os
import pickle
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import fftq
import numpy as np
import pytest
from fleet import BINARY, OLD_BINARY, TIMEOUT, wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")


@pytest.fixture(autouse=True)
def temporary(tmp_path, monkeypatch):
    """The program's folder for temporary files. The program is alone on PATH, with no fftq-cuda."""
    for name in ("bin", "tmp"):
        (tmp_path / name).mkdir()
    try:
        os.link(BINARY, tmp_path / "bin" / "fftq")
    except OSError:  # it is on another file system
        (tmp_path / "bin" / "fftq").write_bytes(Path(BINARY).read_bytes())
        (tmp_path / "bin" / "fftq").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    return tmp_path / "tmp"


def programs(temporary):
    """Returns the ids of the processes that run this test's copy of the program."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (process / "exe").readlink() == temporary.resolve().parent / "bin" / "fftq":
                found.append(int(process.name))
    return found


def check_works(client):
    x = np.arange(64.0)
    np.testing.assert_allclose(client.fft(x), np.fft.fft(x), atol=1e-9)


@contextlib.contextmanager
def script(text):
    """Runs Python in a process group of its own, and yields it once it has printed a line."""
    source = "import fftq, os, select, sys\nclient = fftq.local()\n" + textwrap.dedent(text)
    with subprocess.Popen(
        [sys.executable, "-u", "-W", "ignore::DeprecationWarning", "-c", source],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        process_group=0,
    ) as python:
        try:
            assert python.stdout.readline() == "ready\n"
            yield python
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(python.pid, signal.SIGKILL)


def test_ends_with_the_block_and_says_why_it_is_on_the_cpu(temporary, capsys):
    with fftq.local() as client:
        check_works(client)
        assert programs(temporary)
        assert "-core CPU" in repr(client)
    assert not programs(temporary)
    assert not list(temporary.iterdir())
    assert "because there is no fftq-cuda" in capsys.readouterr().err


def test_ends_when_the_client_is_collected(temporary):
    check_works(fftq.local())
    gc.collect()
    wait_until(lambda: not programs(temporary))


def test_needs_its_token_and_keeps_it_to_itself(temporary):
    with fftq.local() as client:
        access = client._access
        assert access.address.startswith("nats://127.0.0.1:")
        with pytest.raises(fftq.ConnectError):
            fftq.Client(access.address)
        token = access.keywords()["token"]
        (pid,) = programs(temporary)
        assert token not in Path(f"/proc/{pid}/cmdline").read_text() + repr(client)


def test_ignores_the_settings_of_a_fleet(monkeypatch, temporary):
    monkeypatch.setenv("NATS_URL", "not a URL")
    names = "SERVER RUN_SERVER TOKEN USER PASSWORD CREDS DIRECT HTTP REPLICAS"
    names += " TLS_CA TLS_CERT TLS_KEY TLS_FIRST DOMAIN INBOX_PREFIX"
    for name in names.split():
        monkeypatch.setenv(f"FFTQ_{name}", "not valid")
    monkeypatch.setenv("FFTQ_QUEUE", "lab")
    with fftq.local() as client:
        check_works(client)


def test_settings_reach_the_workers(tmp_path, temporary, told, capsys):
    folder = tmp_path / "a;b, c=d"
    folder.mkdir()
    x = np.random.default_rng(1).normal(size=(512, 1024))
    np.save(folder / "x.npy", x)
    settings = {"engine": "cpu", "threads": 1, "duty": 0.9, "memory": 1e9, "launch_budget": 0.05}
    with fftq.local(**settings, queue="lab", shares={"data": folder}, progress=False) as client:
        spectra = client.rfft(np.load(folder / "x.npy", mmap_mode="r"))
        assert "by reference" in told()
        (pid,) = programs(temporary)
        flags = set(Path(f"/proc/{pid}/cmdline").read_text().split("\0"))
    np.testing.assert_allclose(spectra, np.fft.rfft(x), atol=1e-9)
    assert {"--threads=1", "--duty=0.9", "--memory=1000000000"} <= flags
    assert not capsys.readouterr().err


@pytest.mark.parametrize(
    ("keywords", "error", "cause"),
    [
        ({"engine": "cuda"}, fftq.Error, "no fftq-cuda"),
        ({"engine": "tpu"}, ValueError, "must be one of"),
        ({"duty": 2}, ValueError, "duty"),
        ({"memory": 1}, ValueError, "at least"),
        ({"device": [0, 1], "engine": "cpu"}, ValueError, "names a GPU"),
        ({"queue": "A B"}, ValueError, "queue"),
        ({"priority": "urgent"}, ValueError, "priority"),
        ({"token": "secret"}, TypeError, "takes no token"),
        ({"thread": 1}, TypeError, "unexpected keyword 'thread'"),
    ],
)
def test_a_failed_start_names_its_cause_and_leaves_nothing(temporary, keywords, error, cause):
    with pytest.raises(error, match=cause):
        fftq.local(**keywords)
    assert not programs(temporary)
    assert not list(temporary.iterdir())


def test_missing_program(tmp_path):
    (tmp_path / "bin" / "fftq").unlink()
    with pytest.raises(fftq.Error, match="neither in this package nor on PATH"):
        fftq.local()


@pytest.mark.skipif(not OLD_BINARY, reason="FFTQ_TEST_OLD_BINARY names no released fftq")
def test_old_program(monkeypatch):
    monkeypatch.setenv("PATH", str(Path(OLD_BINARY).parent))
    with pytest.raises(fftq.Error, match="too old"):
        fftq.local()


def test_ends_when_python_is_killed_although_a_fork_lives(temporary):
    with script("""
        if os.fork():
            print("ready")
        sys.stdin.read()
    """) as python:
        assert programs(temporary)
        python.kill()
        wait_until(lambda: not programs(temporary))
        assert not list(temporary.iterdir())


def test_outlasts_a_fork_and_an_interrupt_and_ends_at_exit(temporary):
    with script("""
        if os.fork() == 0:
            client.close()
            sys.exit()
        os.wait()
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's & has it ignored
        try:
            print("ready")
            while True:
                select.select([], [], [], 0.05)
        except KeyboardInterrupt:
            print(client.rfft([1.0, 1.0])[0].real)
    """) as python:
        os.killpg(python.pid, signal.SIGINT)
        assert python.communicate(timeout=TIMEOUT)[0] == "2.0\n"
    assert not programs(temporary)
    assert not list(temporary.iterdir())


def test_a_fork_and_a_pickled_copy_use_it_until_it_is_closed():
    with script("""
        import pickle
        batch_id = client.detach("rfft", [1.0, 2.0])
        print("ready")
        if os.fork() == 0:
            print(client.collect(batch_id).output[0].real)
            sys.exit()
        os.wait()
        copy = pickle.loads(pickle.dumps(client))
        print(copy.rfft([2.0, 2.0])[0].real)
        client.close()
        try:
            copy.rfft([2.0, 2.0])
        except fftq.Error:
            print("refused")
    """) as python:
        python.wait(TIMEOUT)
        assert python.stdout.read().split() == ["3.0", "4.0", "refused"]


def test_an_idle_copy_does_not_warn_when_the_fleet_ends(caplog):
    with fftq.local() as client:
        copy = pickle.loads(pickle.dumps(client))
        check_works(copy)
        producer = copy._thread().producer
    wait_until(lambda: producer.end_reason)
    assert not caplog.records


def test_calls_fail_if_the_program_is_killed(temporary, caplog):
    with fftq.local() as client:
        (pid,) = programs(temporary)
        os.kill(pid, signal.SIGKILL)
        with pytest.raises(fftq.Error, match="closed"):
            client.fft(np.ones(8))
        wait_until(lambda: not list(temporary.iterdir()))
    assert "the local server has ended with status -9" in caplog.text
