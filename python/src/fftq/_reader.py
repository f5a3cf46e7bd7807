"""A client's consumer of results. It asks for no more of them than the link carries in a second."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from nats.aio.msg import Msg

from . import _jetstream as js
from ._batch_key import consumer_name
from ._connection import status_of
from ._flow import FIRST_LINK_BYTES, MIN_ON_LINK, Gauge, Mark
from ._retry import REQUEST_SECONDS, RetryableError
from ._stream import Stream

_PULL_EXPIRED = "408"
_PULL_SECONDS = 3
_OPEN_PULLS = 4
_MAX_PULLED = 256  # messages
# A server cuts a client off when 64 MiB are waiting for it, or when one write to it takes 10 s.
_MAX_PULLED_BYTES = 32 << 20
_SMALL_RESULT_BYTES = 2 << 10  # takes so little of the stream that it may stay a moment longer
_ACK_SECONDS = 60  # longer than a result and its acknowledgement take on a slow link


@dataclass
class _Pull:
    """An inbox with at most one request open, so that the messages still to come can be counted."""

    inbox: str = ""
    outstanding: int = 0  # messages that were asked for and have not come
    sent: Mark | None = None
    stop_waiting: Callable[[], None] = lambda: None

    def end(self) -> None:
        self.outstanding = 0
        self.sent = None
        self.stop_waiting()


class Reader:
    def __init__(self, stream: Stream, owner: str, receive: Callable[[str, bytes], None]) -> None:
        """Calls `receive` with the tag and the message of each result whose tag is `owner.*`."""
        self._stream = stream
        self._connection = stream.connection
        self._receive = receive
        self._pattern = f"{owner}.*"
        self._name = consumer_name(owner)
        self._path = f"{stream.name}.{self._name}"  # of the consumer, in the API's subjects

        self._pulls = [_Pull() for _ in range(_OPEN_PULLS)]
        self._gauge = Gauge(FIRST_LINK_BYTES, _MAX_PULLED_BYTES)
        self._message_bytes = FIRST_LINK_BYTES  # the size of the largest recent message
        self._max_batch = _MAX_PULLED  # the most messages that one pull may ask for
        self._is_disrupted = False  # the consumer may be gone, or its deliveries lost
        self._is_stopped = False
        self._pull_ended = asyncio.Event()
        self._connection.on_disconnect = self._disrupt

    async def open(self) -> None:
        for number, pull in enumerate(self._pulls):
            on_message = partial(self._on_message, pull)
            pull.inbox = await self._connection.listen(f"results.{number}", on_message)
        await self._connection.retry(self._create_consumer)

    async def run(self) -> None:
        try:
            while True:
                await self._connection.retry(self._pull_for_a_while)
        finally:
            self._is_stopped = True
            for pull in self._pulls:
                pull.end()

    async def count_unread(self) -> int:
        info = await js.call(self._connection, f"CONSUMER.INFO.{self._path}")
        return int(info["num_pending"] + info["num_ack_pending"])

    async def remove(self) -> None:
        await js.call_if_exists(self._connection, f"CONSUMER.DELETE.{self._path}")

    async def _create_consumer(self) -> None:
        await self._stream.ensure()
        config = {
            "durable_name": self._name,
            "filter_subject": self._stream.prefix + self._pattern,
            "ack_policy": "explicit",
            "ack_wait": _ACK_SECONDS * 10**9,
            "max_ack_pending": -1,
            "inactive_threshold": 60 * 10**9,
        }
        request = {"stream_name": self._stream.name, "config": config}
        info = await js.call(self._connection, f"CONSUMER.CREATE.{self._path}", request)
        self._max_batch = info["config"].get("max_batch") or _MAX_PULLED  # max_request_batch

    async def _pull_for_a_while(self) -> None:
        """Returns when a pull expires, which shows that the consumer is in order."""
        if self._is_disrupted:
            # A new consumer delivers again at once what the old one may have lost on the way.
            await self._stream.ensure()
            await self.remove()
            await self._create_consumer()
            self._is_disrupted = False
        self._pull_ended.clear()
        await self._top_up()
        await self._pull_ended.wait()
        if self._is_disrupted:
            raise RetryableError(f"the consumer of {self._stream.name} does not answer")

    async def _top_up(self) -> None:
        """Sends pulls if the link could take many more messages than are on their way."""
        fitting = max(self._gauge.limit, FIRST_LINK_BYTES) // self._message_bytes
        outstanding = sum(pull.outstanding for pull in self._pulls)
        more = min(max(fitting, MIN_ON_LINK), _MAX_PULLED) - outstanding
        if more < outstanding // 2:
            return
        for pull in self._pulls:
            if more > 0 and not (pull.outstanding or self._is_disrupted or self._is_stopped):
                await self._send(pull, min(more, self._max_batch))
                more -= self._max_batch

    async def _send(self, pull: _Pull, count: int) -> None:
        pull.outstanding = count
        pull.sent = self._gauge.mark(time.monotonic())
        patience = _PULL_SECONDS + REQUEST_SECONDS
        pull.stop_waiting = self._connection.call_when_overdue(patience, self._disrupt)
        request = b'{"batch":%d,"expires":%d}' % (count, _PULL_SECONDS * 10**9)
        subject = self._connection.api_subject(f"CONSUMER.MSG.NEXT.{self._path}")
        try:
            await self._connection.send(subject, request, pull.inbox)
        except RetryableError:
            self._disrupt()

    def _disrupt(self) -> None:
        self._is_disrupted = True
        self._gauge.limit = FIRST_LINK_BYTES  # the next link may be slower
        for pull in self._pulls:
            pull.end()
        self._pull_ended.set()

    async def _on_message(self, pull: _Pull, message: Msg) -> None:
        status = status_of(message)
        if status:
            self._on_status(pull, status)
            return

        size = len(message.data)
        self._message_bytes = max(size, self._message_bytes // 2, 1)
        if pull.sent:
            self._gauge.record(pull.sent, size, time.monotonic())
            pull.outstanding -= 1
            if not pull.outstanding:
                pull.end()
        await self._top_up()
        self._receive(message.subject.removeprefix(self._stream.prefix), message.data)
        # If this acknowledgement is lost, the result comes again and is dropped as a repeat.
        if size <= _SMALL_RESULT_BYTES:
            await self._connection.acknowledge_soon(message)
            return
        with contextlib.suppress(RetryableError):
            await self._connection.send(message.reply, b"")

    def _on_status(self, pull: _Pull, status: str) -> None:
        if status == _PULL_EXPIRED:
            pull.end()
            self._pull_ended.set()
        elif pull.outstanding:
            self._disrupt()
