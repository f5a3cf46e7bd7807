"""The client's side of one job's samples."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from .._flow import Slot, Window
from .channel import Channel
from .dialer import Dialer, Listener
from .offer import Offer

# The signals that a worker sends.
_WAIT = b"W"
_SEND = b"S"
_RECEIVED = b"R"
_OUTPUT = b"O"
_END = b"E"

_STALL_SECONDS = 15
_MAX_TURN_SECONDS = 8  # that inputs wait for the link; the worker waits for them much longer
# How long inputs should take to reach one worker. A slow link is best used by one at a time.
_SENDING_SECONDS = 0.25


@dataclass(kw_only=True, eq=False)
class Transfer:
    dialer: Dialer
    offer: Offer
    wants_tls: bool  # even if the offer does not ask for it
    sending: Window  # of the inputs that all transfers are writing
    sending_to_worker: Window  # of those that are for this worker
    samples: list[memoryview] | None  # None if the job has no direct input
    output_sizes: range  # in bytes; only a table of peaks has more than one
    allocate: Callable[[int], memoryview]  # returns the memory for an output of that size
    on_accepted: Callable[[], object]
    on_inputs_received: Callable[[], object]
    on_output: Callable[[memoryview], object]
    output: memoryview | None = None  # once it has come

    _lock: threading.Lock = field(default_factory=threading.Lock)
    _may_send: threading.Event = field(default_factory=threading.Event)
    _channel: Channel | None = None
    _is_aborted: bool = False

    def run(self) -> bool:
        """Sends the inputs, and reports whether an output came. If not, the job's result says why.

        It raises OSError if the transfer does not take place, or breaks.
        """
        offer = self.offer
        uses_tls = self.wants_tls or offer.needs_tls
        listener = Listener(offer.host, offer.port, offer.certificate, uses_tls)
        channel = self.dialer.accept(listener, offer, self._use)
        try:
            self.on_accepted()
            channel.set_limit(_STALL_SECONDS)
            has_output = self._send_inputs(channel) and self._receive_output(channel)
            self._use(None)
        except BaseException:
            channel.close()
            raise
        self.dialer.keep(listener, channel)
        if self.output is not None:
            self.on_output(self.output)
        return has_output

    def abort(self) -> bool:
        """Makes `run` fail, from another thread. Reports whether it may still use the arrays."""
        with self._lock:
            self._is_aborted = True
            self._may_send.set()
            if self._channel:
                self._channel.interrupt()
            return self._channel is not None

    def _use(self, channel: Channel | None) -> None:
        with self._lock:
            if self._is_aborted:
                raise ConnectionAbortedError("the call was cancelled")
            self._channel = channel

    def _send_inputs(self, channel: Channel) -> bool:
        """Returns False if the worker has ended the transfer."""
        if self.samples is not None:
            if not _expect(channel, _SEND):
                return False
            size = sum(map(len, self.samples))
            deadline = time.monotonic() + _MAX_TURN_SECONDS
            to_worker = self._wait_for_turn(self.sending_to_worker, size, deadline)
            to_all = self._wait_for_turn(self.sending, size, deadline)
            try:
                channel.send(self.samples)
                if not _expect(channel, _RECEIVED):
                    return False
                to_all.done()
                to_worker.done(_SENDING_SECONDS)
            finally:
                to_all.cancel()
                to_worker.cancel()
        self.on_inputs_received()
        return True

    def _wait_for_turn(self, window: Window, size: int, deadline: float) -> Slot:
        """Returns a slot once it has its turn, or else at the deadline or an abort."""
        slot = window.reserve(size, self._may_send.set)
        while not slot.sent and not self._is_aborted and time.monotonic() < deadline:
            self._may_send.wait(deadline - time.monotonic())
            self._may_send.clear()
        return slot

    def _receive_output(self, channel: Channel) -> bool:
        if not _expect(channel, _OUTPUT):
            return False
        announced = int.from_bytes(channel.receive(8), "little")
        if announced not in self.output_sizes:
            text = f"it announced an output of {announced} bytes, and the job's has"
            raise ConnectionError(f"{text} {self.output_sizes[-1]}")
        memory = self.allocate(announced)
        channel.receive_into(memory)
        self.output = memory
        return True


def _expect(channel: Channel, wanted: bytes) -> bool:
    """Waits for a signal. Returns False if the worker ends the transfer in good order instead."""
    signal = _WAIT
    while signal == _WAIT:
        signal = channel.receive(1)
    if signal not in (wanted, _END):
        raise ConnectionError(f"it sent {signal!r} where {wanted!r} belongs")
    return signal == wanted
