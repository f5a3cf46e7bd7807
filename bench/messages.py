"""A large `fft` whose samples the server stores, and the peers that `direct` also uses."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import cupy_peer
import scipy.fft
from dask_peer import Dask, Parts
from rig import Rig, queue_flags
from signals import GIB, POINTS, TILE_BYTES, Array, Batch
from table import Sample, Table

WHOLE, BRIEF = GIB, GIB // 2


class Jobs(NamedTuple):
    """The echo's jobs on each queue."""

    kib: int
    in_flight: int

    def __str__(self) -> str:
        return f"{self.kib} KiB × {self.in_flight}"


def echo(rig: Rig, queues: int, jobs: Jobs, brief: bool) -> Sample:
    """Time the echo by its own clock. It sends from memory, and discards the replies."""
    size = jobs.kib << 10
    count = rig.tiles(BRIEF if brief else WHOLE) * TILE_BYTES // size
    report = rig.echo(queues, size, count, jobs.in_flight)
    return Sample(report["jobs"] * size / report["seconds"] / 1e9)


def submit(rig: Rig, queues: int, workers: str, brief: bool) -> Sample:
    """Time `fftq submit`, from file to file."""
    flags = queue_flags(rig.served_queues(queues, int(workers.split()[0])), queues)
    return rig.fftq("submit", rig.batch(BRIEF if brief else WHOLE), flags, way="stored")


def from_memory(batch: Batch, transform: Callable[[Array], Sequence[Array]]) -> Sample:
    """Time a peer from memory to memory."""
    x = batch.in_memory
    start = time.perf_counter()
    parts = transform(x)
    seconds = time.perf_counter() - start
    return Sample(batch.nbytes / seconds / 1e9, batch.check(parts))


def with_dask(rig: Rig, dask: Dask, workers: int, size: int, how: Parts, brief: bool) -> Sample:
    """Time Dask."""
    dask.start()
    return from_memory(rig.batch(BRIEF if brief else size), lambda x: dask.batch(x, workers, how))


def with_cupy(rig: Rig, step: str, brief: bool) -> Sample:
    """Time CuPy in this process."""
    mib = int(step.split()[0])
    return from_memory(rig.batch(BRIEF if brief else WHOLE), lambda x: [cupy_peer.fft(x, mib)])


def with_scipy(rig: Rig, threads: int, size: int, brief: bool) -> Sample:
    """Time SciPy in this process."""
    batch = rig.batch(BRIEF if brief else size)
    return from_memory(batch, lambda x: [scipy.fft.fft(x, workers=threads)])


def measure(rig: Rig) -> Iterator[Table]:
    """Run the section."""
    table = rig.table(f"fft of {rig.size(WHOLE)}, complex64 × {POINTS}, stored")
    jobs = [Jobs(kib, in_flight) for kib in (256, 1024) for in_flight in (16, 48)]
    table.enter_best("echo, 1 queue", partial(echo, rig, 1), jobs)
    table.enter("fftq, 1 queue", partial(submit, rig, 1, "1 worker"))
    table.enter_best("echo, 4 queues", partial(echo, rig, 4), jobs)
    # The setting of four workers is tried twice, because its first try includes their warm-up.
    workers = ["1 worker", "4 workers", "4 workers"]
    table.enter_best("fftq, 4 queues", partial(submit, rig, 4), workers)

    table.run(rig.runs)
    table.compare("fftq, 1 queue", "echo, 1 queue", 0.85)
    table.compare("fftq, 4 queues", "echo, 4 queues", 0.85)
    yield table
