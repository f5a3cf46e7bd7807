"""A client's consumer of results."""

import asyncio
import contextlib
import json
from collections.abc import Callable

from nats.aio.msg import Msg

from . import _jetstream as js
from ._connection import status_of
from ._retry import REQUEST_SECONDS, RetryableError
from ._stream import Stream

_PULL_EXPIRED = "408"
_PULL_SECONDS = 3
# A pull asks for more results than can come before it expires, so it ends only by expiring.
_PULL = json.dumps({"batch": 10**6, "expires": _PULL_SECONDS * 10**9}).encode()


class Reader:
    def __init__(self, stream: Stream, owner: str, receive: Callable[[str, bytes], None]) -> None:
        """Calls `receive` with the tag and the message of each result whose tag is `owner.*`."""
        self._stream = stream
        self._connection = stream.connection
        self._receive = receive
        self._owner = owner
        self._path = f"{stream.name}.results_{owner}"  # of the consumer, in the API's subjects
        self._inbox = ""
        self._consumer_exists = False
        self._pull_ended = asyncio.Event()
        self._connection.on_disconnect = self._pull_ended.set

    async def open(self) -> None:
        self._inbox = await self._connection.listen("results.next", self._on_message)
        await self._connection.retry(self._create_consumer)

    async def run(self) -> None:
        while True:
            await self._connection.retry(self._pull)

    async def count_unread(self) -> int:
        info = await js.call(self._connection, f"CONSUMER.INFO.{self._path}")
        return int(info["num_pending"] + info["num_ack_pending"])

    async def remove(self) -> None:
        await js.call_if_exists(self._connection, f"CONSUMER.DELETE.{self._path}")

    async def _create_consumer(self) -> None:
        await self._stream.ensure()
        config = {
            "durable_name": f"results_{self._owner}",
            "filter_subject": f"{self._stream.prefix}{self._owner}.*",
            "ack_policy": "explicit",
            "ack_wait": 10 * 10**9,
            "max_ack_pending": -1,
            "inactive_threshold": 60 * 10**9,
        }
        request = {"stream_name": self._stream.name, "config": config}
        await js.call(self._connection, f"CONSUMER.CREATE.{self._path}", request)
        self._consumer_exists = True

    async def _pull(self) -> None:
        if not self._consumer_exists:
            await self._create_consumer()
        self._consumer_exists = False  # until the pull expires, which shows that it does
        self._pull_ended.clear()
        await self._connection.send(f"$JS.API.CONSUMER.MSG.NEXT.{self._path}", _PULL, self._inbox)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_PULL_SECONDS + REQUEST_SECONDS):
                await self._pull_ended.wait()
        if not self._consumer_exists:
            raise RetryableError(f"the consumer of {self._stream.name} does not answer")

    async def _on_message(self, message: Msg) -> None:
        status = status_of(message)
        if status:
            self._consumer_exists = status == _PULL_EXPIRED
            self._pull_ended.set()
            return
        self._receive(message.subject.removeprefix(self._stream.prefix), message.data)
        # If this acknowledgement is lost, the result comes again and is dropped as a repeat.
        with contextlib.suppress(RetryableError):
            await self._connection.send(message.reply, b"")
