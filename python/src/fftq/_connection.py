"""A NATS connection whose requests end at once when they are denied or the server is lost."""

import asyncio
import contextlib
import itertools
import re
import sys
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import nats.errors
from nats.aio.msg import Msg

from ._access import Access
from ._connect_errors import explain_failure, is_authentication_error
from ._errors import ConnectError, DeniedError, Error
from ._flow import link_window
from ._link import PING_SECONDS, Link, Receiver, Route
from ._retry import REQUEST_SECONDS, NoRespondersError, Retrier, RetryableError, log

# A client can do without these subjects. A server's permissions may be older than they are.
CALL_PREFIX = "fft.call."
OFFERS_PREFIX = "fft.offers."

NOT_FOUND = "404"  # the status of a direct get that finds no message

# When a request's sender starts to find out whether the link or the server is holding it up.
_LATE_SECONDS = 0.5
_API_PREFIX = re.compile(r"^\$js\.[^.]+\.api\.")  # that of a domain, in lower case
_NO_RESPONDERS = "503"
_VIOLATION = re.compile(r'permissions violation for (publish|subscription) to "([^"]*)"', re.I)


def status_of(message: Msg) -> str | None:
    """Returns the status code of a message that the server sent in place of a reply."""
    return (message.headers or {}).get("Status")


@dataclass
class _Request:
    """A request that has no reply yet. It outlasts a caller that is cancelled."""

    subject: str
    answers: list[asyncio.Future[Msg | Error]]  # one for each task that waits for it
    stop_waiting: Callable[[], None]


