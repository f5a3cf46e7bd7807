"""Time the CPU device's transform beside scipy.fft, on one core and the same data.

SciPy is timed twice: with one call for each array, which includes Python's overhead, and with
one call for the batch, which it vectorises across rows. Times are processor time, and a ratio
is fftq's over SciPy's.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import scipy
import scipy.fft
from numpy.typing import NDArray

LENGTHS = [2**k for k in range(6, 21)] + [400, 1000, 1009, 10007]
BATCH_POINTS = 2**16
# SciPy's vectors hold four rows in single precision.
LEAST_ARRAYS = 4
RUN_SECONDS = 0.004


@dataclass
class Case:
    """Median seconds for one array, and the worst array's relative error."""

    kind: str
    precision: str
    points: int
    fftq: float
    scipy_single: float
    scipy_batched: float
    single_ratio: float
    batched_ratio: float
    error: float


def noise(kind: str, precision: str, points: int) -> NDArray[Any]:
    arrays = max(LEAST_ARRAYS, BATCH_POINTS // points)
    parts = np.random.default_rng(points).random((arrays, points * (1 if kind == "real" else 2)))
    batch = (parts - 0.5).astype(np.float32 if precision == "single" else np.float64)
    return batch if kind == "real" else batch.view(np.result_type(batch, np.complex64))


def timer(sweep: Callable[[], object]) -> Callable[[int], float]:
    def seconds(sweeps: int) -> float:
        start = time.process_time()
        for _ in range(sweeps):
            sweep()
        return (time.process_time() - start) / sweeps

    return seconds


def take_turns(timers: list[Callable[[int], float]], runs: int) -> list[float]:
    """Return each timer's median. A first sweep warms it up, and sets the sweeps in a run."""
    sweeps = [math.ceil(RUN_SECONDS / max(seconds(1), 1e-4)) for seconds in timers]
    rounds = [[seconds(n) for seconds, n in zip(timers, sweeps, strict=True)] for _ in range(runs)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def measure(program: Path, folder: Path, kind: str, precision: str, points: int, runs: int) -> Case:
    batch = noise(kind, precision, points)
    transform = scipy.fft.rfft if kind == "real" else scipy.fft.fft
    source, output = folder / "input", folder / "output"
    batch.tofile(source)

    def row_by_row() -> None:
        for row in batch:
            transform(row, workers=1)

    with subprocess.Popen(
        [program, kind, precision, str(points), source, output],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"GOMAXPROCS": "1"},
    ) as process:

        def fftq(sweeps: int) -> float:
            assert process.stdout is not None
            print(sweeps, file=process.stdin, flush=True)
            return float(process.stdout.readline())

        timers = [fftq, timer(row_by_row), timer(lambda: transform(batch, workers=1))]
        ours, single, batched = (t / len(batch) for t in take_turns(timers, runs))
    if process.returncode != 0:
        raise SystemExit(f"{program} ended with status {process.returncode}")

    want = transform(batch.astype(np.result_type(batch, np.float64)), workers=1)
    got = np.fromfile(output, np.result_type(batch, np.complex64)).reshape(want.shape)
    error = float(np.max(np.linalg.norm(got - want, axis=1) / np.linalg.norm(want, axis=1)))
    if not error <= (limit := 8 * float(np.finfo(batch.dtype).eps)):
        raise SystemExit(f"{kind} {precision} {points}: error {error:.2g} is over {limit:.2g}")
    return Case(
        kind, precision, points, ours, single, batched, ours / single, ours / batched, error
    )


def summary(ratios: list[float]) -> dict[str, float]:
    return {"geometric_mean": statistics.geometric_mean(ratios), "worst": max(ratios)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=Path("bin"), help="the folder of `transform`")
    parser.add_argument("--runs", type=int, default=5, help="for each median; at least 5")
    parser.add_argument("--json", type=Path, help="save the figures here")
    args = parser.parse_args()
    program = args.bin.resolve() / "transform"
    if args.runs < 5:
        parser.error(f"--runs is {args.runs}; give at least 5")
    if not program.is_file():
        parser.error(f"{program} is missing; build it with `go build -o bin/ ./bench/transform`")
    # The Go program inherits the core.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

    print(f"{'':24}{'microseconds for an array':>33}{'ratio':>18}")
    print(f"{'':24}{'fftq':>11}{'single':>11}{'batched':>11}{'single':>9}{'batched':>9}")
    cases = []
    with tempfile.TemporaryDirectory() as folder:
        for kind in ("complex", "real"):
            for precision in ("single", "double"):
                for points in LENGTHS:
                    c = measure(program, Path(folder), kind, precision, points, args.runs)
                    cases.append(c)
                    times = (c.fftq, c.scipy_single, c.scipy_batched)
                    print(
                        f"{kind:8}{precision:7}{points:9}"
                        + "".join(f"{1e6 * t:11.2f}" for t in times)
                        + f"{c.single_ratio:9.2f}{c.batched_ratio:9.2f}",
                        flush=True,
                    )
    single = summary([c.single_ratio for c in cases])
    batched = summary([c.batched_ratio for c in cases])
    for key in single:
        print(f"{key.replace('_', ' '):57}{single[key]:9.2f}{batched[key]:9.2f}")
    if args.json:
        figures = {"scipy": scipy.__version__, "single": single, "batched": batched}
        args.json.write_text(json.dumps(figures | {"cases": list(map(asdict, cases))}, indent=1))


if __name__ == "__main__":
    main()
