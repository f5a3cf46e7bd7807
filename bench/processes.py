"""Start, time and stop other programs."""

import json
import re
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

Command = list[str | Path]


class Service:
    """A process that is ready once its log has matched a pattern."""

    def __init__(self, command: Command, ready: str) -> None:
        self._process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        self.pid = self._process.pid
        self._match: re.Match[str] | None = None
        self._ready_or_ended = threading.Event()
        threading.Thread(target=self._relay, args=(ready,), daemon=True).start()

    def _relay(self, ready: str) -> None:
        assert self._process.stderr is not None
        for line in self._process.stderr:
            if self._match is None and (match := re.search(ready, line)):
                self._match = match
                self._ready_or_ended.set()
            elif not re.search(r"\binfo\b", line[:60], re.IGNORECASE):
                sys.stderr.write(line)
        self._ready_or_ended.set()

    def ready(self) -> str:
        """Wait for the pattern, and return the text that matched."""
        self._ready_or_ended.wait(60)
        if self._match is None:
            raise RuntimeError(f"{self._process.args!r} did not get ready")
        return self._match[0]

    def stop(self) -> None:
        """Ask the process to end, without waiting."""
        self._process.terminate()

    def wait(self) -> None:
        """Wait for the process to end after `stop`, and kill it if it takes too long."""
        try:
            self._process.wait(10)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()


@contextmanager
def services(command: Command, ready: str, count: int = 1) -> Iterator[str]:
    """Run `count` copies of a process during the block. Yield the text that matched `ready`."""
    started: list[Service] = []
    try:
        started.extend(Service(command, ready) for _ in range(count))
        matches = [service.ready() for service in started]
        yield matches[0]
    finally:
        for service in started:
            service.stop()
        for service in started:
            service.wait()


def stored_only(command: Command) -> Command:
    """Return a command that sends all samples through the server. Any build takes this form."""
    return ["env", "FFTQ_TRANSPORT=stored", *command]


def timed(command: Command) -> tuple[float, dict[str, Any]]:
    """Run a command that prints JSON, and return its wall time and that JSON."""
    start = time.perf_counter()
    done = subprocess.run(command, check=True, stdout=subprocess.PIPE)
    return time.perf_counter() - start, json.loads(done.stdout)
