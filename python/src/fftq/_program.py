"""Finds the program `fftq`, and runs it as a child that ends with this process."""

import contextlib
import csv
import os
import shutil
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO, cast

from ._errors import Error
from ._retry import log

_NAME = "fftq.exe" if sys.platform == "win32" else "fftq"
_REMEDY = "install fftq's wheel for this platform, which holds it, or put a current fftq on PATH"
_USAGE_STATUS = 2
_STOP_SECONDS = 10
_KEPT_LINES = 10


def find() -> Path:
    """Returns the program that was installed with this package, or else the one on PATH."""
    program = _from_wheel() or shutil.which("fftq")
    if program is None:
        raise Error(f"the program fftq is neither in this package nor on PATH; {_REMEDY}")
    return Path(program).absolute()


def _from_wheel() -> Path | None:
    site = Path(__file__).parent.parent
    for record in site.glob("fftq-*.dist-info/RECORD"):
        for row in csv.reader(record.read_text(encoding="utf-8").splitlines()):
            if not row or Path(row[0]).name != _NAME:
                continue
            # `pip install --target` moves the programs to bin after it has written the record.
            for program in (site / "bin" / _NAME, site / row[0]):
                if program.is_file():
                    return program.resolve()
    return None


def environment_without_settings() -> dict[str, str]:
    """Returns this process's environment, less the variables that the program reads."""
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("FFTQ_") and name != "NATS_URL"
    }


def package_folders() -> str:
    """Returns a PYTHONPATH with which the program finds NVIDIA's wheels where Python would."""
    return os.pathsep.join(str(folder) for folder in sys.path if os.path.isabs(folder))


class Child:
    """A running command of fftq. It stops when its input closes, or when this process dies."""

    def __init__(self, command: str, flags: Sequence[str], environment: Mapping[str, str]) -> None:
        """Returns once the command has printed its first line, which becomes `greeting`."""
        self._program = find()
        self._command = command
        self._owner = os.getpid()
        self._last_lines: deque[str] = deque(maxlen=_KEPT_LINES)
        self._has_greeted = False
        self._is_stopping = False
        # Another thread calls it with the exit status, if the command ends without being asked.
        self.on_failure: Callable[[int], None] = lambda status: None
        self._process = _start([self._program, command, "--exit-with-parent", *flags], environment)
        self._log_reader = threading.Thread(target=self._read_log, name="fftq-log", daemon=True)
        self._log_reader.start()
        try:
            with cast(IO[bytes], self._process.stdout) as output:
                self.greeting = output.readline().decode().strip()
        except BaseException:
            self.stop()
            raise
        if not self.greeting:
            self.stop()
            raise self._failure()
        self._has_greeted = True

    @property
    def is_running(self) -> bool:
        """Whether the command runs, and belongs to this process."""
        return os.getpid() == self._owner and self._process.poll() is None

    def stop(self) -> None:
        """Returns when the command has ended. In a forked process it does nothing."""
        if os.getpid() != self._owner:
            return
        self._is_stopping = True
        stdin = cast(IO[bytes], self._process.stdin)
        # Closing alone would go unnoticed while a forked process has the pipe open too.
        with contextlib.suppress(OSError, ValueError), stdin:
            stdin.write(b"\n")
        try:
            self._process.wait(_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def _read_log(self) -> None:
        with cast(IO[bytes], self._process.stderr) as lines:
            for line in lines:
                text = line.decode(errors="replace").rstrip()
                self._last_lines.append(text)
                # Until the greeting, the caller reports what matters.
                report = log.warning if self._has_greeted else log.debug
                report("fftq %s: %s", self._command, text)
        status = self._process.wait()
        if not self._is_stopping:
            self.on_failure(status)

    def _failure(self) -> Exception:
        self._log_reader.join(_STOP_SECONDS)
        status = self._process.returncode
        lines = [line for line in self._last_lines if not line.startswith("See `fftq")]
        said = "\n".join(line.removeprefix("fftq: ") for line in lines)
        if status == _USAGE_STATUS and said.startswith(("unexpected argument", "unknown flag")):
            return Error(f"{self._program} is too old for this package ({said}); {_REMEDY}")
        if status == _USAGE_STATUS and said.startswith(("--", self._command)):
            return ValueError(said.removeprefix(f"{self._command}: "))
        return Error(said or f"{self._program} ended with status {status} before it was ready")


def _start(words: Sequence[str | Path], environment: Mapping[str, str]) -> subprocess.Popen[bytes]:
    """Starts a process in a group of its own, which Ctrl-C and a notebook's interrupt miss."""
    try:
        return subprocess.Popen(
            words,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,  # a buffer's lock could be held at a fork, and stay so in the new process
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
    except OSError as error:
        raise Error(f"{words[0]} cannot be started: {error.strerror}") from None
