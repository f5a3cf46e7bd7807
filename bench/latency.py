"""Small jobs: one at a time, and many in flight."""

import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import scipy.fft
from dask_peer import Dask
from processes import Command, stored_only, timed
from rig import Rig, queue_names
from signals import FFT_TOLERANCE, Array, check_error, noise
from table import Sample, Table

ARRAYS, POINTS = 23, 256
ECHO, STORED = "the stored echo", "fftq from Go, stored"
GO, PYTHON = "fftq from Go", "fftq from Python"

# A sender takes the number of queues, of jobs, and of jobs in flight on each queue.
Sender = Callable[[int, int, int], dict[str, Any]]


def echo(rig: Rig, queues: int, count: int, window: int) -> dict[str, Any]:
    """Send jobs through the echo."""
    return rig.echo(queues, ARRAYS * POINTS * 8, count, window)


def client_command(rig: Rig, queues: int, count: int, window: int) -> Command:
    """Return the command that sends jobs through the Go package `producer`."""
    names = queue_names(rig.served_queues(queues), queues)
    flags = [f"-server={rig.url}", f"-count={count}", f"-window={window}"]
    return [rig.bin / "client", *flags, *names]


def calls(rig: Rig, queues: int, count: int, window: int) -> dict[str, Any]:
    """Send jobs from Go, which makes calls of them."""
    return timed(client_command(rig, queues, count, window))[1]


def stored(rig: Rig, queues: int, count: int, window: int) -> dict[str, Any]:
    """Send jobs from Go, and have them stored."""
    return timed(stored_only(client_command(rig, queues, count, window)))[1]


def jobs(rig: Rig, count: int, brief: bool) -> int:
    """Return how many jobs to send, where a full run at scale 1 sends `count`."""
    return max(10, int(count * rig.scale / (3 if brief else 1)))


def one_at_a_time(rig: Rig, send: Sender, brief: bool) -> Sample:
    """Return the median time of a round trip."""
    report = send(1, jobs(rig, 500, brief), 1)
    return Sample(report["median_ms"], report["error"], f"p99 {report['p99_ms']:.2f} ms")


def many_at_once(rig: Rig, send: Sender, queues: int, window: str, brief: bool) -> Sample:
    """Return the throughput in jobs a second."""
    report = send(queues, jobs(rig, 4000 if queues == 1 else 10000, brief), int(window.split()[0]))
    return Sample(report["jobs"] / report["seconds"], report["error"])


def check(inputs: Array, outputs: list[Array]) -> float:
    """Return the error of the worst array."""
    want = scipy.fft.fft(inputs.astype(np.complex128))
    errors = np.linalg.norm(np.stack(outputs) - want, axis=-1) / np.linalg.norm(want, axis=-1)
    return check_error(float(errors.max()), FFT_TOLERANCE)


def in_python(rig: Rig, transform: Callable[[Array], Array], count: int, brief: bool) -> Sample:
    """Return the median round trip of a function that transforms one job."""
    inputs = noise((jobs(rig, count, brief), ARRAYS, POINTS), np.complex64)
    outputs, trips = [], []
    for x in inputs:
        start = time.perf_counter()
        outputs.append(transform(x))
        trips.append(time.perf_counter() - start)
    return Sample(statistics.median(trips) * 1e3, check(inputs, outputs))


def dask_many_at_once(rig: Rig, dask: Dask, workers: str, brief: bool) -> Sample:
    """Return Dask's throughput in jobs a second."""
    inputs = noise((jobs(rig, 300, brief), ARRAYS, POINTS), np.complex64)
    dask.start()
    start = time.perf_counter()
    outputs = dask.many(list(inputs), int(workers.split()[0]))
    return Sample(len(inputs) / (time.perf_counter() - start), check(inputs, outputs))


def measure(rig: Rig) -> Iterator[Table]:
    """Run the section."""
    senders = {ECHO: partial(echo, rig), GO: partial(calls, rig), STORED: partial(stored, rig)}
    table = rig.table(f"one {ARRAYS}×{POINTS} job at a time", "ms")
    for name, send in senders.items():
        table.enter(name, partial(one_at_a_time, rig, send))
    if rig.has_python_client:
        table.enter(PYTHON, partial(in_python, rig, rig.python.fft, 500))
    if dask := rig.dask:
        table.enter(dask.name, partial(in_python, rig, dask.one, 40))
    table.run(rig.runs)
    table.compare(GO, ECHO, 0.75, at_most=True)
    if dask:
        table.compare(PYTHON, dask.name, 0.1, at_most=True)
    yield table

    table = rig.table(f"many {ARRAYS}×{POINTS} jobs in flight on one queue", "jobs a second")
    windows = [f"{count} in flight" for count in (64, 16, 256)]
    for name, send in senders.items():
        table.enter_best(name, partial(many_at_once, rig, send, 1), windows)
    if dask:
        workers = ["4 workers", "1 worker"]
        table.enter_best(dask.name, partial(dask_many_at_once, rig, dask), workers)
    table.run(rig.runs)
    table.compare(GO, ECHO, 1.5)
    yield table
