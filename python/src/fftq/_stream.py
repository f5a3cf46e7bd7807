"""One of a queue's streams."""

import contextlib
import sys
import uuid
from functools import partial

from . import _jetstream as js
from ._connection import Connection
from ._errors import DeniedError, Error
from ._optional import OptionalRequest
from ._retry import CannotWriteError, RetryableError
from ._wire import Map

_DEFAULT_BYTES = 256 << 20
_MAX_STORED_BYTES = 32 << 20
_SUBJECT_BYTES = 1280  # a stored message also holds its subject
# The description of a stream that a worker has shrunk, because it may not delete it.
_PLACEHOLDER = "fftq: this stream's queue did not fit in the store"


class Stream:
    """Each method tries once. Subjects are given without the stream's prefix."""

    def __init__(
        self,
        connection: Connection,
        kind: str,
        template: "Stream | None" = None,
        settings: Map | None = None,
        *,
        queue: str = "",
    ) -> None:
        """If it has to be created, it gets `template`'s size and replicas, and then `settings`.

        By default it is of the connection's own queue.
        """
        queue = queue or connection.access.queue
        self.connection = connection
        self.name = f"FFT_{kind.upper()}_{queue}"
        self.prefix = f"fft.{kind}.{queue}."
        self.config: Map = {}
        self.used_bytes = 0
        self._kind = kind
        self._template = template or self
        self._settings = settings or {}
        self._probing = OptionalRequest()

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
        info = await self.info() or await self.create()
        if info["config"].get("description") == _PLACEHOLDER:
            restored = {**info["config"], "description": "", "max_bytes": self._new_bytes}
            with contextlib.suppress(DeniedError):
                info = await self._configure("UPDATE", restored)
        self.config = info["config"]
        self.used_bytes = info["state"]["bytes"]

    async def exists(self) -> bool:
        return await self.info() is not None

    async def delete_if_empty(self) -> None:
        info = await self.info()
        if info and not info["state"]["messages"]:
            await js.call_if_exists(self.connection, f"STREAM.DELETE.{self.name}")

    async def fullness(self) -> float:
        """Returns how full it is now, from 0 to 1. It creates nothing."""
        info = await self.info()
        return float(info["state"]["bytes"] / _limit(info["config"]["max_bytes"])) if info else 0

    async def check_disk(self) -> None:
        """Raises CannotWriteError if the stream is known to have failed to write.

        Such a stream answers no publisher, and its info looks healthy. Purging a subject that no
        message has is the one request that changes nothing, and that gets the write error.
        """
        try:
            info = await self.info()
            # A replica that cannot write leaves the stream to the others.
            if info and info["config"]["num_replicas"] == 1:
                await self._probing(partial(self.purge_unchecked, f"probe.{uuid.uuid4().hex}"))
        except CannotWriteError:
            raise
        except Error:
            return  # nothing is known of the disk

    async def info(self, query: Map | None = None) -> Map | None:
        return await js.call_if_exists(self.connection, f"STREAM.INFO.{self.name}", query)

    @property
    def _new_bytes(self) -> int:
        template_bytes: int = self._template.config.get("max_bytes", 0)
        return template_bytes if template_bytes > 0 else _DEFAULT_BYTES

    async def _configure(self, verb: str, config: Map) -> Map:
        try:
            return await js.call(self.connection, f"STREAM.{verb}.{self.name}", config)
        except js.ConsumerLimitError:
            if config["max_consumers"] == -1:
                raise
        except js.NoSpaceError as error:
            size = f"{config['max_bytes'] / 2**20:.4g} MiB"
            text = f"the server has no room to reserve {size} for stream {self.name}: {error}"
            raise js.NoSpaceError(text) from None
        return await self._configure(verb, {**config, "max_consumers": -1})  # the account's limit

    async def create(self) -> Map:
        config = {
            "name": self.name,
            "subjects": [self.prefix + ">"],
            "retention": "workqueue" if self._kind in ("jobs", "results") else "limits",
            "discard": "new",
            "max_bytes": self._new_bytes,
            "num_replicas": self._template.config.get("num_replicas", 1),
            "max_consumers": 1 << 16,  # -1 would mean the server's 1,000
            "allow_msg_ttl": self._kind != "jobs",
            "allow_direct": True,
            "duplicate_window": 30 * 10**9,
            **self._settings,
        }
        try:
            return await self._configure("CREATE", config)
        except DeniedError:
            text = f"stream {self.name} does not exist, and creating it is denied to this user"
            if self.config:  # it existed before, so another user may create it again
                raise RetryableError(text) from None
            raise DeniedError(
                f"{text}; start a worker on the queue first, with --blob-bytes"
            ) from None

    async def enlarge(self, size: int) -> None:
        await self._configure("UPDATE", {**self.config, "max_bytes": size})
        await self.ensure()

    async def publish(self, subject: str, message_id: str, data: bytes, keep: int = 0) -> None:
        headers = {"Nats-Msg-Id": message_id}
        if keep and self.config.get("allow_msg_ttl"):
            headers["Nats-TTL"] = f"{keep}s"
        subject = self.prefix + subject
        try:
            reply = await self.connection.upload(subject, data, headers)
            js.parse_reply(subject, reply)
        except RetryableError as error:
            await self.ensure()  # the stream may be gone
            if not isinstance(error, js.StreamFullError):
                await self.check_disk()
            raise

    async def count(self, pattern: str) -> int:
        return sum((await self.count_by_subject(pattern)).values())

    async def count_by_subject(self, pattern: str) -> dict[str, int]:
        """The stream's leader replies, so the counts are up to date."""
        info = await self.info({"subjects_filter": self.prefix + pattern})
        if not info:
            return {}
        cluster = info.get("cluster") or {}
        if cluster.get("replicas") and not cluster.get("leader"):
            raise RetryableError(f"stream {self.name} has no leader")
        counts = info["state"].get("subjects") or {}
        return {subject.removeprefix(self.prefix): count for subject, count in counts.items()}

    async def purge(self, pattern: str) -> None:
        # In a cluster, purging a missing stream can go unanswered.
        if await self.info():
            await self.purge_unchecked(pattern)

    async def purge_unchecked(self, pattern: str) -> None:
        """Like `purge`, for a stream that is known to exist."""
        # With the first token spelt out, NATS can lose other messages that consumers hold.
        query = {"filter": "*." + self.prefix.partition(".")[2] + pattern}
        await js.call_if_exists(self.connection, f"STREAM.PURGE.{self.name}", query)


def _limit(setting: int) -> int:
    """JetStream writes 0 or -1 for a setting that has no limit."""
    return setting if setting > 0 else sys.maxsize
