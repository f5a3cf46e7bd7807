"""Keeps a forked child from disturbing its parent's connections, and from waiting for its locks.

A child has copies of all its parent's objects, but only the thread that forked.
"""

import concurrent.futures.thread  # noqa: F401 (see the end of this file)
import contextlib
import ctypes
import encodings.idna  # noqa: F401 (a thread would import it at its first dial, perhaps in a fork)
import os
import sys
import threading
import weakref
from collections.abc import Iterator
from functools import cache, cached_property
from typing import Protocol

_MAX_DELAY_SECONDS = 2  # of a fork, in case the thread that it waits for needs one of its locks


class Connected(Protocol):
    def descriptors(self) -> list[int]:
        """Returns its open sockets. It must take no lock."""


class _Gate:
    """Any number of threads may be inside. A fork closes it, and waits for them to leave."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._inside: list[int] = []  # the threads, once for each time that they have entered
        self._forking: set[int] = set()  # the threads that have closed it

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        thread = threading.get_ident()
        with self._changed:
            self._changed.wait_for(lambda: not self._forking or thread in self._inside)
            self._inside.append(thread)
        try:
            yield
        finally:
            with self._changed:
                self._inside.remove(thread)
                self._changed.notify_all()

    def close(self) -> None:
        """A second call for the same fork does nothing."""
        thread = threading.get_ident()
        with self._changed:
            if thread not in self._forking:
                self._forking.add(thread)
                self._changed.wait_for(lambda: set(self._inside) <= {thread}, _MAX_DELAY_SECONDS)

    def open(self) -> None:
        with self._changed:
            self._forking.discard(threading.get_ident())
            self._changed.notify_all()


_parents_own: weakref.WeakSet[object] = weakref.WeakSet()
_connected: weakref.WeakSet[Connected] = weakref.WeakSet()
_gate = _Gate()


def leave_to_parent(thing: object) -> None:
    """Keeps a forked child from ever freeing it, or anything that it refers to.

    Freeing a task runs its clean-up, and freeing a transport changes the epoll set that the two
    processes share.
    """
    _parents_own.add(thing)


def disconnect_in_child(connected: Connected) -> None:
    """Has a child close its sockets, which would otherwise stay open after their owner died."""
    _connected.add(connected)


def delayed() -> contextlib.AbstractContextManager[None]:
    """Makes a fork wait for the block, which takes locks that the child may need."""
    if "h5py" in sys.modules:
        _run_before_h5pys_hook()
    return _gate.entered()


@cache
def _run_before_h5pys_hook() -> None:
    """Registers the hook again, since h5py may have been imported after this file.

    h5py's hook takes its lock for the whole fork. The threads that the fork waits for need that
    lock to read a dataset, and also whenever the garbage collector frees an object of h5py.
    """
    if sys.platform != "win32":
        os.register_at_fork(before=_before_fork)


def _before_fork() -> None:
    _gate.close()


def _in_parent() -> None:
    _gate.open()


def _in_child() -> None:
    global _gate
    _gate = _Gate()
    for thing in _parents_own:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(thing))  # a variable would be cleared at exit
    _parents_own.clear()
    _drop_sockets()
    if sys.version_info < (3, 12):
        _renew_property_locks()


def _drop_sockets() -> None:
    """Keeps their numbers in use, since the parent's objects still have them."""
    descriptors = [number for connected in _connected for number in connected.descriptors()]
    _connected.clear()
    with open(os.devnull, "rb", buffering=0) as nothing:
        for number in descriptors:
            if number >= 0:
                os.dup2(nothing.fileno(), number, inheritable=False)


def _renew_property_locks() -> None:
    """Up to Python 3.11, a cached property has one lock for all the instances of its class."""
    modules = [module for name, module in list(sys.modules.items()) if name.startswith("fftq.")]
    classes = {kind for module in modules for kind in vars(module).values() if type(kind) is type}
    for kind in classes:
        for attribute in vars(kind).values():
            if isinstance(attribute, cached_property):
                vars(attribute)["lock"] = threading.RLock()


# The hook that is registered last runs first. So this one waits for Dask's threads before that of
# concurrent.futures takes a lock that they need.
if sys.platform != "win32":
    os.register_at_fork(before=_before_fork, after_in_parent=_in_parent, after_in_child=_in_child)
