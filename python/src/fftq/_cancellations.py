"""Finds out which of a client's calls have been cancelled, as by `fftq cancel`."""

import asyncio
import contextlib
from collections.abc import Callable, Iterator

from ._batch_key import WHOLE_GROUP, BatchKey
from ._batch_log import BatchLog
from ._errors import BatchCancelledError, Error
from ._retry import RetryableError

_POLL_SECONDS = 0.5


class Cancellations:
    """One request in each poll serves all of a group's batches, however many they are."""

    def __init__(self, batch_log: BatchLog, group: str) -> None:
        self._batch_log = batch_log
        self._group = group
        self._position = 0  # of the last cancellation read
        self._cancellers: dict[str, str] = {}  # by call
        self._watched: dict[BatchKey, Callable[[Error], None]] = {}
        self._is_needed = asyncio.Event()

    @property
    def cover_all_calls(self) -> bool:
        """Any thread may ask."""
        return WHOLE_GROUP in self._cancellers

    def error_of(self, batch: BatchKey) -> BatchCancelledError | None:
        """Goes by what has been read so far."""
        by = self._cancellers.get(batch.call, self._cancellers.get(WHOLE_GROUP))
        return None if by is None else BatchCancelledError(batch.id, by)

    @contextlib.contextmanager
    def watch(self, batch: BatchKey, stop: Callable[[Error], None]) -> Iterator[None]:
        """Calls `stop`, once, if the batch's cancellation is found while the block runs."""
        self._watched[batch] = stop
        self._is_needed.set()
        try:
            yield
        finally:
            self._watched.pop(batch, None)
            if not self._watched:
                self._is_needed.clear()

    async def run(self) -> None:
        """Polls while a batch is watched."""
        while True:
            await self._is_needed.wait()
            with contextlib.suppress(RetryableError):
                await self._read_after(self._position)
            await asyncio.sleep(_POLL_SECONDS)

    async def read_all(self) -> None:
        """Starts from the beginning, since a stream that was created again counts from 1 again."""
        await self._read_after(0)

    async def raise_if_cancelled(self, batch: BatchKey) -> None:
        """Asks the server. If that does not answer, it goes by what has been read so far."""
        with contextlib.suppress(RetryableError):
            await self.read_all()
        error = self.error_of(batch)
        if error:
            raise error from None

    async def _read_after(self, position: int) -> None:
        try:
            while found := await self._batch_log.next_cancellation(self._group, position):
                self._cancellers[found.batch.call] = found.by
                position = found.position
                self._position = position
        except RetryableError:
            raise
        except Error:  # this user may not read them
            return
        for batch in list(self._watched):
            error = self.error_of(batch)
            if error:
                stop = self._watched.pop(batch)
                stop(error)
