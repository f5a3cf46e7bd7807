"""This build beside another one, such as the last release. The two take turns at the same work."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

import costs
import latency
import memory
import reference
from rig import PSD, Rig, queue_flags
from signals import GIB, MIB
from table import Sample, Table

# A figure may be this much worse than the other build's.
ALLOWED_LOSS = 0.1


class Work(NamedTuple):
    """One figure. Its trial takes a build's rig, and True for a brief run."""

    title: str
    trial: Callable[[Rig, bool], Sample]
    unit: str = "GB/s of input"
    lower_is_better: bool = False


def stored_fft(queues: int, rig: Rig, brief: bool) -> Sample:
    """Time an fft whose samples the server stores."""
    return costs.fft(rig, queue_flags(rig.served_queues(queues), queues), brief, "stored")


def one_job(rig: Rig, brief: bool) -> Sample:
    """Time one small job at a time."""
    return latency.one_at_a_time(rig, partial(latency.stored, rig), brief)


def many_jobs(queues: int, rig: Rig, brief: bool) -> Sample:
    """Time many small jobs in flight."""
    return latency.many_at_once(rig, partial(latency.stored, rig), queues, "64 in flight", brief)


def psd_with(flag: str, rig: Rig, brief: bool) -> Sample:
    """Time a psd by reference, with one more flag."""
    return costs.psd(rig, [*rig.share_queue(), flag], brief)


def short_launches(rig: Rig, brief: bool) -> Sample:
    """Time a psd by reference, on a worker with a small launch budget."""
    return costs.psd(rig, queue_flags("short"), brief)


def run_psd(rig: Rig, engine: str, size: int) -> Sample:
    """Time `fftq run`, with its start-up."""
    return rig.fftq("run", rig.recording(size), [*PSD, f"--engine={engine}"])


def peak_memory(rig: Rig, _brief: bool) -> Sample:
    """Return the peaks of `submit` and of a fresh worker, added up."""
    peaks = memory.measure_peaks(rig, GIB / 2, "stored")
    return Sample(peaks.producer_mib + peaks.worker_mib, peaks.error)


WORKS = [
    Work("stored fft, 1 queue", partial(stored_fft, 1)),
    Work("stored fft, 4 queues", partial(stored_fft, 4)),
    Work("one small stored job at a time", one_job, "ms", lower_is_better=True),
    Work("many small stored jobs, 1 queue", partial(many_jobs, 1), "jobs a second"),
    Work("many small stored jobs, 4 queues", partial(many_jobs, 4), "jobs a second"),
    Work("psd by reference", reference.psd),
    Work("psd by reference, unchecked", partial(psd_with, "--verify=off")),
    Work("psd by reference, launches of 0.5 ms", short_launches),
    Work("fft by reference, file to file", reference.fft),
    Work("fftq run of a psd", lambda rig, _: run_psd(rig, rig.engine, 8 * GIB)),
    Work("fftq run of a psd, on the CPU", lambda rig, _: run_psd(rig, "cpu", 256 * MIB)),
    Work("peak memory of submit and a worker", peak_memory, "MiB", lower_is_better=True),
]


def measure(rig: Rig) -> Iterator[Table]:
    """Run the section, if the command line names another build."""
    if rig.baseline is None:
        rig.left_out.append("another build (no --baseline)")
        return
    builds = {"this build": rig, "the baseline": rig.with_programs(rig.baseline)}
    with ExitStack() as stack:
        for build in builds.values():
            flags = [*queue_flags("short"), build.share, "--launch-budget=0.5ms"]
            stack.enter_context(build.workers(flags))
        for work in WORKS:
            table = rig.table(work.title, work.unit)
            for name, build in builds.items():
                table.enter(name, partial(work.trial, build))
            table.run(rig.runs)
            target = 1 + ALLOWED_LOSS if work.lower_is_better else 1 - ALLOWED_LOSS
            table.compare("this build", "the baseline", target, at_most=work.lower_is_better)
            yield table
