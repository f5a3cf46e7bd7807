import faulthandler
import logging
import os
import sys
import threading

import fftq
import numpy as np
import pytest
from fleet import ROOT, STOCK_SERVER, TIMEOUT, Fleet


def pytest_unconfigure():
    """pyproject.toml limits each test. A thread that one has left stuck would hold up the exit."""
    faulthandler.dump_traceback_later(2 * TIMEOUT, exit=True, file=sys.__stderr__)


@pytest.fixture(scope="session", autouse=True)
def clean_environment():
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("FFTQ_", "NATS_"))]:
            patch.delenv(name)
        # Child processes import the same client and helpers as the tests.
        for folder in ("tests", "src"):
            patch.setenv("PYTHONPATH", str(ROOT / "python" / folder), prepend=os.pathsep)
        yield


@pytest.fixture
def new_fleet(tmp_path):
    fleets = []

    def start(config=None, *, is_stock=False, store="store"):
        if is_stock and not STOCK_SERVER:
            pytest.skip("FFTQ_TEST_NATS_SERVER names no nats-server")
        folder = tmp_path / f"server{len(fleets)}" if fleets else tmp_path
        folder.mkdir(exist_ok=True)
        fleets.append(Fleet(folder, config, is_stock=is_stock, store=store))
        return fleets[-1]

    yield start
    for fleet in fleets:
        fleet.stop()


@pytest.fixture
def idle_server(new_fleet):
    """A server with no worker."""
    return new_fleet()


@pytest.fixture(scope="session")
def fleet(tmp_path_factory):
    fleet = Fleet(tmp_path_factory.mktemp("fleet"))
    try:
        fleet.start_worker("--queue", "default")
        fleet.start_worker("--queue", "small", "--stream-bytes", "256KiB")
        yield fleet
    finally:
        fleet.stop()


@pytest.fixture(scope="session")
def client(fleet):
    with fftq.Client(fleet.url) as client:
        yield client


@pytest.fixture(scope="session")
def stored_client(fleet):
    with fftq.Client(fleet.url, transport="stored") as client:
        yield client


@pytest.fixture(scope="session", params=["auto", "stored"])
def small_client(fleet, request):
    """Its queue is so small that modest arrays need several jobs, pieces and blobs."""
    with fftq.Client(fleet.url, queue="small", transport=request.param) as client:
        yield client


@pytest.fixture
def told(caplog):
    """A function that returns the log's last line, which says how a call's samples went."""
    caplog.set_level(logging.INFO, "fftq")
    return lambda: [record for record in caplog.records if record.name == "fftq"][-1].getMessage()


@pytest.fixture
def wait_for_log(monkeypatch):
    """A function that waits until the log has a text. The client warns at its first retry."""
    monkeypatch.setattr("fftq._retry.REQUEST_SECONDS", 0)
    logged = threading.Condition()
    lines = []

    class Notifier(logging.Handler):
        def emit(self, record):
            with logged:
                lines.append(record.getMessage())
                logged.notify_all()

    def wait(text):
        with logged:
            assert logged.wait_for(lambda: text in "\n".join(lines), TIMEOUT), lines

    notifier = Notifier()
    logging.getLogger("fftq").addHandler(notifier)
    yield wait
    logging.getLogger("fftq").removeHandler(notifier)


@pytest.fixture
def noise():
    rng = np.random.default_rng(1)

    def draw(shape, dtype="float64"):
        kind = np.dtype(dtype).kind
        if kind == "b":
            values = rng.integers(0, 2, shape)
        elif kind in "iu":
            values = rng.integers(0, 100, shape)
        elif kind == "c":
            values = rng.normal(size=shape) + 1j * rng.normal(size=shape)
        else:
            values = rng.normal(size=shape)
        return values.astype(dtype)

    return draw
