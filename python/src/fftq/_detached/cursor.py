"""Reads a detached batch's results by their positions. Unlike a consumer, that removes none."""

import base64
import json
import time

from .. import _jetstream as js
from .._connection import NOT_FOUND, status_of
from .._queue import Queue
from .._retry import RetryableError

_NO_MESSAGE = 10037


class Cursor:
    """Each method tries once."""

    def __init__(self, queue: Queue, tag: str) -> None:
        self._stream = queue.results
        self._connection = queue.connection
        self._tag = tag
        self.rewind()

    @property
    def silence(self) -> float:
        """The seconds since it has last moved."""
        return time.monotonic() - self._moved_at

    def rewind(self) -> None:
        self.count = 0  # of the results that it has passed
        self._position = 0  # of the last of them
        self._moved_at = time.monotonic()

    async def read_next(self) -> bytes | None:
        found = await self._get_next()
        if not found:
            return None
        self._position, message = found
        self.count += 1
        self._moved_at = time.monotonic()
        return message

    async def has_more(self) -> bool:
        return await self._get_next() is not None

    async def _get_next(self) -> tuple[int, bytes] | None:
        stream = self._stream
        query = {"seq": self._position + 1, "next_by_subj": stream.prefix + self._tag}
        get = self._get_directly if stream.config.get("allow_direct") else self._get_from_leader
        return await get(json.dumps(query).encode())

    async def _get_directly(self, query: bytes) -> tuple[int, bytes] | None:
        name = self._stream.name
        subject = self._connection.api_subject(f"DIRECT.GET.{name}")
        reply = await self._connection.request(subject, query, wants_headers=True)
        if status_of(reply) == NOT_FOUND:
            return None
        position = (reply.headers or {}).get("Nats-Sequence", "")
        if not position.isdecimal():
            raise RetryableError(f"{name} cannot be read now")
        return int(position), reply.data

    async def _get_from_leader(self, query: bytes) -> tuple[int, bytes] | None:
        """Reads a stream that allows no direct gets, because someone else has created it."""
        subject = self._connection.api_subject(f"STREAM.MSG.GET.{self._stream.name}")
        reply = await self._connection.request(subject, query)
        if json.loads(reply.data).get("error", {}).get("err_code") == _NO_MESSAGE:
            return None
        message = js.parse_reply(subject, reply)["message"]
        return message["seq"], base64.b64decode(message.get("data", ""))
