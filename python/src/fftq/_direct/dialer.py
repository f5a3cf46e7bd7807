"""A client's connections to workers, which it keeps for the next transfer."""

import hmac
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from .channel import Channel
from .offer import SECRET_BYTES, Offer

_GREETING = b"FFTQ\x01"
_FIRST_DIAL_SECONDS = 2  # short, because a batch waits for it behind a firewall that drops packets
_HANDSHAKE_SECONDS = 10  # a later dial may wait behind samples on a slow link
_KEPT_SECONDS = 30  # half the time after which a worker closes an idle connection


class UnreachableError(ConnectionError):
    """The error of a listener that this client has never reached."""


class Listener(NamedTuple):
    """Identifies a listener. A worker that restarts on the same port has another certificate."""

    host: str
    port: int
    certificate: bytes
    uses_tls: bool


class _Idle(NamedTuple):
    channel: Channel
    since: float


class Dialer:
    """Threads may share it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        # There is an entry, which may be empty, for each listener that has been reached.
        self._idle: dict[Listener, list[_Idle]] = {}
        self._is_closed = False

    def accept(
        self, listener: Listener, offer: Offer, on_channel: Callable[[Channel], None]
    ) -> Channel:
        """Returns a connection on which the worker has been shown the offer's ticket.

        `on_channel` gets each connection before it is used, so that it can be interrupted.
        """
        with self._lock:
            was_reached = listener in self._idle
            idle = self._idle.get(listener)
            kept = idle.pop().channel if idle else None
        if kept:
            try:
                on_channel(kept)
                kept.set_limit(_HANDSHAKE_SECONDS)
                _show_ticket(kept, offer)
                return kept
            except OSError:
                kept.close()  # the worker may have closed it meanwhile

        try:
            limit = _HANDSHAKE_SECONDS if was_reached else _FIRST_DIAL_SECONDS
            channel = _dial(listener, offer, limit, on_channel)
        except (OSError, ValueError) as error:  # a malformed host name gives a ValueError
            if was_reached:
                raise
            raise UnreachableError(str(error)) from None
        with self._lock:
            self._idle.setdefault(listener, [])
        return channel

    def keep(self, listener: Listener, channel: Channel) -> None:
        """Takes back a connection whose transfer has finished."""
        with self._lock:
            if not self._is_closed:
                self._idle[listener].append(_Idle(channel, time.monotonic()))
                return
        channel.close()

    def close_unused(self) -> None:
        """Closes the connections that have been idle for long."""
        oldest_kept = time.monotonic() - _KEPT_SECONDS
        with self._lock:
            for idle in self._idle.values():
                while idle and idle[0].since < oldest_kept:
                    idle.pop(0).channel.close()

    def close(self) -> None:
        """Closes the idle connections, and the others when they come back."""
        with self._lock:
            self._is_closed = True
            for idle in self._idle.values():
                while idle:
                    idle.pop().channel.close()


def _dial(
    listener: Listener, offer: Offer, limit_seconds: int, on_channel: Callable[[Channel], None]
) -> Channel:
    channel = Channel(listener.host, listener.port, limit_seconds)
    try:
        on_channel(channel)
        if listener.uses_tls:
            channel.start_tls(listener.certificate)
        else:
            channel.start_plain()
        _show_ticket(channel, offer)
    except BaseException:
        channel.close()
        raise
    return channel


def _show_ticket(channel: Channel, offer: Offer) -> None:
    """Sends the ticket, but only once the listener has proved that it made the offer."""
    channel.send([memoryview(_GREETING + offer.id)])
    if not hmac.compare_digest(channel.receive(SECRET_BYTES), offer.proof):
        raise ConnectionError("what listens there has not made the offer")
    channel.send([memoryview(offer.ticket)])
