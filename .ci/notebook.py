"""Runs the example notebook in a real Jupyter kernel, with bin/fftq, and checks what it shows."""

import json
import os
import re
import tempfile
import urllib.request
from pathlib import Path
from typing import Any

import nbformat
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell

CHECKOUT = Path(__file__).resolve().parent.parent
CELL_SECONDS = 120
MAY_RAISE = {"tags": ["raises-exception"]}


def shown(notebook: Any, kind: str) -> str:
    """Returns all that the cells have displayed in one media type."""
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    return "\n".join(output.get("data", {}).get(kind, "") for output in outputs)


def check(notebook: Any) -> None:
    """Is called while the kernel still runs."""
    text = shown(notebook, "text/plain")
    assert re.search(r"\[ *440\., +1000\., +3150\., +8000\.\]", text), text
    assert shown(notebook, "image/png").strip(), "there is no plot"
    assert re.search("CPU|GPU", shown(notebook, "text/html")), "the client shows no worker"
    address = re.search(r"http://127\.0\.0\.1:\d+/(\w+/)?", text)
    assert address, text
    without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with without_proxy.open(f"{address[0]}api/status", timeout=CELL_SECONDS) as answer:
        assert json.load(answer)


def check_interrupt(runner: Any) -> None:
    """Has Jupyter interrupt a cell, after which the client must still work."""
    cells = runner.nb.cells
    cells.append(new_code_cell("import time; time.sleep(600)", metadata=MAY_RAISE))
    runner.timeout = 1
    runner.interrupt_on_timeout = True
    runner.execute_cell(cells[-1], len(cells) - 1)
    assert cells[-1].outputs[-1].ename == "KeyboardInterrupt", cells[-1].outputs

    cells.append(new_code_cell("assert client.rfft([1.0, 1.0])[0] == 2"))
    runner.timeout = CELL_SECONDS
    runner.interrupt_on_timeout = False
    runner.execute_cell(cells[-1], len(cells) - 1)


def main() -> None:
    os.environ["PATH"] = f"{CHECKOUT / 'bin'}{os.pathsep}{os.environ['PATH']}"
    os.environ["PYTHONPATH"] = str(CHECKOUT / "python" / "src")
    notebook = nbformat.read(CHECKOUT / "examples" / "spectrum.ipynb", as_version=4)
    with tempfile.TemporaryDirectory() as scratch:
        # A user's own kernel named python3, or IPython profile, stays out.
        os.environ["JUPYTER_DATA_DIR"] = os.environ["IPYTHONDIR"] = scratch
        runner = NotebookClient(notebook, timeout=CELL_SECONDS)
        with runner.setup_kernel(cwd=scratch):
            for index, cell in enumerate(notebook.cells):
                runner.execute_cell(cell, index)
            check_interrupt(runner)
            check(notebook)
    print("the notebook ran")


if __name__ == "__main__":
    main()
