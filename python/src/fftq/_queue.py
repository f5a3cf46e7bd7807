"""A queue, as a producer sees it."""

import asyncio
import contextlib
from collections.abc import Callable
from functools import partial

from ._batch_log import BatchLog
from ._blobs import Blobs
from ._connection import Connection
from ._errors import ConnectError, Error
from ._flow import Window
from ._jetstream import NoSpaceError
from ._reader import Reader
from ._retry import REQUEST_SECONDS, NoRespondersError, log
from ._stream import Stream
from ._wire import ENVELOPE_BYTES

MIN_JOBS_IN_FLIGHT = 6  # keeps a slow link busy both ways while a worker computes
MAX_JOBS_IN_FLIGHT = 256
_MAX_WINDOW_BYTES = 32 << 20
_CHUNK_BYTES = 1 << 20


class Queue:
    def __init__(
        self, connection: Connection, owner: str, receive: Callable[[str, bytes], None]
    ) -> None:
        self.connection = connection
        self.jobs = Stream(connection, "jobs")
        self.results = Stream(connection, "results", self.jobs)
        self._inputs = Stream(connection, "inputs", self.jobs)
        self._outputs = Stream(connection, "outputs", self.jobs)
        self.reader = Reader(self.results, owner, receive)
        self.batch_log = BatchLog(connection, self.jobs)
        self.answer_streams = (self.results, self._outputs)  # those that workers write to

    async def open(self) -> None:
        await self.connection.retry(self._ensure_jobs)
        await self.reader.open()
        stream_bytes = min(self.jobs.max_bytes, self.results.max_bytes)
        window_bytes = min(stream_bytes // 4, _MAX_WINDOW_BYTES)
        # A stored job takes space here until its result is in.
        self.window = Window(
            first_bytes=window_bytes, max_bytes=window_bytes, min_count=MIN_JOBS_IN_FLIGHT
        )
        chunk_bytes = max(1, min(_CHUNK_BYTES, self.jobs.max_message_bytes - ENVELOPE_BYTES))
        self.inputs = Blobs(self._inputs, chunk_bytes)
        self.outputs = Blobs(self._outputs, chunk_bytes)

    async def _ensure_jobs(self) -> None:
        try:
            exists = await self.jobs.exists()
        except NoRespondersError:
            self._refuse_if_no_jetstream()
            raise
        if not exists:
            await self._create()
        await self.jobs.ensure()

    def _refuse_if_no_jetstream(self) -> None:
        """Explains a request that had no responders. It returns if a retry may help."""
        access = self.connection.access
        if access.domain:
            raise ConnectError(
                f"JetStream does not answer in the domain {access.domain!r} at {access.address}; "
                "check domain, and that a leaf node is connected to its hub"
            ) from None
        if not self.connection.has_jetstream:
            raise ConnectError(
                f"the NATS server at {access.address} runs without JetStream; start it with -js, "
                "or use `fftq server`; if it is a leaf node, give its hub's domain"
            ) from None

    async def _create(self) -> None:
        """Creates the stream of jobs last, so that a queue that does not fit reserves nothing."""
        had_results = await self.results.exists()
        await self.results.ensure()
        try:
            await self.jobs.ensure()
        except NoSpaceError:
            with contextlib.suppress(Error):
                if not had_results and not await self.jobs.exists():
                    await self.results.delete_if_empty()
            raise

    async def check_disk(self) -> None:
        """Raises CannotWriteError if one of the streams is known to have failed to write."""
        for stream in (self.jobs, self._inputs, *self.answer_streams):
            await stream.check_disk()

    async def count_pending(self, tag: str) -> tuple[int, int]:
        """Counts a tag's jobs and its unread results.

        A job is removed only after its result is stored, so counting jobs first misses neither.
        """
        jobs = await self.jobs.count(tag)
        if self.results.is_shared:  # such a stream keeps what has been read
            return jobs, await self.reader.count_unread()
        return jobs, await self.results.count(tag)

    async def withdraw(self, tag: str) -> None:
        """Removes what is stored under a tag or a pattern of tags, if the server can be reached."""
        purges = [(self.jobs, tag), (self._inputs, f"{tag}.*.*")]
        if not self.results.is_shared:
            purges += [(self.results, tag), (self._outputs, f"{tag}.*.*")]
        try:
            await self.connection.wait_for_requests(tag)
            timeout = 2 * REQUEST_SECONDS if self.connection.is_connected else 0
            async with asyncio.timeout(timeout):
                for stream, pattern in purges:
                    await self.connection.retry(partial(stream.purge, pattern))
        except (Error, TimeoutError) as error:
            reason = str(error) or "the server is unreachable"
            log.warning("could not withdraw jobs (%s); their results will expire", reason)
