"""nats-py's client, made fit for slow and dead links. Only this file uses its private parts."""

import asyncio
import contextlib
import socket
import struct
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.aio.subscription import Subscription
from nats.aio.transport import TcpTransport
from nats.protocol.parser import Parser

from . import _fork

# A machine that is switched off closes nothing. So a connection is pinged, and is given up when
# nothing moves on it. Counting missed pongs would not do: on a slow link they wait behind messages.
PING_SECONDS = 3
_STALL_SECONDS = 18
_TICK_SECONDS = 1
# The kernel takes a smaller write, such as a ping, even when the link is dead.
_MIN_PROGRESS_BYTES = 4 << 10
_ACK_DELAY_SECONDS = 0.02  # the longest that an acknowledgement waits for another write

# Handles a message. Nothing more is read until it returns, so it must not wait.
Receiver = Callable[[Msg], Awaitable[None]]


@dataclass(frozen=True)
class Route:
    """How to make another connection like one that is open."""

    host: str
    port: int
    connect_command: bytes = field(repr=False)  # it holds the credentials


class _CountingParser(Parser):
    """Counts bytes as they arrive. nats-py counts only whole messages."""

    received_bytes = 0

    async def parse(self, data: bytes = b"") -> None:
        self.received_bytes += len(data)
        await super().parse(data)


class Link(Client):
    def __init__(self) -> None:
        super().__init__()
        self._parser = _CountingParser(self)
        self._ps = self._parser
        self._receivers: dict[int, Receiver] = {}  # by subscription
        self._with_headers: set[int] = set()  # the subscriptions that want all headers
        self._late_write: asyncio.TimerHandle | None = None
        _fork.disconnect_in_child(self)

    @property
    def is_encrypted(self) -> bool:
        """While the connection is down, the safe answer is yes."""
        url = self.connected_url
        if url is None or url.scheme == "wss":
            return True
        return any(layer.get_extra_info("ssl_object") for layer in self._layers())

    @property
    def has_jetstream(self) -> bool:
        """Whether the connected server has its own. A leaf node may pass requests to its hub's."""
        return bool(self._server_info.get("jetstream"))

    def descriptors(self) -> list[int]:
        sockets = [layer.get_extra_info("socket") for layer in self._layers()]
        return [raw.fileno() for raw in sockets if raw]

    def route(self) -> Route | None:
        """Returns None if connecting takes more: TLS, a WebSocket, or a signed challenge."""
        layers = self._layers()
        if not layers or self.is_encrypted or self._signature_cb:
            return None
        peer = layers.pop().get_extra_info("peername")
        return Route(peer[0], peer[1], self._connect_command()) if peer else None

    async def subscribe_inline(
        self, subject: str, receive: Receiver, *, wants_headers: bool = False
    ) -> Subscription:
        """Calls `receive` as soon as a message is parsed, which saves a turn of the event loop.

        Headers are slow to parse, so by default a message gets them only if they have a status.
        """
        subscription = await self.subscribe(subject)
        self._receivers[subscription._id] = receive
        if wants_headers:
            self._with_headers.add(subscription._id)
        return subscription

    async def acknowledge_soon(self, subject: str) -> None:
        """Publishes an empty message along with the next write, which saves a system call."""
        if not self._writes_at_once():
            await self.publish(subject)
            return
        self._pending.append(f"PUB {subject} 0\r\n\r\n".encode())
        if not self._late_write:
            loop = asyncio.get_running_loop()
            self._late_write = loop.call_later(_ACK_DELAY_SECONDS, self._write_pending)

    async def ping(self, pong: asyncio.Future[bool]) -> None:
        """Sends a ping behind all that was published. Its answer sets `pong` to True."""
        await self._send_ping(pong)

    async def abort_when_stalled(self) -> None:
        """Runs until it is cancelled. After an abort, nats-py connects to the next server."""
        quiet_ticks = 0  # counted, not timed, so that a suspended process does not blame the link
        while True:
            received = self._parser.received_bytes
            sent = self._sent_bytes()
            await asyncio.sleep(_TICK_SECONDS)
            has_received = self._parser.received_bytes > received
            has_sent = self._sent_bytes() - sent >= _MIN_PROGRESS_BYTES
            quiet_ticks = 0 if has_received or has_sent else quiet_ticks + 1
            if quiet_ticks * _TICK_SECONDS >= _STALL_SECONDS:
                quiet_ticks = 0
                await self._give_up()

    def abort(self) -> None:
        """Drops the connection. Closing it would wait until all that is queued has been sent."""
        for layer in self._layers():
            with contextlib.suppress(OSError, AttributeError):  # it is closed already
                # Or the kernel would go on sending what is queued, if the link came back.
                no_linger = struct.pack("ii", 1, 0)
                raw = layer.get_extra_info("socket")
                raw.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, no_linger)
            layer.abort()

    async def _give_up(self) -> None:
        self.abort()
        if self.is_connected:
            await self._process_op_err(TimeoutError("no bytes have moved for too long"))

    def _connect_command(self) -> bytes:
        """nats-py calls this once TLS is up, so this is where to finish what it has left out.

        It does not tell the stream's new protocol about TLS. asyncio would then log a warning
        whenever the server closes its side.
        """
        for layer in self._layers():
            if layer.get_extra_info("ssl_object"):
                protocol: Any = layer.get_protocol()
                protocol._over_ssl = True
        return super()._connect_command()

    async def _process_msg(
        self, sid: int, subject: bytes, reply: bytes, data: bytes, headers: bytes
    ) -> None:
        receive = self._receivers.get(sid)
        if receive is None:
            await super()._process_msg(sid, subject, reply, data, headers)
            return
        is_wanted = headers and (headers.startswith(b"NATS/1.0 ") or sid in self._with_headers)
        parsed_headers = await self._process_headers(headers) if is_wanted else None
        try:
            await receive(self._build_message(sid, subject, reply, data, parsed_headers))
        except Exception as error:  # as for nats-py's own callbacks; it would end all reading
            await self._error_cb(error)

    async def _flush_pending(self, force_flush: bool = False) -> None:
        """Writes at once. Through nats-py's flusher task, a ping could overtake messages."""
        if self._writes_at_once():
            self._write_pending()
        else:
            await super()._flush_pending(force_flush)

    def _writes_at_once(self) -> bool:
        return self.is_connected and isinstance(self._transport, TcpTransport)

    def _write_pending(self) -> None:
        if self._late_write:
            self._late_write.cancel()
            self._late_write = None
        transport = self._transport
        if not self.is_connected or not isinstance(transport, TcpTransport):
            return
        pending = self._pending
        self._pending = []
        self._pending_data_size = 0
        writer = transport._io_writer
        if writer and not writer.is_closing():  # otherwise the reading task reports the loss
            writer.write(b"".join(pending))

    def _sent_bytes(self) -> int:
        """Returns about how many bytes the kernel has taken."""
        queued = sum(layer.get_write_buffer_size() for layer in self._layers())
        return int(self.stats["out_bytes"]) - queued

    def _layers(self) -> set[asyncio.WriteTransport]:
        """Returns the open transports: TCP's, and TLS's if it is used. A WebSocket has none."""
        transport = self._transport
        if not isinstance(transport, TcpTransport):
            return set()
        tcp = transport._bare_io_writer
        top = transport._io_writer
        if not tcp or not top or tcp.is_closing():
            return set()
        return {tcp.transport} if top.is_closing() else {tcp.transport, top.transport}
