"""The optional stream of batches' records and cancellations. docs/protocol.md describes it."""

import json
from dataclasses import dataclass
from functools import partial

from . import _jetstream as js
from ._batch_key import BatchKey
from ._connection import NOT_FOUND, Connection, status_of
from ._optional import OptionalRequest
from ._retry import NoRespondersError, RetryableError
from ._stream import Stream
from ._wire import Map

_CANCELLED_SECONDS = 7 * 86400  # how long a suspended producer can still learn of it
_STREAM_SETTINGS = {
    "discard": "old",
    "max_bytes": 2 << 20,
    "max_msg_size": 8 << 10,
    "max_msgs_per_subject": 1,
    "max_consumers": -1,
}


@dataclass(frozen=True)
class Cancellation:
    batch: BatchKey
    by: str
    position: int  # in the stream


class BatchLog:
    """Each method tries once. It raises DeniedError if the user's permissions are too old."""

    def __init__(self, connection: Connection, template: Stream, queue: str = "") -> None:
        self._connection = connection
        self._stream = Stream(connection, "batches", template, _STREAM_SETTINGS, queue=queue)
        self._reading = OptionalRequest()
        self._writing = OptionalRequest()
        self._creating = OptionalRequest()
        self._purging = OptionalRequest()

    async def write_record(self, batch: BatchKey, record: Map, seconds: int) -> None:
        """Stores or replaces a record, for so long. It creates the stream if that is missing."""
        await self._write(_record_subject(batch), record, seconds)

    async def write_cancellation(self, batch: BatchKey, cancellation: Map) -> None:
        await self._write(f"{batch.group}.cancel.{batch.call}", cancellation, _CANCELLED_SECONDS)

    async def _write(self, subject: str, entry: Map, seconds: int) -> None:
        subject = self._stream.prefix + subject
        headers = {"Nats-TTL": f"{seconds}s"}
        publish = partial(self._connection.request, subject, json.dumps(entry).encode(), headers)

        try:
            reply = await self._writing(publish)
        except NoRespondersError:
            await self._creating(self._stream.create)
            reply = await publish()
        js.parse_reply(subject, reply)

    async def remove_record(self, batch: BatchKey) -> None:
        subject = _record_subject(batch)
        await self._connection.wait_for_requests(subject)
        await self._purging(partial(self._stream.purge_unchecked, subject))

    async def next_cancellation(self, group: str, position: int) -> Cancellation | None:
        """Returns a group's first cancellation beyond a position, if there is one."""
        stream = self._stream
        subject = self._connection.api_subject(f"DIRECT.GET.{stream.name}")
        query = {"seq": position + 1, "next_by_subj": f"{stream.prefix}{group}.cancel.*"}
        data = json.dumps(query).encode()
        try:
            reply = await self._reading(
                partial(self._connection.request, subject, data, wants_headers=True)
            )
        except NoRespondersError:  # there is no stream
            return None
        if status_of(reply) == NOT_FOUND:
            return None
        headers = reply.headers or {}
        found = headers.get("Nats-Sequence", "")
        if not found.isdecimal() or int(found) <= position:
            raise RetryableError(f"{stream.name} cannot be read now")
        call = headers.get("Nats-Subject", "").rpartition(".")[2]
        return Cancellation(BatchKey(group, call), _canceller_of(reply.data), int(found))


def _record_subject(batch: BatchKey) -> str:
    return f"{batch.group}.record.{batch.call}"


def _canceller_of(entry: bytes) -> str:
    """A cancellation counts whatever it holds."""
    try:
        return str(json.loads(entry)["by"])
    except (KeyError, RecursionError, TypeError, ValueError):
        return ""
