"""What the benchmark's sections share. Each file and service is made when it is first asked for."""

import argparse
import copy
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from dask_peer import Dask
from processes import Command, services, stored_only, timed
from signals import TILE_BYTES, Batch, Recording
from table import Sample, Table

PYTHON_CLIENT = Path(__file__).resolve().parent.parent / "python" / "src"
PSD = ("--op=psd", "--nperseg=4096", "--detrend=none", "--fs=1")


def queue_names(prefix: str, count: int = 1) -> list[str]:
    """Return the names of `count` queues."""
    return [f"{prefix}-{i}" for i in range(count)]


def queue_flags(prefix: str, count: int = 1) -> list[str]:
    """Return the --queue flags for `count` queues."""
    return [f"--queue={name}" for name in queue_names(prefix, count)]


def plural(count: int, noun: str) -> str:
    """Format a count of things."""
    return f"{count} {noun}{'s' * (count != 1)}"


class Workload(Protocol):
    """An input file, with the check of the output that it should give."""

    path: Path
    nbytes: int

    def check_file(self, output: Path) -> float:
        """Return the output's error, or raise if that is too large."""


class Rig:
    """The files, services and peers of one run. They last until `stack` closes."""

    def __init__(self, args: argparse.Namespace, stack: ExitStack) -> None:
        self.bin: Path = args.bin.resolve()
        self.baseline: Path | None = args.baseline and args.baseline.resolve()
        self.engine: str = args.engine
        self.runs: int = args.runs
        self.scale: float = args.scale
        self.peers: bool = args.peers == "all"
        self.devices: set[str] = set()
        self.left_out: list[str] = [] if self.peers else ["all peers but the echo, as asked"]
        self._stack = stack
        self.files, self._store = self._folder(args.files), self._folder(args.store)
        self.output = self.files / "output.npy"
        self.share = f"--share=data={self.files}"
        self.share_writable = f"--share-writable=data={self.files}"
        self._batches: dict[int, Batch] = {}
        self._recordings: dict[int, Recording] = {}
        self._started: set[str] = set()

    def _folder(self, parent: str | None) -> Path:
        folder = tempfile.TemporaryDirectory(prefix="fftq-bench-", dir=parent)
        return Path(self._stack.enter_context(folder)).resolve()

    def with_programs(self, folder: Path) -> "Rig":
        """Return a rig for another build. It has the same files, and services of its own."""
        other = copy.copy(self)
        other.bin = folder
        other._store = self._folder(str(self._store.parent))
        other._started = set()
        vars(other).pop("url", None)
        return other

    def table(self, title: str, unit: str = "GB/s of input", seconds: int = 45) -> Table:
        """Return an empty table. A trial that takes over `seconds` at scale 1 is given up."""
        return Table(title, unit, int(seconds * max(1, self.scale)))

    def tiles(self, nbytes: float) -> int:
        """Return the number of tiles in a file that would have `nbytes` at scale 1."""
        return max(1, round(nbytes * self.scale / TILE_BYTES))

    def size(self, nbytes: float) -> str:
        """Format the true size of a file that would have `nbytes` at scale 1."""
        mib = self.tiles(nbytes) * TILE_BYTES >> 20
        return f"{mib / 1024:.3g} GiB" if mib >= 1024 else f"{mib} MiB"

    def batch(self, nbytes: float) -> Batch:
        """Return an input for `fft`."""
        tiles = self.tiles(nbytes)
        if tiles not in self._batches:
            self._batches[tiles] = Batch(self.files / f"batch-{tiles}.npy", tiles)
        return self._batches[tiles]

    def recording(self, nbytes: float) -> Recording:
        """Return an input for the flags in PSD."""
        tiles = self.tiles(nbytes)
        if tiles not in self._recordings:
            path = self.files / f"recording-{tiles}.cf32"
            self._recordings[tiles] = Recording(
                path, tiles, np.complex64, nperseg=4096, detrend=False, return_onesided=False
            )
        return self._recordings[tiles]

    @cached_property
    def url(self) -> str:
        """The server's address."""
        server: Command = [self.bin / "fftq", "server", "--listen=127.0.0.1:0"]
        return self._stack.enter_context(
            services([*server, "--store", self._store], r"nats://[\d.:]+")
        )

    def workers(self, flags: Sequence[str], count: int = 1) -> AbstractContextManager[str]:
        """Run worker processes for the length of a block."""
        worker: Command = [self.bin / "fftq", "worker", "--server", self.url]
        return services([*worker, "--engine", self.engine, *flags], "taking jobs", count)

    def _start_once(self, name: str, start: Callable[[], AbstractContextManager[str]]) -> None:
        if name not in self._started:
            self._stack.enter_context(start())
            self._started.add(name)

    def served_queues(self, queues: int, workers: int = 1) -> str:
        """Return the prefix of queues that have workers. Those run until the benchmark ends."""
        prefix = f"q{queues}w{workers}"
        self._start_once(prefix, lambda: self.workers(queue_flags(prefix, queues), workers))
        return prefix

    def share_queue(self) -> list[str]:
        """Return the flags of a queue whose worker has the files as a writable share."""
        flags = queue_flags("shared")
        self._start_once("shared", lambda: self.workers([*flags, self.share_writable]))
        return flags

    def echo(self, queues: int, size: int, count: int, window: int) -> dict[str, Any]:
        """Send jobs through the echo, on up to four queues, and return its statistics."""
        program, server = self.bin / "echo", f"-server={self.url}"
        self._start_once(
            "echo", lambda: services([program, "work", server, "-queues=4"], "taking jobs")
        )
        load = [f"-queues={queues}", f"-size={size}", f"-count={count}", f"-window={window}"]
        return timed([program, "send", server, *load])[1]

    def fftq(
        self,
        verb: str,
        data: Workload,
        flags: Sequence[str],
        run: Callable[[Command], tuple[float, dict[str, Any]]] = timed,
        way: str = "reference",
        suffix: str = ".npy",
    ) -> Sample:
        """Time `fftq submit` or `fftq run` as a whole command, in GB/s, and check its output.

        `way` is how the samples must travel, and `suffix` gives the output's format.
        """
        server = ["--server", self.url] if verb == "submit" else []
        output = self.output.with_suffix(suffix)
        command: Command = [self.bin / "fftq", verb, data.path, "-o", output, "--json"]
        if way == "stored":
            command = stored_only(command)
        try:
            seconds, summary = run([*command, *server, *flags])
            error = data.check_file(output)
        finally:
            output.unlink(missing_ok=True)
        if list(summary.get("ways", [way])) != [way]:
            raise RuntimeError(f"the samples went {summary['ways']}: {summary.get('why_stored')}")
        self.devices.update(worker["device"] for worker in summary["workers"])
        remark = (
            f"{plural(sum(worker['jobs'] for worker in summary['workers']), 'job')},"
            f" {summary['launches']} launches of up to {summary['max_launch_ms']:.2f} ms"
        )
        return Sample(data.nbytes / seconds / 1e9, error, remark)

    @cached_property
    def has_python_client(self) -> bool:
        """Whether this checkout's Python client can be imported. If so, it is put on the path."""
        if find_spec("nats") is None or find_spec("msgpack") is None:
            self.left_out.append("the Python client (nats-py or msgpack is not installed)")
            return False
        sys.path.insert(0, str(PYTHON_CLIENT))
        return True

    @cached_property
    def python(self) -> Any:
        """A Python client of a queue that has a worker. Ask `has_python_client` first."""
        import fftq

        [queue] = queue_names(self.served_queues(1))
        return self._stack.enter_context(fftq.Client(self.url, queue=queue))

    @cached_property
    def socket_echo(self) -> tuple[str, int]:
        """The address of the echo over plain TCP."""
        echo = services([self.bin / "echo", "sockets"], r"127\.0\.0\.1:\d+")
        host, port = self._stack.enter_context(echo).split(":")
        return host, int(port)

    @cached_property
    def cupy(self) -> bool:
        """Whether the peers can use a GPU."""
        if not self.peers:
            return False
        try:
            import cupy

            cupy.asnumpy(cupy.asarray(np.zeros(1)))
        except Exception as error:  # each missing part of CUDA raises a different exception
            self.left_out.append(f"CuPy ({error})")
            return False
        return True

    @cached_property
    def dask(self) -> Dask | None:
        """A cluster that starts when it is first used, or None without Dask."""
        if not self.peers:
            return None
        if find_spec("distributed") is None:
            self.left_out.append("Dask (distributed is not installed)")
            return None
        return Dask(self.cupy, self._stack)
