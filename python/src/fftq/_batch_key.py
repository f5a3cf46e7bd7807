"""The names of batches: their ids, and the tags that are theirs. See docs/protocol.md."""

import hashlib
import re
import secrets
from dataclasses import dataclass

WHOLE_GROUP = "all"
DETACHED = "detached."
_PLAIN = "plain."  # makes a group of the name of a client of 0.1.0

_NAME_LETTERS = "abcdefghijklmnopqrstuvwxyz234567"
_ATTACHED_TAG = re.compile(r"(attached\.[A-Z2-7]{26})(?:\.([0-9]{1,20}))?")
_DETACHED_TAG = re.compile(r"(detached\.[a-z2-7]{26})(?:\..+)?")
_PLAIN_TAG = re.compile(r"([A-Z2-7]{26}|[0-9a-f]{32})(?:\.[0-9]{1,20})?")
_ID = re.compile(r"([a-z2-7]{26})(?:\.([0-9]{1,20}))?")
OLD_PYTHON_ID = re.compile(r"[0-9a-f]{32}")


@dataclass(frozen=True)
class BatchKey:
    group: str  # attached.NAME, detached.ID or plain.NAME
    call: str = WHOLE_GROUP  # or the number of one call of a client

    @property
    def tag(self) -> str:
        """What the batch's tags are, or begin with before a further dot."""
        return self._full_name.removeprefix(_PLAIN)

    @property
    def id(self) -> str:
        """As `fftq batches` shows it."""
        return self._full_name.partition(".")[2].lower()

    @property
    def is_detached(self) -> bool:
        return self.group.startswith(DETACHED)

    @property
    def whole(self) -> "BatchKey":
        return BatchKey(self.group)

    @property
    def _full_name(self) -> str:
        return self.group if self.call == WHOLE_GROUP else f"{self.group}.{self.call}"


def new_name() -> str:
    return "".join(secrets.choice(_NAME_LETTERS) for _ in range(26))


def consumer_name(owner: str) -> str:
    """Names the consumer of the tags `owner.*`. Workers look for it to tell if its client lives."""
    return "results_" + hashlib.sha256(f"{owner}.*".encode()).hexdigest()[:24]


def key_of_tag(tag: str) -> BatchKey | None:
    """Returns the narrowest batch that a tag can belong to, or None if it is not one of fftq's."""
    if match := _ATTACHED_TAG.fullmatch(tag):
        return BatchKey(match[1], match[2] or WHOLE_GROUP)
    if match := _DETACHED_TAG.fullmatch(tag):
        return BatchKey(match[1])
    if match := _PLAIN_TAG.fullmatch(tag):
        return BatchKey(_PLAIN + match[1])
    return None


def keys_of_id(batch_id: str) -> list[BatchKey]:
    """Returns the batches that an id can stand for. It does not show whether one is detached."""
    if not isinstance(batch_id, str):
        raise TypeError(f"the id is {batch_id!r:.64}; use a text, such as a future's batch_id")
    if OLD_PYTHON_ID.fullmatch(batch_id):
        return [BatchKey(_PLAIN + batch_id)]
    match = _ID.fullmatch(batch_id)
    if not match:
        found = f"{batch_id!r:.64} is not a batch's id, which is 26 small letters and digits"
        raise ValueError(f"{found}; batches() lists them")
    attached = BatchKey(f"attached.{match[1].upper()}", match[2] or WHOLE_GROUP)
    if match[2]:
        return [attached]
    return [BatchKey(DETACHED + batch_id), attached, BatchKey(_PLAIN + batch_id.upper())]


def detached_key(batch_id: str) -> BatchKey:
    key = keys_of_id(batch_id)[0]
    if not key.is_detached:
        raise ValueError(f"batch {batch_id} is not detached, so its output goes to its client")
    return key
