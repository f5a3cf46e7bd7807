"""Keeps Python's garbage collector from running while a thread is in netCDF.

The collector runs in any thread, and closes the netCDF files that the caller has dropped. If
another thread is reading at that moment, even from another file, the process crashes.
"""

import contextlib
import gc
import os
import sys
import threading
import time
from collections import OrderedDict
from collections.abc import Iterator

_POLL_SECONDS = 0.001
_MAX_POLLS = 2000  # in case the collection is waiting for this thread


class Collector:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._pauses = 0
        self._was_enabled = False
        # The collector's latest phase is last. A callback that is written in Python would let
        # another thread run before it had noted the start.
        self._phases = OrderedDict.fromkeys(["start", "stop"])
        gc.callbacks.insert(0, self._phases.move_to_end)  # type: ignore[arg-type]

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """Pauses may overlap. It first waits for a collection that is under way."""
        with self._lock:
            if not self._pauses:
                self._was_enabled = gc.isenabled()
                gc.disable()
            self._pauses += 1
        try:
            self._wait_for_collection()
            yield
        finally:
            with self._lock:
                self._pauses -= 1
                if not self._pauses and self._was_enabled:
                    gc.enable()

    def resume_in_child(self) -> None:
        """A child has none of the threads that had paused it."""
        if self._pauses and self._was_enabled:
            gc.enable()
        self._lock = threading.Lock()
        self._pauses = 0
        self._phases.move_to_end("stop")

    def _wait_for_collection(self) -> None:
        for _ in range(_MAX_POLLS):
            if list(self._phases)[-1] == "stop":
                return
            time.sleep(_POLL_SECONDS)


COLLECTOR = Collector()

if sys.platform != "win32":
    os.register_at_fork(after_in_child=COLLECTOR.resume_in_child)
