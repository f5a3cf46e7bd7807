"""A NATS connection whose requests end at once when they are denied or the server is lost."""

import asyncio
import contextlib
import itertools
import re
import ssl
import uuid
from collections.abc import Awaitable, Callable

import nats.errors
from nats.aio.client import Client
from nats.aio.msg import Msg

from ._access import Access
from ._errors import ConnectError, DeniedError, Error
from ._retry import REQUEST_SECONDS, Retrier, RetryableError, log

_NO_RESPONDERS = "503"
_VIOLATION = re.compile(r'permissions violation for (publish|subscription) to "([^"]*)"', re.I)


def status_of(message: Msg) -> str | None:
    """Returns the status code of a message that the server sent in place of a reply."""
    return (message.headers or {}).get("Status")


class Connection:
    def __init__(self, access: Access, on_end: Callable[[Error], None]) -> None:
        """`on_end` is called with the reason when the connection can no longer be used."""
        self.access = access
        self.retry = Retrier()
        self.on_disconnect: Callable[[], None] = lambda: None
        self._on_end = on_end
        self._nats = Client()
        self._inbox = f"{access.inbox_prefix}.{uuid.uuid4().hex}"
        self._numbers = itertools.count()
        # The subject and the future of each request that has no reply yet, by its reply subject.
        self._waiting: dict[str, tuple[str, asyncio.Future[Msg | Error]]] = {}
        self._opened = False
        self._closing = False
        self._failures = 0

    @property
    def is_connected(self) -> bool:
        return self._nats.is_connected

    @property
    def max_payload(self) -> int:
        return self._nats.max_payload

    async def open(self) -> None:
        try:
            await self._nats.connect(
                **self.access.keywords(),
                name="fftq-python",
                max_reconnect_attempts=-1,
                reconnect_time_wait=0.25,  # type: ignore[arg-type]
                ping_interval=10,  # only pings notice a server that lost power
                # The flow window bounds the bytes. nats-py's own wait would swallow cancellation.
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
        version = self._nats.connected_server_version
        if (version.major, version.minor) < (2, 11):
            raise ConnectError(
                f"the NATS server is version {version.major}.{version.minor}; fftq needs 2.11"
            )
        await self.listen("reply.*", self._on_reply)

    async def close(self) -> None:
        self._closing = True
        # Closing fails if the connection never opened or the server is gone, and nothing is lost.
        with contextlib.suppress(Exception):
            async with asyncio.timeout(REQUEST_SECONDS):
                await self._nats.close()

    async def listen(self, name: str, receive: Callable[[Msg], Awaitable[None]]) -> str:
        subject = f"{self._inbox}.{name}"
        await self._nats.subscribe(subject, cb=receive)
        return subject

    async def send(
        self, subject: str, data: bytes, reply: str = "", headers: dict[str, str] | None = None
    ) -> None:
        if not self.is_connected:
            raise RetryableError(f"the server at {self.access.address} is unreachable")
        try:
            await self._nats.publish(subject, data, reply, headers)
        except nats.errors.MaxPayloadError:
            raise Error(f"the server no longer takes messages of {len(data)} bytes") from None
        except (nats.errors.Error, OSError) as error:
            raise RetryableError(f"sending to {subject}: {error}") from None

    async def request(
        self,
        subject: str,
        data: bytes = b"",
        headers: dict[str, str] | None = None,
        timeout: float = REQUEST_SECONDS,
    ) -> Msg:
        loop = asyncio.get_running_loop()
        reply = f"{self._inbox}.reply.{next(self._numbers)}"
        answer: asyncio.Future[Msg | Error] = loop.create_future()
        self._waiting[reply] = subject, answer
        timed_out = RetryableError(f"no answer from {subject}")
        timer = loop.call_later(timeout, self._answer, reply, timed_out)
        answer.add_done_callback(lambda _: timer.cancel())
        try:
            await self.send(subject, data, reply, headers)
        except Error as error:
            self._answer(reply, error)
        message = await asyncio.shield(answer)  # wait_for_requests needs it after a cancellation
        if isinstance(message, Error):
            raise message
        if status_of(message) == _NO_RESPONDERS:
            raise RetryableError(f"nothing listens on {subject}; is JetStream on?")
        return message

    async def wait_for_requests(self, tag: str) -> None:
        """Waits until a tag's cancelled publishes are stored, since a purge could overtake them."""
        answers = [answer for subject, answer in self._waiting.values() if tag in subject]
        if answers:
            await asyncio.wait(answers, timeout=REQUEST_SECONDS)

    def _answer(self, reply: str, answer: Msg | Error) -> None:
        if reply in self._waiting:
            _, future = self._waiting.pop(reply)
            future.set_result(answer)

    async def _on_reply(self, message: Msg) -> None:
        self._answer(message.subject, message)

    async def _on_error(self, error: Exception) -> None:
        violation = _VIOLATION.search(str(error))
        if violation:
            self._on_violation(violation[1].lower(), violation[2].lower())
        elif not self._opened:
            self._failures += 1
            if self._failures >= len(self.access.servers) or _is_authentication_error(error):
                raise self._connect_error(error) from None  # or nats-py would try for ever
        elif _is_authentication_error(error):
            self._failures += 1
            if self._failures > 1:  # a server that is starting may refuse once
                self._on_end(self._connect_error(error))

    def _on_violation(self, action: str, denied: str) -> None:
        """`denied` is a subject in lower case, as nats-py reports it."""
        if action == "subscription":
            self._on_end(DeniedError(f"subscribing to {self._inbox}.> is denied; see inbox_prefix"))
        elif denied.startswith(("$js.ack.", "$js.api.consumer.msg.next.")):
            self._on_end(DeniedError(f"publishing to {denied} is denied, so no result can be read"))
        for reply, (subject, _) in list(self._waiting.items()):
            if subject.lower() == denied:
                self._answer(reply, DeniedError(f"publishing to {subject} is denied to this user"))

    async def _on_disconnected(self) -> None:
        if self._opened and not self._closing:
            log.warning("lost the server at %s; reconnecting", self.access.address)
        for reply in list(self._waiting):
            self._answer(
                reply, RetryableError(f"the server at {self.access.address} is unreachable")
            )
        self.on_disconnect()

    async def _on_reconnected(self) -> None:
        self._failures = 0

    async def _on_closed(self) -> None:
        if self._opened and not self._closing:
            self._on_end(self._connect_error(self._nats.last_error or EOFError("it hung up")))

    def _connect_error(self, error: Exception) -> ConnectError:
        if isinstance(error, ssl.SSLCertVerificationError):
            reason = f"its certificate is not trusted ({error.verify_message}); see tls_ca"
        elif isinstance(error, ssl.SSLError):
            reason = f"TLS failed ({error.reason}); it may want another tls_cert and tls_key"
        elif _is_authentication_error(error):
            reason = "authorization failed; the credentials are missing or wrong"
        elif isinstance(error, ConnectionRefusedError):
            reason = "no server listens there; `fftq server` starts one"
        elif isinstance(error, ConnectionError) and not self._opened:
            # The TCP reset can arrive before the TLS alert that gives the reason.
            reason = "it hung up; it may want tls_cert and tls_key"
        else:
            reason = str(error) or type(error).__name__
        return ConnectError(f"connecting to {self.access.address}: {reason}")


def _is_authentication_error(error: Exception) -> bool:
    """nats-py has no type for every failed authorization, so this looks at the server's text."""
    return isinstance(error, ssl.SSLCertVerificationError) or "authorization" in str(error).lower()
