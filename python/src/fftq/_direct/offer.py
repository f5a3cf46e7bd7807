"""A worker's offer, which tells a client where and how to hand a job's samples over."""

from dataclasses import dataclass, field

import msgpack

from .._wire import Map

SECRET_BYTES = 16
_LENGTHS = {"id": SECRET_BYTES, "proof": SECRET_BYTES, "ticket": SECRET_BYTES, "certificate": 32}


@dataclass(frozen=True, kw_only=True)
class Offer:
    meta: Map  # the job's
    key: str  # the result's
    host: str
    port: int
    needs_tls: bool
    certificate: bytes  # its SHA-256
    id: bytes = field(repr=False)
    proof: bytes = field(repr=False)
    ticket: bytes = field(repr=False)

    @property
    def address(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{host}:{self.port}"


def decode_offer(message: bytes) -> Offer | None:
    """Returns None for anything but an offer, such as a worker's test of its permissions."""
    try:
        keys = msgpack.unpackb(message)
        host, _, port = keys["address"].rpartition(":")
        offer = Offer(
            meta=dict(keys["meta"]),
            key=keys["key"],
            host=host.strip("[]"),
            port=int(port),
            needs_tls=bool(keys.get("tls")),
            **{name: keys[name] for name in _LENGTHS},
        )
    except (AttributeError, LookupError, TypeError, ValueError):
        return None
    for name, length in _LENGTHS.items():
        if not isinstance(keys[name], bytes) or len(keys[name]) != length:
            return None
    return offer if 0 < offer.port < 1 << 16 else None
