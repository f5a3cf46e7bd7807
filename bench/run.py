"""Run fftq beside its peers, in turns on the same data, and check every output."""

import argparse
import json
import signal
import sys
import time
import traceback
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import answers
import baseline
import costs
import direct
import latency
import lazy
import links
import memory
import messages
import reference
import scaleout
import sharing
import without_gpu
from rig import Rig
from signals import THREADS

SECTIONS = {
    "direct": direct.measure,
    "messages": messages.measure,
    "latency": latency.measure,
    "reference": reference.measure,
    "answers": answers.measure,
    "cpu": without_gpu.measure_psd,
    "transform": without_gpu.measure_transform,
    "costs": costs.measure,
    "memory": memory.measure,
    "lazy": lazy.measure,
    "sharing": sharing.measure,
    "scaleout": scaleout.measure,
    "links": links.measure,
    "baseline": baseline.measure,
}


def parse() -> argparse.Namespace:
    """Read the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("sections", nargs="*", metavar="SECTION", help=f"{', '.join(SECTIONS)} (default: all)")
    add("--bin", type=Path, default=Path("bin"), help="holds what `make bench-build` built")
    add("--baseline", type=Path, help="the same folder of another build, to compare with")
    add("--engine", choices=["auto", "cuda", "cpu"], default="auto")
    add("--files", help="a folder for inputs and outputs; 20 GiB at scale 1")
    add("--store", help="a folder for the server's streams")
    add("--runs", type=int, default=5)
    add("--scale", type=float, default=1, help="multiplies every size")
    add("--peers", choices=["all", "none"], default="all", help="none runs only fftq and the echo")
    add("--json", type=Path, help="write the figures here, for chart.py")
    args = parser.parse_intermixed_args()
    if unknown := [name for name in args.sections if name not in SECTIONS]:
        parser.error(f"no section is named {unknown[0]}; there are {', '.join(SECTIONS)}")
    if args.runs < 1 or not args.scale > 0:
        parser.error("--runs and --scale must be above 0")
    return args


def main() -> int:
    """Run the sections; the exit status is 1 if anything failed, but not for a missed target."""
    args = parse()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the files are removed
    tables: list[dict[str, Any]] = []
    failed: list[str] = []
    with ExitStack() as stack:
        rig = Rig(args, stack)
        for section in args.sections or SECTIONS:
            start = time.perf_counter()
            try:
                for table in SECTIONS[section](rig):
                    tables.append({"section": section, **table.show()})
                    for row in table.rows.values():
                        if row.failure or row.failed_settings:
                            failed.append(f"{section}: {row.name}")
                    sys.stdout.flush()
                    if args.json:  # after each table, in case the run is cut short
                        machine = {"cores": THREADS, "devices": sorted(rig.devices)}
                        args.json.write_text(json.dumps({**machine, "tables": tables}, indent=1))
            except Exception:
                traceback.print_exc()
                failed.append(section)
            print(f"\n{section} took {time.perf_counter() - start:.0f} s", flush=True)
        print(f"{THREADS} cores; fftq ran on {', '.join(sorted(rig.devices)) or rig.engine}")
        for label, names in (("left out", rig.left_out), ("FAILED", failed)):
            if names:
                print(f"{label}: {'; '.join(names)}", flush=True)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
