"""A private network of hosts with slow links, made of Linux network namespaces. It needs root."""

import itertools
import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from processes import Command

# How long a packet may wait in a link's queue before it is dropped, as in a home router.
QUEUE = "100ms"


def why_unavailable() -> str | None:
    """Return why this machine cannot make such a network, or None if it can."""
    missing = [name for name in ("ip", "tc", "unshare", "nsenter") if not shutil.which(name)]
    if missing:
        return f"needs {', '.join(missing)}"
    return None if os.geteuid() == 0 else "needs root"


class Namespace:
    """A network namespace. It lasts as long as the process that holds it."""

    def __init__(self, stack: ExitStack) -> None:
        # The shell ends when its input closes, so the namespace cannot outlive the benchmark.
        holder = ["unshare", "--net", "sh", "-c", "echo ready; read _"]
        process = subprocess.Popen(holder, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        stack.enter_context(process)
        assert process.stdout is not None
        if not process.stdout.readline():
            raise RuntimeError("unshare could not make a network namespace")
        self.pid = process.pid
        self.configure("ip link set lo up")

    def inside(self, command: Command) -> Command:
        """Return a command that runs `command` in the namespace."""
        return ["nsenter", f"--net=/proc/{self.pid}/ns/net", *command]

    def configure(self, *commands: str) -> None:
        """Run some commands of `ip` or `tc` in the namespace."""
        for command in commands:
            subprocess.run(self.inside([*command.split()]), check=True)


class Host(Namespace):
    """A machine with one link to the network's switch."""

    def __init__(self, stack: ExitStack, switch: Namespace, number: int, mbit: float | None):
        super().__init__(stack)
        self.address = f"10.77.0.{number}"
        self._switch = switch
        self._port = f"port{number}"
        switch.configure(
            f"ip link add {self._port} type veth peer name eth0 netns {self.pid}",
            f"ip link set {self._port} master switch up",
        )
        self.configure(f"ip address add {self.address}/24 dev eth0", "ip link set eth0 up")
        if mbit is not None:
            burst = max(4000, int(mbit * 1e6 / 8 / 100))  # the bytes of 10 ms
            shaping = f"root tbf rate {mbit}mbit burst {burst} latency {QUEUE}"
            self.configure(f"tc qdisc add dev eth0 {shaping}")
            switch.configure(f"tc qdisc add dev {self._port} {shaping}")

    def traffic(self) -> tuple[int, int]:
        """Return the bytes that the link has received and sent, headers included."""
        lines = Path(f"/proc/{self.pid}/net/dev").read_text().splitlines()
        counts = next(line for line in lines if "eth0:" in line).split(":")[1].split()
        return int(counts[0]), int(counts[8])

    def go_dark(self) -> None:
        """Make the link lose every packet, with no sign to either end."""
        self._switch.configure(f"ip link set {self._port} nomaster")


class Network:
    """A switch, to which hosts can be added."""

    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack
        self._switch = Namespace(stack)
        self._switch.configure("ip link add switch type bridge", "ip link set switch up")
        self._numbers = itertools.count(1)

    def add_host(self, mbit: float | None = None) -> Host:
        """Add a host whose link carries so many Mbit/s each way, or as much as it can."""
        return Host(self._stack, self._switch, next(self._numbers), mbit)


@contextmanager
def network() -> Iterator[Network]:
    """Keep a network for the length of a block."""
    with ExitStack() as stack:
        yield Network(stack)
