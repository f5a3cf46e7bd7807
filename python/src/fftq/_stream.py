"""One of a queue's four streams."""

import sys

from . import _jetstream as js
from ._connection import Connection
from ._errors import DeniedError
from ._retry import RetryableError
from ._wire import Map

_DEFAULT_BYTES = 256 << 20
_MAX_STORED_BYTES = 32 << 20
_SUBJECT_BYTES = 1280  # a stored message also holds its subject


class Stream:
    """Each method tries once. Subjects are given without the stream's prefix."""

    def __init__(self, connection: Connection, kind: str, template: "Stream | None" = None) -> None:
        """If the stream has to be created, it gets the size and the replicas of `template`."""
        self.connection = connection
        self.name = f"FFT_{kind.upper()}_{connection.access.queue}"
        self.prefix = f"fft.{kind}.{connection.access.queue}."
        self.config: Map = {}
        self.used_bytes = 0
        self._kind = kind
        self._template = template or self

    @property
    def max_bytes(self) -> int:
        return _limit(self.config["max_bytes"])

    @property
    def max_message_bytes(self) -> int:
        storable = min(self.max_bytes, _MAX_STORED_BYTES) - _SUBJECT_BYTES
        configured = _limit(self.config.get("max_msg_size", 0))
        return min(self.connection.max_payload, storable, configured)

    @property
    def is_shared(self) -> bool:
        """Whether its messages may have other readers, which is so unless it is a work queue."""
        return bool(self.config["retention"] != "workqueue")

    async def ensure(self) -> None:
        """Creates the stream if it is missing, and reads its settings and its size."""
        info = await self._info()
        if not info:
            info = await self._create()
        self.config = info["config"]
        self.used_bytes = info["state"]["bytes"]

    async def _info(self, query: Map | None = None) -> Map | None:
        return await js.call_if_exists(self.connection, f"STREAM.INFO.{self.name}", query)

    async def _create(self) -> Map:
        template_bytes = self._template.config.get("max_bytes", 0)
        config = {
            "name": self.name,
            "subjects": [self.prefix + ">"],
            "retention": "workqueue" if self._kind in ("jobs", "results") else "limits",
            "discard": "new",
            "max_bytes": template_bytes if template_bytes > 0 else _DEFAULT_BYTES,
            "num_replicas": self._template.config.get("num_replicas", 1),
            "max_consumers": 1 << 16,  # -1 would mean the server's 1,000
            "allow_msg_ttl": self._kind != "jobs",
            "allow_direct": True,
            "duplicate_window": 30 * 10**9,
        }
        try:
            return await js.call(self.connection, f"STREAM.CREATE.{self.name}", config)
        except DeniedError:
            text = f"stream {self.name} does not exist, and creating it is denied to this user"
            if self.config:  # it existed before, so another user may create it again
                raise RetryableError(text) from None
            raise DeniedError(
                f"{text}; start a worker on the queue first, with --blob-bytes"
            ) from None

    async def enlarge(self, size: int) -> None:
        config = {**self.config, "max_bytes": size}
        await js.call(self.connection, f"STREAM.UPDATE.{self.name}", config)
        await self.ensure()

    async def publish(self, subject: str, message_id: str, data: bytes, keep: int = 0) -> None:
        headers = {"Nats-Msg-Id": message_id}
        if keep and self.config.get("allow_msg_ttl"):
            headers["Nats-TTL"] = f"{keep}s"
        subject = self.prefix + subject
        try:
            reply = await self.connection.upload(subject, data, headers)
            js.parse_reply(subject, reply)
        except RetryableError:
            await self.ensure()  # the stream may be gone
            raise

    async def count(self, pattern: str) -> int:
        """Counts messages by subject. The stream's leader replies, so the count is up to date."""
        info = await self._info({"subjects_filter": self.prefix + pattern})
        if not info:
            return 0
        cluster = info.get("cluster") or {}
        if cluster.get("replicas") and not cluster.get("leader"):
            raise RetryableError(f"stream {self.name} has no leader")
        return sum((info["state"].get("subjects") or {}).values())

    async def purge(self, pattern: str) -> None:
        # In a cluster, purging a missing stream can go unanswered.
        if await self._info():
            query = {"filter": self.prefix + pattern}
            await js.call_if_exists(self.connection, f"STREAM.PURGE.{self.name}", query)


def _limit(setting: int) -> int:
    """JetStream writes 0 or -1 for a setting that has no limit."""
    return setting if setting > 0 else sys.maxsize
