"""A blocking connection that tells a dead link from a slow one, by whether bytes still move."""

import contextlib
import hashlib
import socket
import ssl
import struct
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable
from itertools import islice

from .. import _fork

_TICK_SECONDS = 1
_MAX_VIEWS_PER_SEND = 512
_READ_AHEAD_BYTES = 64
_CHUNK_BYTES = 256 << 10  # sent at a time where Python times the calls


class Channel:
    """One thread at a time uses it, but any thread may call `interrupt`."""

    def __init__(self, host: str, port: int, limit_seconds: int) -> None:
        self._socket = socket.create_connection((host, port), limit_seconds)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        if sys.platform == "linux":
            # BBR misjudges a link at each burst, and then leaves a quarter of a slow one unused.
            with contextlib.suppress(OSError):  # any congestion control gets the samples across
                self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_CONGESTION, b"cubic")
        self._limit_seconds = limit_seconds
        self._kernel_times_calls = False
        self._scratch = memoryview(bytearray(_READ_AHEAD_BYTES))
        self._read_ahead = b""
        self._closing = threading.Lock()
        _fork.disconnect_in_child(self)

    def descriptors(self) -> list[int]:
        return [self._socket.fileno()]

    def start_tls(self, certificate_hash: bytes) -> None:
        """Accepts only the certificate with that SHA-256. No authority has signed it."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.minimum_version = ssl.TLSVersion.TLSv1_3
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
        with self._closing:
            secure = context.wrap_socket(self._socket, do_handshake_on_connect=False)
            self._socket = secure
        secure.do_handshake()
        if hashlib.sha256(secure.getpeercert(binary_form=True) or b"").digest() != certificate_hash:
            raise ConnectionError("its certificate is not the one in the offer")

    def start_plain(self) -> None:
        """Has the kernel time the calls, so that one can move a whole array without the GIL."""
        if sys.platform == "win32":
            return
        tick = struct.pack("ll", _TICK_SECONDS, 0)
        self._socket.settimeout(None)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, tick)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, tick)
        self._kernel_times_calls = True

    def set_limit(self, seconds: int) -> None:
        """Sets how long nothing may move before a call raises TimeoutError."""
        self._limit_seconds = seconds
        if not self._kernel_times_calls:
            self._socket.settimeout(seconds)

    def send(self, views: Iterable[memoryview | bytes]) -> None:
        unsent = deque(filter(None, views))
        while unsent:
            if self._kernel_times_calls:
                batch = list(islice(unsent, _MAX_VIEWS_PER_SEND))
                sent = self._wait_for(self._socket.sendmsg, batch)
            else:
                sent = self._socket.send(unsent[0][:_CHUNK_BYTES])
            while unsent and sent >= len(unsent[0]):
                sent -= len(unsent.popleft())
            if sent:
                unsent[0] = memoryview(unsent[0])[sent:]

    def receive_into(self, memory: memoryview) -> None:
        early = self._read_ahead[: len(memory)]
        self._read_ahead = self._read_ahead[len(early) :]
        memory[: len(early)] = early
        memory = memory[len(early) :]
        while memory:
            flags = socket.MSG_WAITALL if self._kernel_times_calls else 0
            memory = memory[self.receive_some(memory, flags) :]

    def receive_some(self, memory: memoryview, flags: int = 0) -> int:
        """Returns how many bytes it has put in `memory`. It skips what `receive` has read ahead."""
        received = self._wait_for(self._socket.recv_into, memory, 0, flags)
        if not received:
            raise ConnectionError("it hung up")
        return received

    def receive(self, size: int) -> bytes:
        """Returns a few bytes. It reads ahead, so signals that come together take one call."""
        while len(self._read_ahead) < size:
            self._read_ahead += self._scratch[: self.receive_some(self._scratch)]
        wanted = self._read_ahead[:size]
        self._read_ahead = self._read_ahead[size:]
        return wanted

    def interrupt(self) -> None:
        """Makes the call under way fail, and all later ones."""
        with self._closing, contextlib.suppress(OSError):  # it is closed already
            # SSLSocket's own method would switch TLS off under the other thread.
            socket.socket.shutdown(self._socket, socket.SHUT_RDWR)

    def close(self) -> None:
        with self._closing:
            with contextlib.suppress(OSError):  # it is closed already
                # What is still queued is of no use, and would hold up a slow link.
                no_linger = struct.pack("ii", 1, 0)
                self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, no_linger)
            self._socket.close()

    def _wait_for(self, move: Callable[..., int], *args: object) -> int:
        """Repeats a call that the kernel ends after a tick, until it moves some bytes."""
        for _ in range(self._limit_seconds // _TICK_SECONDS):
            try:
                return move(*args)
            except BlockingIOError:
                continue
        raise TimeoutError(f"no bytes have moved for {self._limit_seconds} s")
