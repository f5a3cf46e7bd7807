"""All that a client has for one of its queues: a connection, and the ways that samples travel."""

import contextlib
from collections.abc import Callable, Coroutine
from typing import Any

from ._access import Access
from ._batch import Batch
from ._blocking_call import BlockingCaller
from ._call import Caller
from ._connection import Connection
from ._direct import Offer
from ._direct_way import DirectWay
from ._errors import Error
from ._monitor import BatchMonitor
from ._queue import Queue
from ._wire import decode_result, output_blob


class QueueClient:
    def __init__(
        self,
        access: Access,
        name: str,
        on_end: Callable[[Error], None],
        start: Callable[[Coroutine[Any, Any, None]], None],
    ) -> None:
        """`name` begins the client's tags. `start` runs a coroutine until the client ends."""
        self.connection = Connection(access, on_end)
        self.queue = Queue(self.connection, name, self._dispatch)
        self.monitor = BatchMonitor(self.queue, name)
        self.caller = Caller(self.connection)
        self.blocking_caller = BlockingCaller(
            self.queue, self.caller, f"{name}.0", access.max_job_bytes
        )
        self.direct_way = DirectWay(self.connection, name, self._dispatch_offer)
        self.batches: dict[str, Batch] = {}  # by tag
        self._name = name
        self._on_end = on_end
        self._start = start
        self._is_open = False

    async def open(self) -> None:
        await self.connection.open()
        await self.queue.open()
        self._is_open = True
        self._start(self._read_results())
        self._start(self.monitor.cancellations.run())
        self._start(self.direct_way.close_unused_connections())

    async def close(self) -> None:
        """Its batches must have ended."""
        self.direct_way.close()
        await self.monitor.wait_until_idle()
        if self._is_open and self.connection.is_connected:
            with contextlib.suppress(Error):  # the consumer then expires by itself
                await self.queue.reader.remove()
            await self.queue.withdraw(f"{self._name}.*")
        await self.connection.close()

    async def _read_results(self) -> None:
        try:
            await self.queue.reader.run()
        except Error as error:
            self._on_end(error)

    def _dispatch(self, tag: str, message: bytes) -> None:
        """Passes a result to its batch. It never waits, so a full stream of results drains."""
        batch = self.batches.get(tag)
        try:
            result = decode_result(message)
            is_wanted = batch is not None and batch.attempts.receive_result(result)
        except Error as error:
            if batch:
                batch.attempts.fail(error)
            return
        if is_wanted:
            return

        # The result is a repeat, or its batch is over. Free its output unless a job still reads it.
        blob = output_blob(result)
        if not blob or (batch and blob in batch.attempts.unread_blobs):
            return
        if not self.queue.results.is_shared:
            self._start(self.queue.outputs.remove(tag, blob))

    def _dispatch_offer(self, tag: str, offer: Offer) -> None:
        batch = self.batches.get(tag)
        if batch:
            batch.attempts.receive_offer(offer)
