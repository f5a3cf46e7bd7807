"""Time the CPU device's transform beside FFTW, MKL and scipy.fft, on one core and the same data.

Each peer that is installed gets the whole batch in one call. FFTW is planned with FFTW_MEASURE,
and MKL is called through torch.fft. Times are processor time, and a ratio is fftq's over a peer's.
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
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import fftw_peer
import numpy as np
import scipy.fft
from signals import Array

LENGTHS = [2**k for k in range(6, 21)] + [400, 1000, 1009, 10007]
BATCH_POINTS = 2**16
# SciPy's vectors hold four rows in single precision.
LEAST_ARRAYS = 4
RUN_SECONDS = 0.004

Sweep = Callable[[], object]
Timer = Callable[[int], float]


class Case(NamedTuple):
    """One kind of transform."""

    kind: str
    precision: str
    points: int

    def noise(self) -> Array:
        """Return a batch."""
        arrays = max(LEAST_ARRAYS, BATCH_POINTS // self.points)
        reals = self.points * (1 if self.kind == "real" else 2)
        parts = np.random.default_rng(self.points).random((arrays, reals)) - 0.5
        batch = parts.astype(np.float32 if self.precision == "single" else np.float64)
        return batch if self.kind == "real" else batch.view(np.result_type(batch, np.complex64))


CASES = [Case(k, p, n) for k in ("complex", "real") for p in ("single", "double") for n in LENGTHS]


@dataclass
class Result:
    """Median seconds for one array, by contestant, and the relative error of fftq's worst array."""

    case: Case
    seconds: dict[str, float]
    error: float

    def ratio(self, peer: str) -> float:
        """Return fftq's time over a peer's."""
        return self.seconds["fftq"] / self.seconds[peer]


def with_scipy(batch: Array) -> Sweep:
    transform = scipy.fft.fft if np.iscomplexobj(batch) else scipy.fft.rfft
    return lambda: transform(batch, workers=1)


def with_mkl(batch: Array) -> Sweep:
    import torch

    torch.set_num_threads(1)
    tensor = torch.from_numpy(batch).clone()  # a clone is aligned
    transform = torch.fft.fft if np.iscomplexobj(batch) else torch.fft.rfft
    return lambda: transform(tensor)


def installed_peers() -> dict[str, Callable[[Array], Sweep]]:
    peers = {"FFTW": ("pyfftw", fftw_peer.plan), "MKL": ("torch", with_mkl)}
    found = {name: make for name, (module, make) in peers.items() if find_spec(module)}
    return {**found, "SciPy": with_scipy}


def timer(sweep: Sweep) -> Timer:
    def seconds(sweeps: int) -> float:
        start = time.process_time()
        for _ in range(sweeps):
            sweep()
        return (time.process_time() - start) / sweeps

    return seconds


def take_turns(timers: dict[str, Timer], runs: int) -> dict[str, float]:
    """Return each timer's median. A first sweep warms it up, and sets the sweeps in a run."""
    sweeps = {name: math.ceil(RUN_SECONDS / max(run(1), 1e-4)) for name, run in timers.items()}
    rounds = [{name: run(sweeps[name]) for name, run in timers.items()} for _ in range(runs)]
    return {name: statistics.median(times[name] for times in rounds) for name in timers}


def measure(program: Path, folder: Path, case: Case, peers: dict[str, Any], runs: int) -> Result:
    batch = case.noise()
    source, output = folder / "input", folder / "output"
    batch.tofile(source)
    with subprocess.Popen(
        [program, case.kind, case.precision, str(case.points), source, output],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"GOMAXPROCS": "1"},
    ) as process:

        def fftq(sweeps: int) -> float:
            assert process.stdout is not None
            print(sweeps, file=process.stdin, flush=True)
            return float(process.stdout.readline())

        timers = {"fftq": fftq} | {name: timer(make(batch)) for name, make in peers.items()}
        seconds = {name: t / len(batch) for name, t in take_turns(timers, runs).items()}
    if process.returncode != 0:
        raise SystemExit(f"{program} ended with status {process.returncode}")

    want = np.asarray(with_scipy(batch.astype(np.result_type(batch, np.float64)))())
    got = np.fromfile(output, np.result_type(batch, np.complex64)).reshape(want.shape)
    error = float(np.max(np.linalg.norm(got - want, axis=1) / np.linalg.norm(want, axis=1)))
    if not error <= (limit := 8 * float(np.finfo(batch.dtype).eps)):
        raise SystemExit(f"{case}: error {error:.2g} is over {limit:.2g}")
    return Result(case, seconds, error)


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=Path("bin"), help="the folder of `transform`")
    parser.add_argument("--runs", type=int, default=5, help="for each median; at least 5")
    parser.add_argument("--json", type=Path, help="save the figures here")
    parser.add_argument("--wisdom", type=Path, help="keep FFTW's plans here, for the next run")
    args = parser.parse_args()
    args.program = args.bin.resolve() / "transform"
    if args.runs < 5:
        parser.error(f"--runs is {args.runs}; give at least 5")
    if not args.program.is_file():
        parser.error(f"{args.program} is missing; build it with `make bin/transform`")
    return args


def main() -> None:
    args = parse()
    peers = installed_peers()
    if "FFTW" in peers:
        longest_first = sorted(CASES, key=lambda case: -case.points)
        fftw_peer.learn([case.noise for case in longest_first], args.wisdom)
    # The Go program inherits the core.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

    print(f"{'':24}{'µs for an array':>16}   fftq's time over that of")
    print(f"{'':24}{'fftq':>16}" + "".join(f"{peer:>9}" for peer in peers))
    results = []
    with tempfile.TemporaryDirectory() as folder:
        for case in CASES:
            r = measure(args.program, Path(folder), case, peers, args.runs)
            results.append(r)
            label = f"{case.kind:8}{case.precision:7}{case.points:9}{1e6 * r.seconds['fftq']:16.2f}"
            print(label + "".join(f"{r.ratio(peer):9.2f}" for peer in peers), flush=True)

    figures: dict[str, Any] = {"cases": list(map(asdict, results))}
    for name, combine in (("geometric mean", statistics.geometric_mean), ("worst", max)):
        figures[name] = {peer: combine([r.ratio(peer) for r in results]) for peer in peers}
        print(f"{name:40}" + "".join(f"{ratio:9.2f}" for ratio in figures[name].values()))
    if args.json:
        args.json.write_text(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()
