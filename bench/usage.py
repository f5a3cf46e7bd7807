"""What a worker uses, as the system and the GPU's driver see it. It needs Linux."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from memory import peak_so_far
from signals import MIB

POLL_SECONDS = 0.05


def stat_fields(pid: int) -> list[str]:
    """Return the fields of /proc/PID/stat that follow the program's name."""
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


def with_children(pid: int) -> list[int]:
    """Return a process and its children. A worker has one for each GPU."""
    family = [pid]
    for entry in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # it has ended meanwhile
            if int(stat_fields(int(entry.name))[1]) == pid:
                family.append(int(entry.name))
    return family


def cpu_seconds(pid: int) -> float:
    """Return the time that a process has spent on all cores together."""
    user, system = stat_fields(pid)[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


class GPUs:
    """The driver's figures for this machine's GPUs. They count every process."""

    def __init__(self) -> None:
        import pynvml

        pynvml.nvmlInit()
        self._nvml = pynvml
        count = pynvml.nvmlDeviceGetCount()
        self._handles = [pynvml.nvmlDeviceGetHandleByIndex(i) for i in range(count)]
        self.busy()  # some drivers have no such figure
        self.used_mib()

    def busy(self) -> float:
        """Return the share of the driver's last period, of up to 1 s, in which a kernel ran."""
        return fmean(self._nvml.nvmlDeviceGetUtilizationRates(h).gpu for h in self._handles) / 100

    def used_mib(self) -> float:
        """Return the memory in use on the fullest GPU."""
        return float(max(self._nvml.nvmlDeviceGetMemoryInfo(h).used for h in self._handles) / MIB)


class Reading(NamedTuple):
    """A worker's use at one moment."""

    time: float
    cpu_seconds: float
    peak_mib: float
    gpu_busy: float
    gpu_mib: float


class Usage:
    """The readings of one stretch of time."""

    def __init__(self, readings: list[Reading]) -> None:
        first, last = readings[0], readings[-1]
        self.cores = (last.cpu_seconds - first.cpu_seconds) / (last.time - first.time)
        self.gpu_busy = fmean(reading.gpu_busy for reading in readings)
        self.peak_mib = max(reading.peak_mib for reading in readings)
        self.peak_gpu_mib = max(reading.gpu_mib for reading in readings)


class Meter:
    """Reads the use of a worker that has started all its processes."""

    def __init__(self, pid: int, gpus: GPUs | None) -> None:
        self._pids = with_children(pid)
        self._gpus = gpus

    def read(self) -> Reading:
        """Take a reading. It raises if one of the worker's processes has gone."""
        return Reading(
            time.perf_counter(),
            sum(map(cpu_seconds, self._pids)),
            sum(map(peak_so_far, self._pids)),
            self._gpus.busy() if self._gpus else 0,
            self._gpus.used_mib() if self._gpus else 0,
        )

    @contextmanager
    def recording(self) -> Iterator[list[Reading]]:
        """Fill a list with readings during the block."""
        readings = [self.read()]
        ended = threading.Event()

        def poll() -> None:
            while not ended.wait(POLL_SECONDS):
                readings.append(self.read())

        thread = threading.Thread(target=poll)
        thread.start()
        try:
            yield readings
        finally:
            ended.set()
            thread.join()
        readings.append(self.read())

    def over(self, seconds: float) -> Usage:
        """Return the use during the next so many seconds."""
        with self.recording() as readings:
            time.sleep(seconds)
        return Usage(readings)
