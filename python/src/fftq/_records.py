"""Shows long-running calls in `fftq batches`, and tells the workers their priority."""

import asyncio
import contextlib
from collections.abc import Callable

from ._access import Access
from ._batch_key import BatchKey
from ._batch_log import BatchLog
from ._errors import Error
from ._retry import REQUEST_SECONDS, RetryableError, log
from ._wire import Map

_WRITE_SECONDS = 1
_REFUSED_SECONDS = 5  # before another try, if the stream is denied or does not fit
_LIFETIME_SECONDS = 10
# The records of thousands of calls would push those of other clients out of the stream.
_MAX_RECORDS = 64


class Records:
    def __init__(self, batch_log: BatchLog, access: Access) -> None:
        self._batch_log = batch_log
        self._labels = {"owner": access.owner, "priority": access.priority}
        self._slots = asyncio.Semaphore(_MAX_RECORDS)
        self._has_explained = False

    async def keep(self, batch: BatchKey, describe: Callable[[], Map]) -> None:
        """Keeps a batch's record up to date until it is cancelled, and then removes it."""
        async with self._slots:
            try:
                while True:
                    may_exist = True  # a write that is cancelled may still be stored
                    may_exist = await self._write(batch, describe())
                    await asyncio.sleep(_WRITE_SECONDS if may_exist else _REFUSED_SECONDS)
            finally:
                if may_exist:
                    await self._remove(batch)

    async def _write(self, batch: BatchKey, record: Map) -> bool:
        """Returns False if the server has refused the record."""
        try:
            await self._batch_log.write_record(batch, record | self._labels, _LIFETIME_SECONDS)
        except RetryableError:
            pass
        except Error as error:
            if not self._has_explained:
                self._has_explained = True
                log.info("batches have no owner or priority, and cannot be cancelled: %s", error)
            return False
        return True

    async def _remove(self, batch: BatchKey) -> None:
        with contextlib.suppress(Error, TimeoutError):  # the record then expires
            async with asyncio.timeout(REQUEST_SECONDS):
                await self._batch_log.remove_record(batch)
