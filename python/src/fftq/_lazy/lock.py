"""Keeps fftq's threads from calling netCDF at the same time, which would crash the process."""

import contextlib
import os
import sys
import threading
from collections.abc import Iterator

from .. import _fork
from .garbage import COLLECTOR


@contextlib.contextmanager
def undisturbed() -> Iterator[None]:
    """Keeps a fork and the garbage collector from coming in the middle of a library's call."""
    with _fork.delayed(), COLLECTOR.paused():
        yield


class LibraryLock:
    """One thread holds it alone, or any number share it.

    netCDF4 has no lock of its own, so it needs this one alone. h5py, xarray and Dask may reach the
    same C libraries, but they have their own locks. They share this one, so that a Dask task can
    call fftq while fftq waits for that task.
    """

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._changed = threading.Condition()
        self._sharers = 0

    @contextlib.contextmanager
    def alone(self) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: not self._sharers)
            with undisturbed():
                yield

    @contextlib.contextmanager
    def shared(self) -> Iterator[None]:
        with self._changed:
            self._sharers += 1
        try:
            yield
        finally:
            with self._changed:
                self._sharers -= 1
                self._changed.notify_all()


LIBRARY_LOCK = LibraryLock()

if sys.platform != "win32":  # a child has none of the threads that held the lock
    os.register_at_fork(after_in_child=LIBRARY_LOCK.reset)
