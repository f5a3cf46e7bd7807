"""Jobs that name a range of a file. Peers are timed warm, and fftq as a whole command."""

import time
from collections.abc import Iterator
from functools import partial

import cupy_peer
from cupy_peer import Loading
from rig import PSD, Rig
from signals import GIB, POINTS
from table import Sample, Table

RECORDING, BATCH, BRIEF = 8 * GIB, 4 * GIB, GIB
RUN = "fftq run, with its start-up"
PINNED = "a copy from pinned memory to the GPU"


def psd(rig: Rig, brief: bool) -> Sample:
    """Time fftq's psd against a running worker."""
    recording = rig.recording(BRIEF if brief else RECORDING)
    return rig.fftq("submit", recording, [*PSD, *rig.share_queue(), rig.share])


def fft(rig: Rig, brief: bool) -> Sample:
    """Time fftq's fft against a running worker."""
    batch = rig.batch(BRIEF if brief else BATCH)
    return rig.fftq("submit", batch, [*rig.share_queue(), rig.share_writable])


def cupy_psd(rig: Rig, how: Loading, brief: bool) -> Sample:
    """Time CuPy's welch, from the file."""
    recording = rig.recording(BRIEF if brief else RECORDING)
    start = time.perf_counter()
    result = cupy_peer.welch_file(recording.path, how, **recording.welch)
    seconds = time.perf_counter() - start
    return Sample(recording.nbytes / seconds / 1e9, recording.check(result))


def pinned_copy(rig: Rig, brief: bool) -> Sample:
    """Time the limit: the same number of bytes on their way to the GPU, with no work."""
    nbytes = rig.recording(BRIEF if brief else RECORDING).nbytes
    return Sample(nbytes / cupy_peer.pinned_copy(nbytes) / 1e9)


def cupy_fft(rig: Rig, size: int, how: Loading, brief: bool) -> Sample:
    """Time NumPy with CuPy, from file to file."""
    batch = rig.batch(BRIEF / 2 if brief else size)
    try:
        start = time.perf_counter()
        cupy_peer.fft_file(batch.path, rig.output, how)
        seconds = time.perf_counter() - start
        return Sample(batch.nbytes / seconds / 1e9, batch.check_file(rig.output))
    finally:
        rig.output.unlink(missing_ok=True)


def measure(rig: Rig) -> Iterator[Table]:
    """Run the section."""
    engine = f"--engine={rig.engine}"
    table = rig.table(f"psd of {rig.size(RECORDING)}, by reference")
    table.enter("fftq submit", partial(psd, rig))
    if rig.cupy:
        # The first setting of 512 MiB is tried twice, because its first try allocates memory.
        loadings = [Loading(mapped, mib) for mapped in (True, False) for mib in (64, 512)]
        table.enter_best("CuPy's welch", partial(cupy_psd, rig), [*loadings, loadings[1]])
        table.enter(PINNED, partial(pinned_copy, rig))
    table.run(rig.runs)
    table.enter(RUN, lambda _: rig.fftq("run", rig.recording(RECORDING), [*PSD, engine]), False)
    table.run(1)
    table.compare("fftq submit", "CuPy's welch", 3)
    table.compare("fftq submit", PINNED, 0.65)
    yield table

    table = rig.table(f"fft of {rig.size(BATCH)}, complex64 × {POINTS}, by reference, file to file")
    table.enter("fftq submit", partial(fft, rig))
    if rig.cupy:
        cupy_peer.release()
        loadings = [Loading(mapped=True), Loading(mapped=False)]
        table.enter_best("NumPy with CuPy", partial(cupy_fft, rig, BATCH), loadings)
        name = f"NumPy with CuPy, in a loop ({rig.size(BRIEF)})"
        table.enter(name, partial(cupy_fft, rig, BRIEF, Loading(mapped=True, mib=32)))
    table.run(rig.runs)
    table.enter(RUN, lambda _: rig.fftq("run", rig.batch(BATCH), [engine]), False)
    table.run(1)
    table.compare("fftq submit", "NumPy with CuPy", 2)
    yield table
    if rig.cupy:
        cupy_peer.release()
