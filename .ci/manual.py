"""Run the sh and python blocks of some pages, as a reader would: manual.py PAGE...

The pages run in a copy of the working tree, each as one shell script on a loopback port of its own.
They share a new virtual environment, which is active.
"""

import contextlib
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import venv
from collections.abc import Iterator
from pathlib import Path

import numpy as np

CHECKOUT = Path(__file__).resolve().parent.parent
PAGE_SECONDS = 300

BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
SERVICE = re.compile(r"(?:\S*/)?fftq (server|worker|dashboard)\b")
READY = {"server": "listening", "worker": "taking jobs", "dashboard": "http://"}
# A command that matches this would reach outside the scratch folder or the page's own port.
OUTSIDE = re.compile(r"4222|:4230|0\.0\.0\.0|~/|\$\{?HOME|\bsudo\b")

# A reader starts a service in another terminal, and waits until it says that it is
# ready. The script starts it in the background, waits likewise, and stops it at the end.
PRELUDE = """
set -eo pipefail
started=()
trap 'for pid in "${started[@]}"; do kill "$pid" && wait "$pid" || true; done' EXIT
until_ready() {
    started=("$1" "${started[@]}")
    until grep -qs "$2" "$3"; do
        kill -0 "$1" || { cat "$3"; return 1; }
        sleep 0.1
    done
}
"""


def copy_tree(clone: Path) -> None:
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=CHECKOUT, text=True).split("\0"):
        if (CHECKOUT / name).is_file():
            (clone / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, clone / name)


def make_inputs(clone: Path) -> None:
    """Make the input files that the pages assume the reader has."""
    rng = np.random.default_rng(1)
    np.save(clone / "recording.npy", rng.normal(size=(23, 256)))
    rng.integers(256, size=1 << 17, dtype=np.uint8).tofile(clone / "modes1.cu8")
    table = np.column_stack([np.arange(1000) / 1000, rng.normal(size=1000)])
    np.savetxt(clone / "scope.csv", table, delimiter=",", header="time,CH1", comments="")
    subprocess.run(["make", "-s", "dist-linux-amd64", f"DIST={clone}"], cwd=CHECKOUT, check=True)


def activate_new_environment(folder: Path) -> None:
    venv.create(folder, with_pip=True, symlinks=True)
    os.environ["VIRTUAL_ENV"] = str(folder)
    os.environ["PATH"] = f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}"


def commands(page: Path, address: str, home: Path) -> Iterator[str]:
    blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
    if not blocks:
        sys.exit(f"{page} has no commands")
    for language, text in blocks:
        text = text.replace("--direct :4230", "--direct 127.0.0.1:0")
        if found := OUTSIDE.search(re.sub(r"[\w.]+:4222|\$HOME", "", text)):
            sys.exit(f"{page}: cannot confine a command that has {found[0]!r}")
        text = re.sub(r"[\w.]+:4222", address, text).replace("$HOME", str(home))
        if language == "python":
            yield f"echo '$ python'; python -c {shlex.quote(text)}"
            continue
        for line in filter(None, text.replace("\\\n", "").splitlines()):
            command = re.sub(r"(^|\s+)# .*", "", line)
            yield f"echo {shlex.quote('$ ' + line)}"
            if service := SERVICE.match(command):
                yield f"log=$(mktemp -p {shlex.quote(str(home))})"
                port = " --http 127.0.0.1:0" if service[1] == "dashboard" else ""
                yield f'{command}{port} >"$log" 2>&1 &'
                yield f'until_ready $! "{READY[service[1]]}" "$log"'
            elif command == "make test":
                # CI has just run it, and a second time would take minutes.
                yield "make --dry-run test"
            elif command == "make wheel":
                # In another folder, all that uses cgo would be compiled again.
                yield f'make -s -C {shlex.quote(str(CHECKOUT))} wheel DIST="$PWD/dist"'
            else:
                # Use eval: a subshell would lose `cd` and `export`, and without eval,
                # `set -e` would not stop at a failure of `a` in `a && b`.
                yield f"eval {shlex.quote(command)}"


def run(page: Path, clone: Path, home: Path) -> None:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    env = {k: v for k, v in os.environ.items() if not k.startswith(("FFTQ_", "PYTHONPATH"))}
    env |= {
        "FFTQ_LISTEN": address,
        "NATS_URL": f"nats://{address}",
        "FFTQ_STORE": str(home / "store"),
        "PREFIX": str(home / "prefix"),
        "DESTDIR": "",
    }
    script = PRELUDE + "\n".join(commands(page, address, home))
    shell = subprocess.Popen(
        ["bash", "-c", script], cwd=clone, env=env, stdin=subprocess.DEVNULL, process_group=0
    )
    try:
        if status := shell.wait(PAGE_SECONDS):
            sys.exit(f"{page}: the last command above exited with status {status}")
    except subprocess.TimeoutExpired:
        sys.exit(f"{page}: the last command above was still running after {PAGE_SECONDS} s")
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        clone = Path(scratch, "fftq")
        copy_tree(clone)
        make_inputs(clone)
        activate_new_environment(Path(scratch, "venv"))
        for page in sys.argv[1:]:
            print(f"-- {page}", flush=True)
            run(Path(page), clone, Path(tempfile.mkdtemp(dir=scratch)))


if __name__ == "__main__":
    main()
