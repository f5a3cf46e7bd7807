"""Python collects what the command has detached with more than its output, or with steps left."""

import numpy as np
import pytest
from compare import assert_same
from fleet import TIMEOUT

SHORT = (3, 2000)
LONG = (2, 150_000)  # each signal is several pieces


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def detach(fleet, flags):
    return fleet.command("submit", "x.npy", *flags.split(), "--detach").strip()


@pytest.mark.parametrize("shape", [SHORT, LONG])
@pytest.mark.parametrize(
    ("op", "keys", "flags"),
    [
        ("transfer", {"reference": 1}, ""),
        ("spectrogram", {"peaks": 2}, "--peaks 2"),
        (
            "resample",
            {"up": 1, "down": 2, "threshold": 1, "distance": 9},
            "--down 2 --threshold 1 --distance 9",
        ),
    ],
)
def test_what_is_kept_for_a_plot_is_left_out(fleet, client, noise, shape, op, keys, flags):
    x = noise(shape, "float64")
    np.save("x.npy", x)
    want = client.submit(op, x, **keys).result(TIMEOUT).output
    got = client.collect(detach(fleet, f"--op {op} {flags} --keep-values"), remove=True).output
    if op == "transfer":
        assert_same(got, want)
        return
    assert want.size
    for field in want.dtype.names:
        assert_same(got[field], want[field])


@pytest.mark.parametrize("flags", ["--length 1001", "--length 149999 --value phase"])
def test_the_tuning_runs_on_through_arrays(fleet, client, noise, flags):
    np.save("x.npy", noise((2, 300_000), "float64"))
    batch_id = detach(fleet, f"--op resample --fs 8k --fc 1M --tune 1001234 --down 4 {flags}")
    got = client.collect(batch_id).output
    fleet.command("collect", batch_id, "-o", "y.npy")
    np.testing.assert_allclose(got, np.load("y.npy"), atol=1e-9)