class Connection:
    def __init__(self, access: Access, on_end: Callable[[Error], None]) -> None:
        """`on_end` is called with the reason when the connection can no longer be used."""
        self.access = access
        self.retry = Retrier()
        self.on_disconnect: Callable[[], None] = lambda: None
        self.route: Route | None = None  # a new one after each reconnection; any thread may read it
        self._on_end = on_end
        self._nats = Link()
        self._inbox = f"{access.inbox_prefix}.{uuid.uuid4().hex}"
        self._numbers = itertools.count()
        self._waiting: dict[str, _Request] = {}  # by reply subject
        self._gathered: dict[str, list[Msg]] = {}  # likewise, if several may reply
        self._pongs: set[asyncio.Future[bool]] = set()
        self._denied_subscriptions: set[str] = set()  # optional subjects, in lower case
        self._uploading = link_window()
        self._downloading = link_window()
        self._watcher: asyncio.Task[None] | None = None
        self._opened = False
        self._closing = False
        self._failures = 0

    @property
    def is_connected(self) -> bool:
        return self._nats.is_connected

    @property
    def is_encrypted(self) -> bool:
        return self._nats.is_encrypted

    @property
    def max_payload(self) -> int:
        return self._nats.max_payload

    @property
    def has_jetstream(self) -> bool:
        return self._nats.has_jetstream

    def api_subject(self, endpoint: str) -> str:
        """Returns the subject of a request to JetStream, such as STREAM.INFO.<stream>."""
        domain = self.access.domain
        return f"$JS.{domain}.API.{endpoint}" if domain else f"$JS.API.{endpoint}"

    async def open(self) -> None:
        try:
            await self._nats.connect(
                **self.access.keywords(),
                name="fftq-python",
                max_reconnect_attempts=-1,
                reconnect_time_wait=0.25,  # type: ignore[arg-type]
                ping_interval=PING_SECONDS,
                max_outstanding_pings=sys.maxsize,  # the link watches for progress instead
                # The flow windows bound the bytes. nats-py's own wait would swallow cancellation.
                pending_size=0,
                error_cb=self._on_error,
                disconnected_cb=self._on_disconnected,
                reconnected_cb=self._on_reconnected,
                closed_cb=self._on_closed,
            )
        except nats.errors.Error as error:
            raise self._connect_error(error) from None
        if not self.is_connected:
            raise self._connect_error(ConnectionResetError())
        self._opened = True
        self._failures = 0
        self._watcher = asyncio.create_task(self._nats.abort_when_stalled())
        version = self._nats.connected_server_version
        if (version.major, version.minor) < (2, 11):
            raise ConnectError(
                f"the NATS server is version {version.major}.{version.minor}; fftq needs 2.11"
            )
        await self._nats.subscribe_inline(f"{self._inbox}.reply.*", self._on_reply)
        await self._nats.subscribe_inline(
            f"{self._inbox}.entry.*", self._on_reply, wants_headers=True
        )
        self.route = self._nats.route()

    async def close(self) -> None:
        self._closing = True
        self.route = None
        if self._watcher:
            self._watcher.cancel()
        self._fail_requests()
        # Closing fails if the connection never opened or the server is gone, and nothing is lost.
        with contextlib.suppress(Exception):
            async with asyncio.timeout(REQUEST_SECONDS):
                await self._nats.close()
        self._nats.abort()

    async def listen(self, name: str, receive: Receiver) -> str:
        subject = f"{self._inbox}.{name}"
        await self._nats.subscribe_inline(subject, receive)
        return subject

    async def subscribe_if_allowed(self, subject: str, receive: Receiver) -> bool:
        """Subscribes to an optional subject, and reports whether the server allows that."""
        subscription = await self._nats.subscribe_inline(subject, receive)
        try:
            await self.retry(self._round_trip)  # a denial comes before the answer to a later ping
        except asyncio.CancelledError:
            with contextlib.suppress(nats.errors.Error):
                await subscription.unsubscribe()
            raise
        if subject.lower() in self._denied_subscriptions:
            await subscription.unsubscribe()
            return False
        return True

    async def send(
        self, subject: str, data: bytes, reply: str = "", headers: dict[str, str] | None = None
    ) -> None:
        if not self.is_connected or self._closing:
            raise self._unreachable()
        try:
            await self._nats.publish(subject, data, reply, headers)
        except nats.errors.MaxPayloadError:
            raise Error(f"the server no longer takes messages of {len(data)} bytes") from None
        except (nats.errors.Error, OSError) as error:
            raise RetryableError(f"sending to {subject}: {error}") from None

    async def acknowledge_soon(self, message: Msg) -> None:
        """Acknowledges a consumer's message, before anything that is sent later."""
        if self.is_connected and not self._closing:
            with contextlib.suppress(nats.errors.Error, OSError):  # it is then delivered again
                await self._nats.acknowledge_soon(message.reply)

    async def request(
        self,
        subject: str,
        data: bytes = b"",
        headers: dict[str, str] | None = None,
        *,
        wants_headers: bool = False,
    ) -> Msg:
        """Without `wants_headers`, the reply has its headers only if they hold a status."""
        kind = "entry" if wants_headers else "reply"
        return await self._request(self._new_inbox(kind), subject, data, headers)

    async def request_all(self, subject: str, quiet_seconds: float, seconds: float) -> list[Msg]:
        """Gathers replies until none has come for a while, or for so long after the first."""
        reply = self._new_inbox("reply")
        replies: list[Msg] = []
        self._gathered[reply] = replies
        try:
            await self._request(reply, subject, b"", None)
            for _ in range(round(seconds / quiet_seconds)):
                count = len(replies)
                await asyncio.sleep(quiet_seconds)
                if len(replies) == count:
                    break
        finally:
            del self._gathered[reply]
        return replies

    def _new_inbox(self, kind: str) -> str:
        return f"{self._inbox}.{kind}.{next(self._numbers)}"

    async def _request(
        self, reply: str, subject: str, data: bytes, headers: dict[str, str] | None
    ) -> Msg:
        await self.send(subject, data, reply, headers)  # this does not yield, so no reply is missed
        answer: asyncio.Future[Msg | Error] = asyncio.get_running_loop().create_future()
        give_up = partial(self._give_up, reply, subject)
        stop_waiting = self.call_when_overdue(REQUEST_SECONDS, give_up)
        self._waiting[reply] = _Request(subject, [answer], stop_waiting)
        message = await answer
        if isinstance(message, Error):
            raise message
        if status_of(message) == _NO_RESPONDERS:
            hint = "" if subject.startswith(CALL_PREFIX) else "; is JetStream on?"
            raise NoRespondersError(f"nothing listens on {subject}{hint}")
        return message

    async def upload(self, subject: str, data: bytes, headers: dict[str, str]) -> Msg:
        """Makes a request that may be large, once the link has space for it."""
        with await self._uploading.acquire(len(data)):
            return await self.request(subject, data, headers)

    async def download(self, subject: str, reply_bytes: int) -> Msg:
        """Makes a request whose reply may be large, once the link has space for that."""
        with await self._downloading.acquire(reply_bytes):
            return await self.request(subject)

    def call_when_overdue(self, seconds: float, give_up: Callable[[], None]) -> Callable[[], None]:
        """Calls `give_up` once the server has had so long to answer what was just sent.

        Time on the link does not count. If it did, a slow link would carry every large message
        over and over. It returns a function that stops the wait.
        """
        task: asyncio.Task[None] | None = None

        async def wait_for_server() -> None:
            with contextlib.suppress(RetryableError):  # then no answer will come either
                await self._round_trip()  # the server has now read the request
                await asyncio.sleep(seconds - _LATE_SECONDS)
                await self._round_trip()  # all that it has sent meanwhile has now arrived
            give_up()

        def start() -> None:
            nonlocal task
            task = asyncio.create_task(wait_for_server())

        def stop() -> None:
            timer.cancel()
            if task:
                task.cancel()

        timer = asyncio.get_running_loop().call_later(_LATE_SECONDS, start)
        return stop

    async def wait_for_requests(self, tag: str) -> None:
        """Waits until a tag's cancelled publishes are stored, since a purge could overtake them."""
        answers = []
        for request in self._waiting.values():
            if tag in request.subject:
                answers.append(asyncio.get_running_loop().create_future())
                request.answers.append(answers[-1])
        if answers:
            await asyncio.wait(answers, timeout=REQUEST_SECONDS)

    async def _round_trip(self) -> None:
        """Waits for a ping's answer, which comes after all that was ahead of it, both ways."""
        if not self.is_connected:
            raise self._unreachable()
        pong: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self._pongs.add(pong)
        try:
            await self._nats.ping(pong)
            if not await pong:
                raise self._unreachable()
        finally:
            self._pongs.discard(pong)

    def _unreachable(self) -> RetryableError:
        return RetryableError(f"the server at {self.access.address} is unreachable")

    def _give_up(self, reply: str, subject: str) -> None:
        self._answer(reply, RetryableError(f"no answer from {subject}"))

    def _fail_requests(self) -> None:
        for reply in list(self._waiting):
            self._answer(reply, self._unreachable())
        for pong in self._pongs:
            if not pong.done():
                pong.set_result(False)

    def _answer(self, reply: str, answer: Msg | Error) -> None:
        request = self._waiting.pop(reply, None)
        if request:
            request.stop_waiting()
            for future in request.answers:
                if not future.done():
                    future.set_result(answer)

    async def _on_reply(self, message: Msg) -> None:
        if message.subject in self._gathered:
            self._gathered[message.subject].append(message)
        self._answer(message.subject, message)

    async def _on_error(self, error: Exception) -> None:
        violation = _VIOLATION.search(str(error))
        if violation:
            self._on_violation(violation[1].lower(), violation[2].lower())
        elif not self._opened:
            self._failures += 1
            if self._failures >= len(self.access.servers) or is_authentication_error(error):
                raise self._connect_error(error) from None  # or nats-py would try for ever
        elif self.access.is_private and isinstance(error, ConnectionRefusedError):
            self._on_end(ConnectError(f"the local fleet at {self.access.address} has ended"))
        elif is_authentication_error(error):
            self._failures += 1
            if self._failures > 1:  # a server that is starting may refuse once
                self._on_end(self._connect_error(error))

    def _on_violation(self, action: str, denied: str) -> None:
        """`denied` is a subject in lower case, as nats-py reports it."""
        denied = _without_domain(denied)
        if action == "subscription" and denied.startswith(OFFERS_PREFIX):
            self._denied_subscriptions.add(denied)
        elif action == "subscription":
            self._on_end(DeniedError(f"subscribing to {self._inbox}.> is denied; see inbox_prefix"))
        elif denied.startswith(("$js.ack.", "$js.api.consumer.msg.next.")):
            self._on_end(DeniedError(f"publishing to {denied} is denied, so no result can be read"))
        for reply, request in list(self._waiting.items()):
            subject = request.subject
            if _without_domain(subject.lower()) == denied:
                self._answer(reply, DeniedError(f"publishing to {subject} is denied to this user"))

    async def _on_disconnected(self) -> None:
        self.route = None
        # A copy of a local client may well outlast its fleet. A call on it then says so.
        if self._opened and not self._closing and not self.access.is_private:
            log.warning("lost the server at %s; reconnecting", self.access.address)
        self._fail_requests()
        self.on_disconnect()

    async def _on_reconnected(self) -> None:
        self.route = self._nats.route()
        self._failures = 0

    async def _on_closed(self) -> None:
        if self._opened and not self._closing:
            self._on_end(self._connect_error(self._nats.last_error or EOFError("it hung up")))

    def _connect_error(self, error: Exception) -> ConnectError:
        return explain_failure(error, self.access, has_opened=self._opened)


def _without_domain(subject: str) -> str:
    """A server drops its own domain from a request before it checks the permissions."""
    return _API_PREFIX.sub("$js.api.", subject)
