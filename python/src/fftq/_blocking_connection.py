"""A NATS connection with just enough of the protocol to make one request at a time, and wait."""

import json
import uuid

from ._direct import Channel
from ._link import Route

_SILENCE_SECONDS = 2  # after which a request is given up
_BUFFER_BYTES = 512 << 10  # more than the reply to any call


class BlockingConnection:
    """One thread at a time uses it, but any thread may call `interrupt`.

    Every failure is an OSError, and the connection must then be closed.
    """

    def __init__(self, route: Route, inbox_prefix: str) -> None:
        self.route = route
        self._inbox = f"{inbox_prefix}.{uuid.uuid4().hex}.reply".encode()
        self._requests = 0
        self._buffer = bytearray(_BUFFER_BYTES)
        self._memory = memoryview(self._buffer)
        self._start = 0  # of the bytes in the buffer that have not been read yet
        self._end = 0
        self._channel = Channel(route.host, route.port, _SILENCE_SECONDS)

    def log_in(self) -> None:
        """Does not wait to be accepted. If it is not, the first request fails."""
        self._channel.start_plain()
        verb, _, info = self._read_line().partition(b" ")
        try:
            is_plain = verb == b"INFO" and not json.loads(info).get("tls_required")
        except (AttributeError, ValueError):
            is_plain = False
        if not is_plain:
            raise ConnectionError("it is no longer a NATS server without TLS")
        subscribe = b"SUB %b.* 1\r\n" % self._inbox
        self._channel.send([self.route.connect_command, subscribe])

    def request(self, subject: bytes, head: bytes, tail: memoryview) -> memoryview:
        """Sends a message that is given in two parts. The reply is valid until the next request."""
        self._requests += 1
        reply_subject = b"%b.%d" % (self._inbox, self._requests)
        command = b"PUB %b %b %d\r\n" % (subject, reply_subject, len(head) + len(tail))
        self._channel.send([command + head, tail, b"\r\n"])
        while True:
            line = self._read_line()
            if line.startswith((b"MSG ", b"HMSG ")):
                fields = line.split()
                payload = self._read_payload(fields)
                if fields[1] == reply_subject:  # and not a second reply to an earlier request
                    return payload
            elif line == b"PING":
                self._channel.send([b"PONG\r\n"])
            elif not line.startswith(b"INFO "):
                raise ConnectionError(f"the server said {line[:200]!r}")

    def interrupt(self) -> None:
        """Makes the request under way fail, and all later ones."""
        self._channel.interrupt()

    def close(self) -> None:
        self._channel.close()

    def _read_payload(self, fields: list[bytes]) -> memoryview:
        """Reads what follows the line `MSG ... size` or `HMSG ... header_size size`."""
        has_headers = fields[0] == b"HMSG"
        sizes = fields[-2:] if has_headers else [b"0", fields[-1]]
        if not all(map(bytes.isdigit, sizes)):
            raise ConnectionError("the server sent a message with no size")
        header_size, size = map(int, sizes)
        while self._end - self._start < size + 2:
            self._receive_more()
        message = self._memory[self._start : self._start + size]
        self._start += size + 2
        if has_headers and bytes(message[:header_size]).startswith(b"NATS/1.0 503"):
            raise ConnectionError("no worker takes calls")
        return message[header_size:]

    def _read_line(self) -> bytes:
        while (end := self._buffer.find(b"\r\n", self._start, self._end)) < 0:
            self._receive_more()
        line = bytes(self._memory[self._start : end])
        self._start = end + 2
        return line

    def _receive_more(self) -> None:
        unread = self._end - self._start
        if unread == _BUFFER_BYTES:
            raise ConnectionError(f"the server sent a message of over {_BUFFER_BYTES} bytes")
        if self._start:
            self._memory[:unread] = self._memory[self._start : self._end]
            self._start = 0
        self._end = unread + self._channel.receive_some(self._memory[unread:])
