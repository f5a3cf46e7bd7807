"""Arrays too large for a message, as chunks in a stream."""

import asyncio
import contextlib
import math
import uuid
from collections.abc import Awaitable, Callable
from functools import partial

from . import _jetstream as js
from . import _tasks
from ._connection import status_of
from ._errors import DeniedError, Error, JobError
from ._retry import RetryableError
from ._stream import Stream
from ._wire import Map

_CHUNKS_IN_FLIGHT = 8
_CHUNK_OVERHEAD_BYTES = 640  # more than a stored chunk needs beside its data
_REMOVE_SECONDS = 15


class _StreamFullError(Exception):
    """The stream refused a chunk. It is not retryable, as the whole blob must begin again."""


class Blobs:
    def __init__(self, stream: Stream, chunk_bytes: int) -> None:
        self._stream = stream
        self._connection = stream.connection
        self._chunk_bytes = chunk_bytes
        self._writing = asyncio.Lock()
        self._may_enlarge = True

    async def write(
        self, tag: str, contents: list[memoryview], keep: int, other_bytes: int
    ) -> list[Map]:
        """Stores blobs that one job needs together, and waits until there is space for them all.

        `other_bytes` is the size of the other blobs that must fit in the stream at the same time.
        """
        if not contents:
            return []
        async with self._writing:
            attempt = partial(self._try_write, tag, contents, keep, other_bytes)
            return await self._connection.retry(attempt)

    async def prepare(self, size: int) -> Stream:
        """Returns the stream, once it exists and could hold a blob of this size. It tries once."""
        await self._ensure_capacity(self.stored_bytes(size))
        return self._stream

    async def read(self, tag: str, blob: Map) -> bytearray:
        stream = self._stream
        data = bytearray(blob["bytes"])

        async def read_chunk(index: int) -> None:
            subject = f"{tag}.{blob['id']}.{index}"
            try:
                get = f"DIRECT.GET.{stream.name}.{stream.prefix}{subject}"
                message = await self._connection.download(
                    self._connection.api_subject(get), blob["chunk"]
                )
                if status_of(message):
                    raise RetryableError(f"a replica of {stream.name} is behind")
            except RetryableError:
                if await stream.count(subject):
                    raise
                text = f"chunk {index} of a blob is not in {stream.name}"
                raise JobError("not_found", text) from None
            chunk = _chunk_of(memoryview(data), blob, index)
            if len(message.data) != len(chunk):
                raise Error(f"chunk {index} has {len(message.data)} bytes, and needs {len(chunk)}")
            chunk[:] = message.data

        await self._for_each_chunk(blob, read_chunk)
        return data

    async def remove(self, tag: str, blob: Map) -> None:
        with contextlib.suppress(TimeoutError):  # the blob then expires by itself
            async with asyncio.timeout(_REMOVE_SECONDS):
                await self._connection.retry(partial(self._stream.purge, f"{tag}.{blob['id']}.*"))

    async def _try_write(
        self, tag: str, contents: list[memoryview], keep: int, other_bytes: int
    ) -> list[Map]:
        stream = self._stream
        no_space = js.StreamFullError(f"stream {stream.name} has no space for a blob")
        stored_bytes = sum(self.stored_bytes(len(data)) for data in contents)
        await self._ensure_capacity(stored_bytes + self.stored_bytes(other_bytes))
        if stored_bytes > stream.max_bytes - stream.used_bytes:
            raise no_space

        blobs: list[Map] = []
        try:
            for data in contents:
                name = f"in-{uuid.uuid4().hex}"
                blob = {"id": name, "bytes": len(data), "chunk": self._chunk_bytes}
                blobs.append(blob)
                await self._for_each_chunk(blob, partial(self._write_chunk, tag, blob, data, keep))
        except _StreamFullError:
            # Two writers that each kept half of their chunks would wait for each other for ever.
            for blob in blobs:
                await self._connection.wait_for_requests(str(blob["id"]))
                await self.remove(tag, blob)
            raise no_space from None
        return blobs

    async def _write_chunk(
        self, tag: str, blob: Map, data: memoryview, keep: int, index: int
    ) -> None:
        name = f"{blob['id']}.{index}"
        chunk = bytes(_chunk_of(data, blob, index))
        try:
            await self._stream.publish(f"{tag}.{name}", name, chunk, keep)
        except js.StreamFullError:
            raise _StreamFullError from None

    def stored_bytes(self, size: int) -> int:
        return size + math.ceil(size / self._chunk_bytes) * _CHUNK_OVERHEAD_BYTES

    async def _ensure_capacity(self, needed: int) -> None:
        """Tries to make the stream twice as large as is needed. Fails only if it is too small."""
        stream = self._stream
        try:
            await stream.ensure()
        except js.NoSpaceError as error:
            raise JobError("too_large", str(error)) from None
        if stream.max_bytes >= 2 * needed:
            return
        if stream.max_bytes >= needed and not self._may_enlarge:
            return
        try:
            await stream.enlarge(2 * needed)
        except RetryableError:
            raise
        except Error as error:
            self._may_enlarge = False
            if stream.max_bytes >= needed:
                return
            text = f"an array needs {needed} bytes, {stream.name} has {stream.max_bytes}: {error}"
            if isinstance(error, DeniedError):
                raise DeniedError(text) from None
            raise JobError("too_large", text) from None

    async def _for_each_chunk(self, blob: Map, transfer: Callable[[int], Awaitable[None]]) -> None:
        """Calls `transfer` with each chunk's index, several at a time and with retries."""
        indexes = iter(range(math.ceil(blob["bytes"] / blob["chunk"])))

        async def transfer_remaining() -> None:
            for index in indexes:
                await self._connection.retry(partial(transfer, index))

        async with _tasks.group() as tasks:
            for _ in range(_CHUNKS_IN_FLIGHT):
                tasks.create_task(transfer_remaining())


def _chunk_of(data: memoryview, blob: Map, index: int) -> memoryview:
    start = index * blob["chunk"]
    end = start + blob["chunk"]
    return data[start:end]
