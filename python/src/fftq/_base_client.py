"""What the two clients have in common: their settings, their copies, and how they are shown."""

import contextlib
import os
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import replace
from typing import Any

from . import _copies, _dashboard, _fleet, _notebook, _program
from ._access import Access
from ._errors import DeniedError, Error
from ._producer import Producer
from ._settings import Settings
from ._thread import ProducerThread
from ._wire import Map

_SHOW_SECONDS = 1.0  # the longest that a notebook waits for the workers' answers


class Resources:
    """What ends with a client. It does not refer to the client, so that one can be collected."""

    def __init__(self) -> None:
        self.pid = os.getpid()
        self.lock = threading.RLock()
        self.dashboard: _program.Child | None = None
        self.callbacks = contextlib.ExitStack()
        self.close_first: Callable[[], None] = lambda: None  # the connection, before its server

    def release(self) -> None:
        if os.getpid() == self.pid:
            self.close_first()
            with self.lock:  # a dashboard may be starting
                self.callbacks.close()


class BaseClient:
    """A client is a copy if it was unpickled, or if this is a child of the process that made it."""

    def _set_up(self, settings: Settings, *, is_copy: bool) -> None:
        self._settings = settings
        self._access = Access(settings)
        self._home_pid = None if is_copy else os.getpid()
        self._is_closed = False
        self._resources: Resources | None = None

    @property
    def _is_copy(self) -> bool:
        return os.getpid() != self._home_pid

    @property
    def _note(self) -> str:
        """Says what its fleet is, if that was started for this client and so ends with it."""
        return self._settings.note

    @_note.setter
    def _note(self, text: str) -> None:
        self._settings = replace(self._settings, note=text, is_private=True)

    def _at_close(self, callback: Callable[[], object]) -> None:
        """Has this process call `callback` once the client is closed or collected, or at exit."""
        self._own_resources().callbacks.callback(callback)

    def _own_resources(self) -> Resources:
        if self._resources is None or self._resources.pid != os.getpid():
            self._resources = Resources()
            weakref.finalize(self, self._resources.release)
        return self._resources

    def _release_resources(self) -> None:
        if self._resources:
            self._resources.release()

    def dashboard(self) -> str:
        """Starts `fftq dashboard` on this machine, unless it has done so, and returns its address.

        The page shows what this client's credentials may see. If it has any, the address has a
        secret path, which keeps out the machine's other users. The page ends with the client.
        """
        resources = self._own_resources()
        with resources.lock:
            if self._is_closed:
                raise Error("the client is closed")
            if not (resources.dashboard and resources.dashboard.is_running):
                resources.dashboard = _dashboard.start(self._access)
                self._at_close(resources.dashboard.stop)
            return resources.dashboard.greeting

    def _thread(self) -> ProducerThread:
        """Returns a producer's thread, which is never the caller's event loop."""
        return self._shared_thread()

    def _shared_thread(self) -> ProducerThread:
        if self._is_closed:
            raise Error("the client is closed")
        return _copies.thread_for(self._settings)

    def __getstate__(self) -> dict[str, Any]:
        return dict(vars(self._settings))

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._set_up(Settings(**state), is_copy=True)

    def __repr__(self) -> str:
        text = f"fftq.{type(self).__name__} of {self._describe_queues()}"
        note = f": {self._note}" if self._note else ""
        return f"<{text} at {self._access.address}{note}>"

    def _repr_html_(self) -> str:
        facts = [self._access.address, self._describe_queues()]
        if self._note:
            facts.append(self._note)
        own = self._resources
        dashboard = own.dashboard if own and own.pid == os.getpid() else None
        address = dashboard.greeting if dashboard and dashboard.is_running else None
        return _notebook.render(f"fftq.{type(self).__name__}", facts, self._workers(), address)

    def _describe_queues(self) -> str:
        queues = self._access.queues
        noun = "queue" if len(queues) == 1 else "queues"
        return f"{noun} {', '.join(queues)}"

    def _workers(self) -> list[Map] | str:
        """Returns the workers' reports, or else a sentence that says why there are none."""

        async def ask(producer: Producer) -> list[Map]:
            return await _fleet.find_workers(producer.first_queue.connection, self._access.queues)

        if self._is_closed:
            return "The client is closed."
        try:
            thread = self._thread()
            return thread.start(thread.producer.do(ask)).result(_SHOW_SECONDS)
        except DeniedError:
            return "This user may not list the workers."
        except (CancelledError, TimeoutError):
            return "The workers have not answered in time."
        except (Error, ValueError) as error:
            return f"The workers cannot be asked: {error}."
