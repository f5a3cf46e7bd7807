"""Several batches on one worker: a small job's wait, each batch's share, cancelling, and caps."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import scipy.fft
from rig import Rig
from signals import THREADS, Tiled, check_error, noise
from table import Sample, Table
from team import LONG_JOBS, QUEUE, Heavy, Team
from usage import Usage

SMALL_JOBS = 4
SHARE_SECONDS = max(8, 40 // THREADS)  # progress goes by whole jobs, so it needs many
DUTY_SECONDS = 4
DUTY = 0.3
GPU_MEMORY_MIB = 256
# A prime length needs the most scratch memory.
PRIME_POINTS, PRIME_ARRAYS = 1_048_573, 24


def small_job_seconds(rig: Rig) -> tuple[float, float]:
    """Return the time of a whole `fftq submit` of 2 MiB, and its output's error."""
    small = rig.batch(0)
    speed, error, _remark = rig.fftq("submit", small, [QUEUE, "--fs=1"], way="direct")
    return small.nbytes / speed / 1e9, error


def extra_wait(team: Team, flags: Sequence[str], _brief: bool) -> Sample:
    """Return how much longer than on the idle worker the slowest of some small jobs takes."""
    with team.worker() as meter:
        idle = min(small_job_seconds(team.rig)[0] for _ in range(2))
        with team.heavy(meter, flags) as [heavy]:
            usage = meter.over(1)
            times, errors = zip(
                *(small_job_seconds(team.rig) for _ in range(SMALL_JOBS)), strict=True
            )
            team.progress([heavy])
    remark = f"{idle:.2f} s when idle; {team.describe(usage)}"
    return Sample(max(times) - idle, max(errors), remark)


def measure_waits(team: Team) -> Table:
    """Put small jobs behind each kind of heavy batch."""
    title = f"a small submit behind a heavy psd, the worst of {SMALL_JOBS}"
    table = team.rig.table(title, "seconds more than on an idle worker", seconds=25)
    for name, flags in {
        "attached": team.heavy_jobs,
        "detached": (*team.heavy_jobs, "--detach"),
        "attached, --nperseg 65536 --noverlap 65535": LONG_JOBS,
        "detached, --nperseg 65536 --noverlap 65535": (*LONG_JOBS, "--detach"),
    }.items():
        table.enter(name, partial(extra_wait, team, flags), warm=False)
    table.run(team.rig.runs)
    for name in table.rows:
        table.bound(name, 2)
    return table


def least_share(team: Team, flags: Sequence[str], _brief: bool) -> Sample:
    """Run three like batches, each with one more flag, and compare their progress."""
    with (
        team.worker() as meter,
        team.heavy(meter, *((*team.heavy_jobs, flag) for flag in flags)) as batches,
    ):
        time.sleep(1)  # the first batch has had the worker to itself
        before = np.array(team.progress(batches))
        usage = meter.over(SHARE_SECONDS)
        gained = np.array(team.progress(batches)) - before
    if not gained.any():
        raise RuntimeError(f"no batch made progress in {SHARE_SECONDS} s")
    shares = 100 * gained / gained.sum()
    listed = ", ".join(f"{share:.0f} %" for share in shares)
    return Sample(shares.min(), remark=f"{listed}; {team.describe(usage)}")


def measure_shares(team: Team) -> Table:
    """Run three batches at once."""
    title = f"three heavy batches' progress in {SHARE_SECONDS} s"
    table = team.rig.table(title, "the least share in per cent", SHARE_SECONDS + 17)
    equal = "attached, attached, detached"
    for name, flags in {
        equal: ("--priority=normal", "--priority=normal", "--detach"),
        "low, normal, high": ("--priority=low", "--priority=normal", "--priority=high"),
    }.items():
        table.enter(name, partial(least_share, team, flags), warm=False)
    table.run(team.rig.runs)
    table.bound(equal, 25, at_most=False)
    return table


def time_to_drop(
    team: Team, flags: Sequence[str], end: Callable[[Heavy], None], _brief: bool
) -> Sample:
    """Return the time from the command that ends a batch until the worker falls idle."""
    with team.worker() as meter, team.heavy(meter, flags) as [heavy]:
        usage = meter.over(0.5)
        team.progress([heavy])
        start = time.perf_counter()
        end(heavy)
        last_busy = time.perf_counter()
        while time.perf_counter() - last_busy < 0.8:  # longer than a launch
            if team.is_busy(meter.over(0.2)):
                last_busy = time.perf_counter()
    lag = "; the driver's figure lags by up to 1 s" if team.gpus else ""
    return Sample(last_busy - start, remark=f"before, {team.describe(usage)}{lag}")


