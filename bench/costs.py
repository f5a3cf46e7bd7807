"""What checks, small launches, more workers and more data cost."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial

from rig import PSD, Rig, plural, queue_flags
from signals import GIB
from table import Sample, Table

RECORDING, BATCH = 8 * GIB, GIB


def psd(rig: Rig, flags: list[str], brief: bool) -> Sample:
    """Time a psd by reference. It sends so little data that the other costs are visible."""
    recording = rig.recording(GIB if brief else RECORDING)
    return rig.fftq("submit", recording, [*PSD, rig.share, *flags])


def fft(rig: Rig, flags: list[str], brief: bool, way: str = "reference") -> Sample:
    """Time an fft."""
    return rig.fftq("submit", rig.batch(BATCH / 2 if brief else BATCH), flags, way=way)


def checks(rig: Rig, runs: int) -> Iterator[Table]:
    """Measure each level of --verify."""
    for title, trial, share in (
        (f"psd of {rig.size(RECORDING)}", psd, []),
        (f"fft of {rig.size(BATCH)}", fft, [rig.share_writable]),
    ):
        table = rig.table(f"checks: {title}, by reference")
        for level in ("full", "roundtrip", "checksum", "off"):
            flags = [*rig.share_queue(), *share, f"--verify={level}"]
            table.enter(f"--verify {level}", partial(trial, rig, flags), warm=level == "full")
        table.run(runs)
        yield table


def budgets(rig: Rig, runs: int) -> Iterator[Table]:
    """Measure small launch budgets."""
    table = rig.table(f"launch budgets: psd of {rig.size(RECORDING)}, by reference")
    with ExitStack() as stack:
        for i, budget in enumerate(("500ms", "5ms", "0.5ms")):
            queue = queue_flags(f"budget{i}")
            stack.enter_context(rig.workers([*queue, rig.share, f"--launch-budget={budget}"]))
            table.enter(f"--launch-budget {budget}", partial(psd, rig, queue))
        table.run(runs)
    yield table


def workers(rig: Rig, runs: int) -> Iterator[Table]:
    """Measure more and more worker processes on the same device."""
    shared = rig.table(f"workers: psd of {rig.size(RECORDING)}, by reference")
    sent = rig.table(f"workers: fft of {rig.size(BATCH)}, sent directly")
    queues = queue_flags("crowd")
    with ExitStack() as stack:
        for count in (1, 2, 4, 8):
            stack.enter_context(rig.workers([*queues, rig.share], count - count // 2))
            for table, trial in ((shared, psd), (sent, partial(fft, way="direct"))):
                table.enter(plural(count, "worker"), partial(trial, rig, queues))
                table.run(runs)
    yield shared
    yield sent


def measure(rig: Rig) -> Iterator[Table]:
    """Run the section."""
    for part in (checks, budgets, workers):
        yield from part(rig, min(rig.runs, 3))
