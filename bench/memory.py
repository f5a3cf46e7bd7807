"""Time and peak memory, for a batch and for one ten times as large."""

import json
import re
import socket
import subprocess
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from processes import Command
from rig import Rig, queue_flags
from signals import GIB
from table import Sample, Table

LARGE = 4 * GIB


def peak_so_far(pid: int) -> float:
    """Return a process's peak resident MiB, or 0 once it has ended."""
    status = Path(f"/proc/{pid}/status").read_text()
    return max(map(int, re.findall(r"Vm(?:HWM|RSS):\s*(\d+) kB", status)), default=0) / 1024


def messages_left(url: str, queue: str) -> int:
    """Ask the server how many messages a queue's streams still have."""
    address = urlsplit(url)
    with (
        socket.create_connection((address.hostname, address.port or 0), timeout=30) as conn,
        conn.makefile("rb") as lines,
    ):
        conn.sendall(b"CONNECT {}\r\nSUB reply 1\r\nPUB $JS.API.STREAM.LIST reply 0\r\n\r\n")
        next(line for line in lines if line.startswith(b"MSG "))
        streams = json.loads(lines.readline())["streams"]
    return sum(s["state"]["messages"] for s in streams if queue in s["config"]["name"])


class Peaks(NamedTuple):
    """What one batch took."""

    seconds: float
    error: float
    producer_mib: float
    worker_mib: float


def measure_peaks(rig: Rig, size: float, way: str) -> Peaks:
    """Send one batch to a fresh worker."""
    producer = worker = 0.0

    # This polls for the peak. A child's ru_maxrss would not do, because on Linux it starts
    # at the parent's, which is gigabytes here.
    def run(command: Command) -> tuple[float, dict[str, Any]]:
        nonlocal producer, worker
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            try:
                while process.poll() is None:
                    producer = max(producer, peak_so_far(process.pid))
                    time.sleep(0.002)
            finally:
                process.kill()
            seconds = time.perf_counter() - start
            printed = process.communicate()[0]
        if process.returncode != 0:
            raise subprocess.CalledProcessError(process.returncode, command)
        summary = json.loads(printed)
        worker = peak_so_far(int(summary["workers"][0]["worker"].split("/")[1]))
        return seconds, summary

    batch, flags = rig.batch(size), queue_flags("memory")
    if way == "reference":
        flags.append(rig.share_writable)
    with rig.workers(flags):
        speed, error, _remark = rig.fftq("submit", batch, flags, run, way)
    return Peaks(batch.nbytes / speed / 1e9, error, producer, worker)


def time_and_peaks(rig: Rig, size: float, way: str, _brief: bool) -> Sample:
    """Return a batch's seconds, with both peaks as a remark."""
    peaks = measure_peaks(rig, size, way)
    remark = (
        f"peak MiB: submit {peaks.producer_mib:.0f}, worker {peaks.worker_mib:.0f};"
        f" {messages_left(rig.url, 'memory')} messages left"
    )
    return Sample(peaks.seconds, peaks.error, remark)


def measure(rig: Rig) -> Iterator[Table]:
    """Measure each way for samples to travel."""
    table = rig.table("ten times the data: fft, with a fresh worker", "seconds")
    for way in ("direct", "stored", "reference"):
        for size in (LARGE / 10, LARGE):
            table.enter(
                f"{rig.size(size)}, {way}", partial(time_and_peaks, rig, size, way), warm=False
            )
    table.run(1)
    yield table
