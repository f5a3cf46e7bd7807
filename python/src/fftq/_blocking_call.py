"""Makes a call in the caller's own thread. Waking the event loop would take longer than the call.

This is only a short cut. It follows a call that has worked on the event loop, tries once, and
leaves every difficulty to the event loop.
"""

import time
from collections.abc import Hashable
from typing import Any, NamedTuple, TypeVar

from ._assembly import Assembly, raise_if_failed
from ._blocking_pool import BlockingPool
from ._call import Caller, fits_call, is_busy
from ._connection import CALL_PREFIX
from ._errors import Error
from ._link import Route
from ._queue import Queue
from ._request import Request
from ._result import Result
from ._retry import log
from ._sender import SMALL_BYTES, Sender
from ._split import Plan
from ._wire import Map

T = TypeVar("T")

_REMEMBERED_CALLS = 64
_PAUSE_SECONDS = 10  # after a failure, so that not every call waits for the same one


class _Prepared(NamedTuple):
    """A call without the samples of its main input, which are the end of its message."""

    plan: Plan
    head: bytes
    transfer_bytes: int


class BlockingCaller:
    """Threads may share it."""

    def __init__(self, queue: Queue, caller: Caller, tag: str, max_job_bytes: int) -> None:
        access = queue.connection.access
        self._queue = queue
        self._caller = caller
        self._tag = tag
        self._max_job_bytes = max_job_bytes
        self._subject = (CALL_PREFIX + access.queue).encode()
        self._pool = BlockingPool(access.inbox_prefix)
        self._prepared: dict[Hashable, _Prepared] = {}
        self._paused_until = 0.0

    def call(self, request: Request[T]) -> Result[T] | None:
        """Returns None if the request is left to the event loop."""
        route = self._queue.connection.route
        if not route or not self._caller.quick_bytes or time.monotonic() < self._paused_until:
            return None
        prepared = self._prepare(request)
        if not prepared or prepared.transfer_bytes > self._caller.quick_bytes:
            return None
        job = prepared.plan.first_job
        result = self._request(route, prepared, request.read(request.input, job.inputs[0]))
        if result is None or is_busy(result):
            return None
        raise_if_failed(result)
        assembly = Assembly(request, prepared.plan, keep_errors=False)
        assembly.add(job, result)
        log.info("%s: the samples went in a call", request.op)
        return assembly.result()

    def close(self) -> None:
        self._pool.close()

    def _prepare(self, request: Request[Any]) -> _Prepared | None:
        """Returns None if the request is no call."""
        if request.input.values.size > SMALL_BYTES:
            return None
        if request.paired or request.array_params:  # their values are in the head
            return self._plan(request)
        signature = request.signature()
        prepared = self._prepared.get(signature)
        if prepared:
            return prepared
        prepared = self._plan(request)
        if prepared:
            if len(self._prepared) >= _REMEMBERED_CALLS:
                self._prepared.clear()
            self._prepared[signature] = prepared
        return prepared

    def _plan(self, request: Request[Any]) -> _Prepared | None:
        sender = Sender(self._queue, self._tag, request, {}, self._max_job_bytes)
        if not fits_call(sender):
            return None
        message = sender.encode_call(sender.plan.first_job)
        head_bytes = len(message) - sender.sent_inputs[0]
        return _Prepared(sender.plan, message[:head_bytes], sender.max_transfer_bytes)

    def _request(self, route: Route, prepared: _Prepared, samples: memoryview) -> Map | None:
        slot = self._caller.window.reserve(prepared.transfer_bytes, wake=lambda: None)
        try:
            if not slot.sent:  # the link is full
                return None
            result = self._pool.request(route, self._subject, prepared.head, samples)
            if result:
                self._caller.record(slot)
            return result
        except (OSError, Error) as error:
            log.debug("a call on a blocking connection failed: %s", error)
            self._caller.quick_bytes = 0
            self._paused_until = time.monotonic() + _PAUSE_SECONDS
            return None
        finally:
            slot.cancel()
