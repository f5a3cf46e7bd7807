"""Large batches whose samples go directly to the worker: from Python, and from `submit`."""

import socket
import struct
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import cupy_peer
import messages
import numpy as np
from dask_peer import Parts
from rig import Rig, plural, queue_flags
from signals import GIB, MIB, POINTS, THREADS, Array
from table import Sample, Table

IN_MEMORY, FILE = GIB, 4 * GIB
PYTHON, SUBMIT, CUPY = "fftq from Python", "fftq submit", "CuPy in one process"
SOCKETS = "plain sockets from Python"


def over_sockets(rig: Rig, x: Array, echoed: bool, threads: int) -> Sample:
    """Time the limit: threads that send an array to the echo, and read it into a new one."""
    step = 16 * MIB
    source = x.reshape(-1).view(np.uint8)
    start = time.perf_counter()
    target = np.empty_like(source)

    def carry(thread: int) -> None:
        with socket.create_connection(rig.socket_echo) as conn:
            for first in range(thread * step, len(source), threads * step):
                part = source[first : first + step]
                wanted = len(part) if echoed else 1
                conn.sendall(struct.pack("<QQ", len(part), wanted))
                conn.sendall(part.data)
                conn.recv_into(target[first:].data, wanted, socket.MSG_WAITALL)

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(carry, range(threads)))
    seconds = time.perf_counter() - start
    checked = slice(None, None, MIB + 8 if echoed else step)
    if not np.array_equal(source[checked], target[checked]):
        raise RuntimeError("the echo changed the bytes")
    return Sample(x.nbytes / seconds / 1e9)


def enter_sockets(rig: Rig, table: Table, x: Array, echoed: bool) -> None:
    """Add the socket echo to a table, at its best number of threads."""

    def trial(threads: str, _brief: bool) -> Sample:
        return over_sockets(rig, x, echoed, int(threads.split()[0]))

    table.enter_best(SOCKETS, trial, ["8 threads", "16 threads"])


def submit(rig: Rig, brief: bool) -> Sample:
    """Time `fftq submit`, from a file that is in no share to another."""
    batch = rig.batch(IN_MEMORY if brief else FILE)
    flags = [*queue_flags(rig.served_queues(1)), "--fs=1"]
    return rig.fftq("submit", batch, flags, way="direct")


def fft(rig: Rig) -> Table:
    """Compare plain transforms."""
    batch = rig.batch(IN_MEMORY)
    table = rig.table(f"fft of {rig.size(IN_MEMORY)} in memory, complex64 × {POINTS}, directly")
    if rig.has_python_client:
        table.enter(PYTHON, lambda _: messages.from_memory(batch, lambda x: [rig.python.fft(x)]))
    from_file = f"{SUBMIT}, file to file ({rig.size(FILE)})"
    table.enter(from_file, partial(submit, rig))
    enter_sockets(rig, table, batch.in_memory, echoed=True)
    with_dask = ""
    if dask := rig.dask:
        with_dask = f"{dask.name}, 4 workers"
        parts = [Parts(16, 8), Parts(4, 16), Parts(64, 8)]
        table.enter_best(with_dask, partial(messages.with_dask, rig, dask, 4, IN_MEMORY), parts)
    if rig.cupy:
        table.enter_best(CUPY, partial(messages.with_cupy, rig), ["64 MiB", "8 MiB", "256 MiB"])
    if rig.peers:
        name = f"scipy.fft, {plural(THREADS, 'thread')}"
        table.enter(name, partial(messages.with_scipy, rig, THREADS, IN_MEMORY))
    table.run(rig.runs)
    table.compare(PYTHON, CUPY, 1.5)
    table.compare(PYTHON, with_dask, 3)
    table.compare(from_file, with_dask, 2)
    return table


def welch(rig: Rig) -> Table:
    """Compare power spectra."""
    recording = rig.recording(IN_MEMORY)
    x = np.fromfile(recording.path, np.complex64)
    table = rig.table(f"welch of {rig.size(IN_MEMORY)} in memory, frames of 4096, directly")

    def with_fftq(_brief: bool) -> Sample:
        start = time.perf_counter()
        psd = rig.python.welch(x, **recording.welch)[1]
        seconds = time.perf_counter() - start
        return Sample(x.nbytes / seconds / 1e9, recording.check(psd, 1e-5))

    def with_cupy(step: str, _brief: bool) -> Sample:
        start = time.perf_counter()
        psd = cupy_peer.welch(x, int(step.split()[0]), **recording.welch)
        seconds = time.perf_counter() - start
        return Sample(x.nbytes / seconds / 1e9, recording.check(psd))

    if rig.has_python_client:
        table.enter(PYTHON, with_fftq)
    enter_sockets(rig, table, x, echoed=False)
    if rig.cupy:
        table.enter_best(CUPY, with_cupy, ["1024 MiB", "256 MiB", "256 MiB", "64 MiB", "64 MiB"])
    table.run(rig.runs)
    table.compare(PYTHON, CUPY, 1.5)
    return table


def measure(rig: Rig) -> Iterator[Table]:
    """Run the section."""
    yield fft(rig)
    yield welch(rig)
    if rig.cupy:
        cupy_peer.release()
