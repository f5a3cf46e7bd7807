"""The CPU engine beside the loops that a user would write: a whole command, and the transform."""

import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import fftw_peer
import numpy as np
import scipy.fft
import scipy.signal
from numpy.lib.stride_tricks import sliding_window_view
from processes import Command, timed
from rig import PSD, Rig, plural, queue_flags
from signals import GIB, MIB, THREADS, Array, Recording
from table import Sample, Table

ONE_CORE, ALL_CORES = 256 * MIB, 2 * GIB
POINTS = 4096
WINDOW = scipy.signal.get_window("hann", POINTS).astype(np.float32)
CHECKED, UNCHECKED = "fftq run", "fftq run --verify off"
SUBMIT = "fftq submit, to a running worker"
NUMPY, FFTW = "the NumPy loop", "the pyFFTW loop"

# A loop adds up the power spectra of frames, with the real and imaginary parts apart.
Loop = Callable[[Array], Array]


def numpy_loop(step: int, frames: Array) -> Array:
    total = np.zeros(2 * POINTS)
    for i in range(0, len(frames), step):
        spectra = scipy.fft.fft(frames[i : i + step] * WINDOW, overwrite_x=True).view(np.float32)
        total += np.einsum("ij,ij->j", spectra, spectra)
    return total


def fftw_loop(plan: Any, frames: Array) -> Array:
    step = len(plan.input_array)
    total = np.zeros(2 * POINTS)
    for i in range(0, len(frames), step):
        count = min(step, len(frames) - i)
        np.multiply(frames[i : i + count], WINDOW, out=plan.input_array[:count])
        plan.execute()
        spectra = plan.output_array[:count].view(np.float32)
        total += np.einsum("ij,ij->j", spectra, spectra)
    return total


def psd_with(loop: Loop, x: Array, threads: int) -> Array:
    """Return Welch's estimate. Each thread takes a range of the frames."""
    frames = sliding_window_view(x, POINTS)[:: POINTS // 2]
    with ThreadPoolExecutor(threads) as pool:
        total = np.sum(list(pool.map(loop, np.array_split(frames, threads))), axis=0)
    psd: Array = (total[::2] + total[1::2]) / (len(frames) * np.sum(WINDOW.astype(float) ** 2))
    return psd


def loop_seconds(recording: Recording, x: Array, loop: Loop, _brief: bool) -> Sample:
    """Return a loop's processor time, with the samples in memory."""
    start = time.process_time()
    psd = psd_with(loop, x, 1)
    return Sample(time.process_time() - start, recording.check(psd))


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def fftq_seconds(rig: Rig, recording: Recording, verify: str, _brief: bool) -> Sample:
    """Return the processor time of a whole command, with its start-up and its reading."""
    seconds = 0.0

    def run(command: Command) -> tuple[float, dict[str, Any]]:
        nonlocal seconds
        before = children_seconds()
        outcome = timed(command)
        seconds = children_seconds() - before
        return outcome

    error = rig.fftq("run", recording, [*PSD, "--engine=cpu", f"--verify={verify}"], run).error
    return Sample(seconds, error)


def processor_time(rig: Rig) -> Table:
    """Compare what a psd costs."""
    recording = rig.recording(ONE_CORE)
    x = np.fromfile(recording.path, np.complex64)
    table = rig.table(f"psd of {rig.size(ONE_CORE)}, on the CPU", "seconds of processor time")
    table.enter(CHECKED, partial(fftq_seconds, rig, recording, "full"))
    table.enter(UNCHECKED, partial(fftq_seconds, rig, recording, "off"))
    if rig.peers:
        table.enter(NUMPY, partial(loop_seconds, recording, x, partial(numpy_loop, 16)))
    if rig.peers and find_spec("pyfftw"):
        plan = fftw_peer.planned(np.zeros((16, POINTS), np.complex64))
        table.enter(FFTW, partial(loop_seconds, recording, x, partial(fftw_loop, plan)))
    table.run(rig.runs)
    table.compare(CHECKED, NUMPY, 1.5, at_most=True)
    table.compare(UNCHECKED, FFTW, 1.25, at_most=True)
    return table


def speed(rig: Rig, stack: ExitStack) -> Table:
    """Compare how fast a psd is on all cores."""
    recording = rig.recording(ALL_CORES)
    table = rig.table(f"psd of {rig.size(ALL_CORES)}, on {plural(THREADS, 'core')}")
    queue = [*queue_flags("cpu"), rig.share]
    table.enter(CHECKED, lambda _: rig.fftq("run", recording, [*PSD, "--engine=cpu"]))
    stack.enter_context(rig.workers([*queue, "--engine=cpu"]))
    table.enter(SUBMIT, lambda _: rig.fftq("submit", recording, [*PSD, *queue]))
    if rig.peers:
        x = np.fromfile(recording.path, np.complex64)

        def in_threads(step: str, _brief: bool) -> Sample:
            start = time.perf_counter()
            psd = psd_with(partial(numpy_loop, int(step.split()[0])), x, THREADS)
            return Sample(x.nbytes / (time.perf_counter() - start) / 1e9, recording.check(psd))

        table.enter_best(NUMPY, in_threads, ["16 frames a turn", "64 frames a turn"])
    table.run(rig.runs)
    table.compare(CHECKED, NUMPY, 2)
    table.compare(SUBMIT, NUMPY, 2)
    return table


def measure_psd(rig: Rig) -> Iterator[Table]:
    """Run the section on whole commands."""
    if rig.peers and not find_spec("pyfftw"):
        rig.left_out.append("FFTW (pyFFTW is not installed)")
    yield processor_time(rig)
    with ExitStack() as stack:
        yield speed(rig, stack)


def measure_transform(rig: Rig) -> Iterator[Table]:
    """Run the section on the transform alone. It prints a table of its own."""
    if rig.peers:
        print(flush=True)
        script = Path(__file__).with_name("cpu.py")
        subprocess.run([sys.executable, script, "--bin", rig.bin], check=True)
    yield from ()
