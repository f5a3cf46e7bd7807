"""The blocking connections that a client's threads share."""

import threading
import time

from ._blocking_connection import BlockingConnection
from ._link import Route
from ._wire import Map, decode_result

_MAX_CONNECTIONS = 8
# An idle connection answers no pings, so the server closes it in the end.
_KEPT_SECONDS = 20


class BlockingPool:
    def __init__(self, inbox_prefix: str) -> None:
        self._inbox_prefix = inbox_prefix
        self._lock = threading.Lock()
        self._idle: dict[BlockingConnection, float] = {}  # since when; the latest is last
        self._busy: set[BlockingConnection] = set()
        self._vacancies = threading.Semaphore(_MAX_CONNECTIONS)
        self._is_closed = False

    def request(self, route: Route, subject: bytes, head: bytes, tail: memoryview) -> Map | None:
        """Returns a call's result, or None if all connections are in use."""
        connection = self._take_idle(route)
        is_new = connection is None
        connection = connection or self._dial(route)
        if connection is None:
            return None
        try:
            self._mark_busy(connection)
            if is_new:
                connection.log_in()
            result = decode_result(connection.request(subject, head, tail))
        except BaseException:  # after Ctrl-C too, since half a message may have been sent
            with self._lock:
                self._discard(connection)
            raise
        self._keep(connection)
        return result

    def close(self) -> None:
        """Fails the requests under way, and all later ones."""
        with self._lock:
            self._is_closed = True
            for connection in self._busy:
                connection.interrupt()
            for connection in self._idle:
                self._discard(connection)
            self._idle.clear()

    def _take_idle(self, route: Route) -> BlockingConnection | None:
        with self._lock:
            while self._idle:
                connection, since = self._idle.popitem()
                if connection.route is route and time.monotonic() - since < _KEPT_SECONDS:
                    return connection
                self._discard(connection)
        return None

    def _dial(self, route: Route) -> BlockingConnection | None:
        if not self._vacancies.acquire(blocking=False):
            return None
        try:
            return BlockingConnection(route, self._inbox_prefix)
        except BaseException:
            self._vacancies.release()
            raise

    def _mark_busy(self, connection: BlockingConnection) -> None:
        with self._lock:
            if self._is_closed:
                raise ConnectionAbortedError("the client is closed")
            self._busy.add(connection)

    def _keep(self, connection: BlockingConnection) -> None:
        with self._lock:
            if self._is_closed:
                self._discard(connection)
            else:
                self._busy.remove(connection)
                self._idle[connection] = time.monotonic()

    def _discard(self, connection: BlockingConnection) -> None:
        """The caller holds the lock."""
        self._busy.discard(connection)
        connection.close()
        self._vacancies.release()
