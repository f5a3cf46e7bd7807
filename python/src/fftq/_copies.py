"""The connections of clients that were unpickled, or inherited in a fork.

Dask and joblib unpickle a client for every task. So in each process all the copies of one client
share a connection. It is opened at their first call, and closed when they have long been idle.
"""

import multiprocessing.util
import os
import sys
import threading
import time
from dataclasses import dataclass

from ._producer import Producer
from ._settings import Settings
from ._thread import ProducerThread

_IDLE_SECONDS = 30.0


@dataclass
class _Shared:
    thread: ProducerThread
    last_used: float = 0.0


class _Registry:
    """Each process has its own."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._shared: dict[str, _Shared] = {}  # by the client's identity
        self._closes_at_exit = False

    def thread_for(self, settings: Settings) -> ProducerThread:
        with self._lock:
            earlier = self._shared.get(settings.identity)
            is_usable = earlier is not None and not earlier.thread.producer.end_reason
            shared = earlier if earlier and is_usable else self._open(settings)
            shared.last_used = time.monotonic()
        if earlier and not is_usable:
            earlier.thread.close()
        return shared.thread

    def _open(self, settings: Settings) -> _Shared:
        if not self._closes_at_exit:
            self._closes_at_exit = True
            # Unlike atexit's functions, this also runs in the children of multiprocessing.
            multiprocessing.util.Finalize(None, self._close_all, exitpriority=0)
        shared = _Shared(ProducerThread(Producer(settings.for_copy())))
        self._shared[settings.identity] = shared
        shared.thread.close_when(lambda: self._retire(settings.identity, shared), _IDLE_SECONDS / 4)
        return shared

    def _retire(self, identity: str, shared: _Shared) -> bool:
        """Forgets a connection if it is idle, and reports that. It runs in its own thread."""
        with self._lock:
            if shared.thread.has_calls:
                shared.last_used = time.monotonic()
            if time.monotonic() - shared.last_used < _IDLE_SECONDS:
                return False
            if self._shared.get(identity) is shared:
                del self._shared[identity]
            return True

    def _close_all(self) -> None:
        with self._lock:
            closing = list(self._shared.values())
            self._shared.clear()
        for shared in closing:
            shared.thread.close()


_registry = _Registry()


def thread_for(settings: Settings) -> ProducerThread:
    """Returns the thread for one call of a copy. It connects at its first call."""
    return _registry.thread_for(settings)


def _start_afresh() -> None:
    global _registry
    _registry = _Registry()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_start_afresh)
