"""A server, workers and producers, each on a host of a private network."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from network import Host, Network, network
from processes import Command, services, timed
from rig import PYTHON_CLIENT, Rig
from signals import Batch
from table import Sample

SUBMIT, PYTHON = "submit", "Python"


class Cluster:
    """Starts fftq's programs on hosts. They run until `stack` closes."""

    def __init__(self, rig: Rig, hosts: Network, stack: ExitStack) -> None:
        self.add_host = hosts.add_host
        self._rig = rig
        self._stack = stack
        self._fftq = rig.bin / "fftq"

    def folder(self) -> Path:
        """Return a new folder."""
        return Path(self._stack.enter_context(tempfile.TemporaryDirectory(dir=self._rig.files)))

    def server(self, host: Host, flags: Sequence[str | Path] = ()) -> str:
        """Start a server, and return its URL. It asks for no password: the network is private."""
        listen: Command = [f"--listen={host.address}:4222", "--insecure", "--store", self.folder()]
        command: Command = [self._fftq, "server", *listen, *flags]
        return self._stack.enter_context(services(host.inside(command), r"nats://[\d.:]+"))

    def worker(self, host: Host, server: str, queue: str, flags: Sequence[str] = ()) -> None:
        """Start a worker on the CPU."""
        where = [f"--server={server}", f"--queue={queue}", "--direct=:4230"]
        command: Command = [self._fftq, "worker", "--engine=cpu", *where, *flags]
        self._stack.enter_context(services(host.inside(command), "taking jobs"))

    def relay(self, host: Host, server: str, round_trip_ms: int, port: int = 4222) -> str:
        """Start a relay to a server, and return its URL."""
        address = f"{host.address}:{port}"
        flags = [f"-listen={address}", f"-to={server.removeprefix('nats://')}"]
        command: Command = [self._rig.bin / "relay", *flags, f"-round-trip={round_trip_ms}ms"]
        self._stack.enter_context(services(host.inside(command), "relaying"))
        return f"nats://{address}"

    def collect(
        self, host: Host, server: str, relay: str, queue: str, batch: Batch, _brief: bool
    ) -> Sample:
        """Detach a batch and let it finish. Then time `collect` through a relay."""

        def fftq(url: str, *args: str | Path) -> Command:
            return host.inside([self._fftq, *args, f"--server={url}"])

        detach = fftq(server, "submit", batch.path, "--detach", f"--queue={queue}")
        batch_id = subprocess.check_output(detach, text=True).strip()
        while timed(fftq(server, "status", "--json"))[1]["queues"][0]["backlog"] > 0:
            time.sleep(0.1)
        output = self.folder() / "output.npy"
        flags = ["--json", f"--queue={queue}"]
        seconds = timed(fftq(relay, "collect", batch_id, "-o", output, *flags))[0]
        error = batch.check_file(output)
        output.unlink()
        return Sample(seconds, error)

    def fft(
        self, host: Host, client: str, servers: str, queue: str, way: str, batch: Batch
    ) -> tuple[float, float]:
        """Transform a batch with `submit` or Python. Return the seconds and the error."""
        output = self.folder() / "output.npy"
        transport = "stored" if way == "stored" else "auto"
        command: Command
        if client == SUBMIT:
            flags = [f"--server={servers}", f"--queue={queue}", f"--transport={transport}"]
            command = [self._fftq, "submit", batch.path, "-o", output, "--json", *flags]
        else:
            script = Path(__file__).with_name("python_client.py")
            path = os.pathsep.join([str(PYTHON_CLIENT), os.environ.get("PYTHONPATH", "")])
            command = ["env", f"PYTHONPATH={path}", sys.executable, script]
            command += [servers, queue, way, batch.path, output]
        report = timed(host.inside(command))[1]
        if list(report.get("ways", [way])) != [way]:
            raise RuntimeError(f"the samples went {report['ways']}: {report.get('why_stored')}")
        error = batch.check_file(output)
        output.unlink()
        return report["seconds"], error


@contextmanager
def cluster(rig: Rig) -> Iterator[Cluster]:
    """Keep a network and its programs for the length of a block."""
    with network() as hosts, ExitStack() as stack:
        yield Cluster(rig, hosts, stack)