def measure_drops(team: Team) -> Table:
    """End batches that the worker is computing."""
    title = "until the worker is idle, after a batch of long jobs is ended"
    table = team.rig.table(title, "seconds, in steps of 0.2", seconds=20)
    for name, flags, end in (
        ("fftq cancel, attached", LONG_JOBS, Heavy.cancel),
        ("fftq cancel, detached", (*LONG_JOBS, "--detach"), Heavy.cancel),
        ("Ctrl-C", LONG_JOBS, Heavy.interrupt),
    ):
        table.enter(name, partial(time_to_drop, team, flags, end), warm=False)
    table.run(team.rig.runs)
    for name in table.rows:
        table.bound(name, 2)
    return table


def capped_usage(team: Team, cap: str) -> Usage:
    """Return what a worker with a cap uses on a heavy batch."""
    with team.worker(cap) as meter, team.heavy(meter, team.heavy_jobs) as [heavy]:
        usage = meter.over(DUTY_SECONDS)
        team.progress([heavy])
    return usage


def real_duty(team: Team, _brief: bool) -> Sample:
    """Return the share of time in which a worker with --duty keeps its device busy."""
    usage = capped_usage(team, f"--duty={DUTY}")
    return Sample(team.duty(usage), remark=team.describe(usage))


def real_cores(team: Team, threads: int, _brief: bool) -> Sample:
    """Return how many cores a worker with --threads keeps busy."""
    usage = capped_usage(team, f"--threads={threads}")
    return Sample(usage.cores, remark=team.describe(usage))


def measure_time_caps(team: Team) -> Table:
    """Cap a worker's time. The tables before show how busy it is with no cap."""
    title = f"a capped worker on a heavy psd, over {DUTY_SECONDS} s"
    table = team.rig.table(title, "in the cap's unit", seconds=20)
    threads = max(1, THREADS // 4)
    caps: dict[str, tuple[float, Callable[[bool], Sample]]] = {
        f"--threads {threads}": (threads, partial(real_cores, team, threads))
    }
    if team.gpus or not team.on_gpu:
        caps[f"--duty {DUTY}"] = (DUTY, partial(real_duty, team))
    for name, (_cap, trial) in caps.items():
        table.enter(name, trial, warm=False)
    table.run(team.rig.runs)
    for name, (cap, _trial) in caps.items():
        table.bound(name, 1.1 * cap)  # the worker also talks to the server and the producer
    return table


class PrimeBatch(Tiled):
    """Arrays of a prime length, for `fft`."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, noise((1, PRIME_POINTS), np.complex64), PRIME_ARRAYS)
        self._want = scipy.fft.fft(self.tile[0].astype(np.complex128))

    def check_file(self, output: Path) -> float:
        """Return the worst array's error."""
        errors = [
            np.linalg.norm(got / factor - self._want) / np.linalg.norm(self._want)
            for got, factor in zip(np.load(output, mmap_mode="r"), self.factors, strict=True)
        ]
        return check_error(float(np.max(errors)), 1e-5)


def peak_memory(
    team: Team, batch: PrimeBatch, caps: Sequence[str], of_gpu: bool, _brief: bool
) -> Sample:
    """Return the peak of a worker's resident memory, or of what it takes of its GPU's."""
    others = team.gpus.used_mib() if team.gpus else 0
    with team.worker(*caps) as meter, meter.recording() as readings:
        _speed, error, _remark = team.rig.fftq("submit", batch, [QUEUE, "--fs=1"], way="direct")
    usage, idle = Usage(readings), readings[0]
    on_gpu = f"{usage.peak_gpu_mib - others:.0f} MiB of the GPU's"
    if of_gpu:
        remark = f"beside {idle.gpu_mib - others:.0f} before the batch, mostly the driver's"
        return Sample(usage.peak_gpu_mib - idle.gpu_mib, error, remark)
    remark = f"{idle.peak_mib:.0f} before the batch"
    return Sample(usage.peak_mib, error, f"{remark}; {on_gpu}" if team.gpus else remark)


def measure_memory_caps(team: Team) -> Table:
    """Cap a worker's memory."""
    title = f"a worker's peak memory on {PRIME_ARRAYS} arrays of {PRIME_POINTS:,} points"
    table = team.rig.table(title, "MiB", seconds=30)
    trial = partial(peak_memory, team, PrimeBatch(team.rig.files / "prime.npy"))
    caps = {"--memory": 2048 if team.on_gpu else 1024}  # CUDA's libraries take some
    if team.gpus:
        caps["--gpu-memory"] = GPU_MEMORY_MIB
    table.enter("no cap", partial(trial, [], False), warm=False)
    for flag, mib in caps.items():
        capped = partial(trial, [f"{flag}={mib}MiB"], flag == "--gpu-memory")
        table.enter(f"{flag} {mib}MiB", capped, warm=False)
    table.run(team.rig.runs)
    for flag, mib in caps.items():
        table.bound(f"{flag} {mib}MiB", mib)
    return table


def measure(rig: Rig) -> Iterator[Table]:
    """Measure turns and caps. Each trial has a fresh worker."""
    team = Team(rig)
    yield measure_waits(team)
    yield measure_shares(team)
    yield measure_drops(team)
    yield measure_time_caps(team)
    yield measure_memory_caps(team)
