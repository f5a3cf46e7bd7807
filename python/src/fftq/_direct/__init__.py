"""Carries a job's samples over a TCP connection to its worker. docs/protocol.md has the bytes.

A transfer blocks, and runs in a thread. It spends nearly all its time in a few system calls, which
release the GIL, so transfers run side by side.
"""

from .channel import Channel
from .dialer import Dialer, UnreachableError
from .offer import Offer, decode_offer
from .transfer import Transfer

__all__ = ["Channel", "Dialer", "Offer", "Transfer", "UnreachableError", "decode_offer"]
