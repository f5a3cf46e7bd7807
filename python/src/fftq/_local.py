"""A private server and this machine's workers, which last as long as their client."""

import json
import os
import shutil
import sys
import weakref
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Literal, Unpack

from . import _program
from ._client import Client
from ._retry import log
from ._settings import Options
from ._shares import Shares

Size = int | str  # bytes, or a text like "4GiB"
Time = float | str  # seconds, or a text like "50ms"

# The variables that say how this machine's workers compute. The others are meant for a fleet.
_WORKER_VARIABLES = (
    "FFTQ_ENGINE",
    "FFTQ_DEVICE",
    "FFTQ_DUTY",
    "FFTQ_THREADS",
    "FFTQ_MEMORY",
    "FFTQ_GPU_MEMORY",
    "FFTQ_LAUNCH_BUDGET",
    "FFTQ_WATCHDOG",
    "FFTQ_SIMD",
)
# An empty value keeps the client from reading the variable of that name.
_PLAIN_CONNECTION: Options = {
    "creds": None,
    "user": None,
    "password": None,
    "token": None,
    "tls_ca": "",
    "tls_cert": "",
    "tls_key": "",
    "tls_first": False,
    "inbox_prefix": "",
    "domain": "",
}


def local(
    *,
    engine: Literal["auto", "cuda", "cpu"] | None = None,
    device: int | str | Sequence[int | str] | None = None,
    duty: float | None = None,
    threads: int | None = None,
    memory: Size | None = None,
    gpu_memory: Size | None = None,
    launch_budget: Time | None = None,
    watchdog: Time | None = None,
    stream_bytes: Size | None = None,
    **options: Unpack[Options],
) -> Client:
    """Starts a private server and this machine's workers, and returns their client.

    They end when the client is closed or collected, or when Python ends in any way. A line on
    standard error names the device, unless `progress` is False.

    The named keywords are the flags of `fftq worker`. Sizes are bytes or texts like "4GiB", and
    times are seconds or texts like "50ms". The other keywords are those of `Client`. Its `queue`,
    `shares` and `max_job_bytes` go to the workers too. Its credentials and TLS settings are
    refused, and their environment variables are ignored, as $NATS_URL is.
    """
    _check_options(options)
    options["queue"] = options.get("queue") or os.environ.get("FFTQ_QUEUE") or "default"
    settings = {
        "engine": engine,
        "device": device,
        "duty": duty,
        "threads": threads,
        "memory": _size(memory),
        "gpu-memory": _size(gpu_memory),
        "launch-budget": _time(launch_budget),
        "watchdog": _time(watchdog),
        "stream-bytes": _size(stream_bytes),
        "max-job-bytes": _size(options.get("max_job_bytes")),
        "queue": options["queue"],
        "share": _shares(options),
    }
    child = _program.Child("local", _flags(settings), _environment())
    greeting = json.loads(child.greeting)
    stop = partial(_stop, child, greeting["store"])
    try:
        connection = options | _PLAIN_CONNECTION
        connection["token"] = greeting["token"]
        client = Client(greeting["url"], **connection)
    except BaseException:
        stop()
        raise
    client._at_close(stop)
    client._note = _describe(greeting)
    child.on_failure = partial(_close_abandoned, weakref.ref(client))
    if options.get("progress") is not False and sys.stderr:
        print(f"fftq: {client._note}", file=sys.stderr)
    return client


def _check_options(options: Options) -> None:
    for name, value in options.items():
        if name not in Options.__annotations__:
            raise TypeError(f"unexpected keyword {name!r}")
        if name in _PLAIN_CONNECTION and value:
            raise TypeError(f"local() makes its own server and token, so it takes no {name}")


def _size(size: Size | None) -> str | None:
    """Returns a size as the program reads it. A float such as 4e9 is taken too."""
    return size if size is None or isinstance(size, str) else f"{size:.0f}"


def _time(time: Time | None) -> str | None:
    return time if time is None or isinstance(time, str) else f"{time:.9f}s"


def _shares(options: Options) -> list[str]:
    folders = options.get("shares") or {}
    Shares(folders)  # it checks them, and says what is wrong in Python's terms
    shares = [f"{name}={os.path.abspath(folder)}" for name, folder in folders.items()]
    return [share.replace(";", r"\;") for share in shares]  # the flag splits at a semicolon


def _flags(settings: Mapping[str, Any]) -> list[str]:
    flags = []
    for name, setting in settings.items():
        if setting is None:
            continue
        is_list = isinstance(setting, Sequence) and not isinstance(setting, str)
        flags += [f"--{name}={value}" for value in (setting if is_list else [setting])]
    return flags


def _environment() -> dict[str, str]:
    environment = _program.environment_without_settings()
    environment |= {name: os.environ[name] for name in _WORKER_VARIABLES if name in os.environ}
    environment["PYTHONPATH"] = _program.package_folders()
    return environment


def _describe(greeting: Mapping[str, Any]) -> str:
    device = greeting["device"]  # such as "16-core CPU (AVX2)"
    if greeting["cause"]:
        return f"using the {device}, because {greeting['cause']}"
    if greeting["gpus"] == 0:
        return f"using the {device}, as asked"
    if greeting["gpus"] == 1:
        return f"using the GPU {device}"
    return f"using {greeting['gpus']} GPUs (the first to be ready is {device})"


def _stop(child: _program.Child, store: str) -> None:
    child.stop()
    shutil.rmtree(store, ignore_errors=True)  # it is still there only if the program was killed


def _close_abandoned(reference: weakref.ref[Client], status: int) -> None:
    """Fails the client's calls, which would otherwise wait for ever for the server to return."""
    if client := reference():
        log.error("the local server has ended with status %d, so its client is closed", status)
        client.close()
