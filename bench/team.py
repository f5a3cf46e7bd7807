"""A queue with one worker, and heavy batches that keep it busy until they are cancelled."""

import json
import os
import signal
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from processes import Command, Service
from rig import Rig
from signals import MIB, THREADS
from usage import GPUs, Meter, Usage

QUEUE = "--queue=sharing"
# A detached batch may fill half of a stream of 256 MiB. It is not scaled, as the trials go by time.
RECORDING_BYTES = 80 * MIB
LONG_JOBS = ("--nperseg=65536", "--noverlap=65535")


class Team:
    """What the trials of sharing have in common."""

    def __init__(self, rig: Rig) -> None:
        self.rig = rig
        self.recording = rig.files / "heavy.cu8"
        self.recording.write_bytes(np.random.default_rng(1).bytes(RECORDING_BYTES))

    @cached_property
    def on_gpu(self) -> bool:
        """Whether the workers use a GPU."""
        if self.rig.engine != "auto":
            return self.rig.engine == "cuda"
        self.rig.fftq("run", self.rig.batch(0), ["--fs=1"])
        return any("CPU" not in device for device in self.rig.devices)

    @cached_property
    def gpus(self) -> GPUs | None:
        """The driver's figures, if the workers use a GPU and those can be had."""
        try:
            return GPUs() if self.on_gpu else None
        except Exception as error:  # the module may be missing, or the driver may refuse
            self.rig.left_out.append(f"the GPU's duty and memory (nvidia-ml-py: {error})")
            return None

    @property
    def heavy_jobs(self) -> tuple[str, str]:
        """The frames of a psd that outlasts a trial, but not by so much that no job ends in it."""
        hop = 1 if self.on_gpu else max(1, min(32, 128 // THREADS))
        return "--nperseg=16384", f"--noverlap={16384 - hop}"

    def duty(self, usage: Usage) -> float:
        """Return the share of time in which the device was busy."""
        return usage.gpu_busy if self.gpus else usage.cores / THREADS

    def is_busy(self, usage: Usage) -> bool:
        """Whether the worker was computing."""
        return usage.cores > 0.15 or usage.gpu_busy > 0.05

    def describe(self, usage: Usage) -> str:
        """Say how busy the worker was."""
        cores = f"{usage.cores:.1f} of {THREADS} cores"
        return f"the GPU {usage.gpu_busy:.0%} busy, and {cores}" if self.gpus else f"{cores} busy"

    def command(self, verb: str, *args: str | Path) -> Command:
        """Return a command of fftq for the queue."""
        return [self.rig.bin / "fftq", verb, "--server", self.rig.url, QUEUE, *args]

    def ask(self, verb: str, *args: str | Path) -> str:
        """Run a command of fftq, and return what it printed."""
        command = self.command(verb, *args)
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout

    def batches(self) -> dict[str, dict[str, Any]]:
        """Return the lines of `fftq batches`, by owner."""
        lines = map(json.loads, self.ask("batches", "--json").splitlines())
        return {line["owner"]: line for line in lines}

    def progress(self, batches: Sequence["Heavy"]) -> list[float]:
        """Return the share of each batch that is done. Raise if one has ended."""
        listed = self.batches()
        if any(b.owner not in listed or listed[b.owner]["progress"] == 1 for b in batches):
            raise RuntimeError(f"a heavy batch ended before the trial did: {listed}")
        return [listed[batch.owner]["progress"] or 0 for batch in batches]

    @contextmanager
    def worker(self, *caps: str) -> Iterator[Meter]:
        """Run a fresh worker during the block."""
        flags = [f"--engine={self.rig.engine}", "--drain-timeout=1s", *caps]
        service = Service(self.command("worker", *flags), "taking jobs")
        try:
            service.ready()
            yield Meter(service.pid, self.gpus)
        finally:
            service.stop()
            service.wait()

    @contextmanager
    def heavy(self, meter: Meter, *flags: Sequence[str]) -> Iterator[list["Heavy"]]:
        """Start a heavy batch for each list of flags, and wait until the worker is busy."""
        with ExitStack() as stack:
            started = []
            for batch_flags in flags:
                started.append(Heavy(self, batch_flags))
                stack.callback(started[-1].remove)
            for batch in started:
                batch.await_listing()
            while not self.is_busy(meter.over(0.25)):
                if any(self.progress(started)):
                    break  # a capped worker may never look busy
            yield started


class Heavy:
    """A psd of the team's recording. It is detached if its flags say so."""

    def __init__(self, team: Team, flags: Sequence[str]) -> None:
        self._team = team
        self.owner = f"bench-{os.urandom(4).hex()}"
        self.id = ""
        self._detached = "--detach" in flags
        output = [] if self._detached else ["-o", str(team.rig.files / f"{self.owner}.npy")]
        # The checksums are taken on the host, which could then be slower than a GPU.
        psd = ["--op=psd", "--fs=1", "--verify=roundtrip", f"--owner={self.owner}"]
        command = team.command("submit", team.recording, *psd, *output, *flags)
        self.process = subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        )

    def await_listing(self) -> None:
        """Wait until `fftq batches` has the batch, and a detached one is stored."""
        if self._detached and self.process.wait() != 0:
            raise RuntimeError(f"submit --detach said: {self.process.communicate()[1]}")
        while self.owner not in (listed := self._team.batches()):
            if not self._detached and self.process.poll() is not None:
                raise RuntimeError(f"the heavy batch ended: {self.process.communicate()[1]}")
            time.sleep(0.1)
        self.id = listed[self.owner]["id"]

    def cancel(self) -> None:
        """Cancel the batch with `fftq cancel`."""
        self._team.ask("cancel", self.id)
        self.id = ""

    def interrupt(self) -> None:
        """End an attached batch as Ctrl-C does."""
        self.process.send_signal(signal.SIGINT)

    def remove(self) -> None:
        """Leave nothing of the batch for the next trial."""
        self.process.terminate()
        try:
            self.process.communicate(timeout=10)
        finally:
            self.process.kill()
        if self._detached and self.id:
            self.cancel()
