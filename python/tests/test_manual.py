import re
import subprocess
import sys
from pathlib import Path

import pytest
from fleet import BINARY, ROOT, TIMEOUT

PAGES = ["large-arrays.md", *sorted(page.name for page in (ROOT / "docs").glob("python*.md"))]


@pytest.mark.parametrize("page", PAGES)
def test_the_manuals_code_runs(fleet, tmp_path, monkeypatch, page):
    code = "\n".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S))
    assert code
    if "h5py" in code:
        pytest.importorskip("h5py")
    if "dask" in code:
        pytest.importorskip("dask.array")
    monkeypatch.setenv("NATS_URL", fleet.url)
    monkeypatch.setenv("PATH", str(Path(BINARY).parent), prepend=":")
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, timeout=4 * TIMEOUT, check=True)
