"""Small jobs: one at a time, and many in flight."""

import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import scipy.fft
from dask_peer import Dask
from processes import timed
from rig import Rig, plural, queue_names
from signals import FFT_TOLERANCE, Array, check_error, noise
from table import Sample, Table

ARRAYS, POINTS = 23, 256

# A sender takes the number of queues, of jobs, and of jobs in flight on each queue.
Sender = Callable[[int, int, int], dict[str, Any]]


def echo(rig: Rig, queues: int, count: int, window: int) -> dict[str, Any]:
    """Send jobs through the echo."""
    return rig.echo(queues, ARRAYS * POINTS * 8, count, window)


def client(rig: Rig, queues: int, count: int, window: int) -> dict[str, Any]:
    """Send jobs through the producer library."""
    names = queue_names(rig.served_queues(queues), queues)
    flags = [f"-server={rig.url}", f"-count={count}", f"-window={window}"]
    return timed([rig.bin / "client", *flags, *names])[1]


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


def dask_one_at_a_time(rig: Rig, dask: Dask, brief: bool) -> Sample:
    """Return Dask's median round trip."""
    inputs = noise((jobs(rig, 40, brief), ARRAYS, POINTS), np.complex64)
    outputs, trips = [], []
    dask.start()
    for x in inputs:
        start = time.perf_counter()
        outputs.append(dask.one(x))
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
    senders = {"echo": partial(echo, rig), "fftq": partial(client, rig)}
    table = rig.table(f"one {ARRAYS}×{POINTS} job at a time", "ms")
    for name, send in senders.items():
        table.enter(name, partial(one_at_a_time, rig, send))
    if dask := rig.dask:
        table.enter(dask.name, partial(dask_one_at_a_time, rig, dask))
    table.run(rig.runs)
    table.compare("fftq", "echo", 1.5, at_most=True)
    if dask:
        table.compare("fftq", dask.name, 0.1, at_most=True)
    yield table

    table = rig.table(f"many {ARRAYS}×{POINTS} jobs in flight", "jobs a second")
    windows = [f"{count} in flight" for count in (64, 16, 256)]
    layouts = {plural(queues, "queue"): queues for queues in (1, 4)}
    for layout, queues in layouts.items():
        for name, send in senders.items():
            table.enter_best(f"{name}, {layout}", partial(many_at_once, rig, send, queues), windows)
    if dask:
        table.enter_best(
            dask.name, partial(dask_many_at_once, rig, dask), ["4 workers", "1 worker"]
        )
    table.run(rig.runs)
    for layout in layouts:
        table.compare(f"fftq, {layout}", f"echo, {layout}", 0.8)
    yield table
