"""JetStream's API. nats-py's own calls are not used, as they report a denial as a time-out."""

import json

from nats.aio.msg import Msg

from ._connection import Connection
from ._errors import Error
from ._retry import CannotWriteError, RetryableError
from ._wire import Map

# Values of err_code.
_NO_PEERS = 10005
_NO_CONSUMER = 10014
_OVER_LIMIT = 10023  # the server holds more than its max_file_store
_TOO_MANY_CONSUMERS = 10026
_TOO_MANY_STREAMS = 10027
_NO_MEMORY = 10028
_NO_JETSTREAM_IN_ACCOUNT = 10039
_NO_STORAGE = 10047
_INVALID_STREAM_CONFIG = 10052
_STREAM_NAME_IN_USE = 10058
_NO_STREAM = 10059
_REPLICAS_NEED_CLUSTER = 10074
_NO_JETSTREAM = 10076
_STREAM_FULL = 10077
_STREAM_TOO_LARGE = 10122  # for the account's limit on one stream
_DUPLICATE_IN_PROGRESS = 10158

_RETRYABLE = {_NO_PEERS, _NO_CONSUMER, _STREAM_NAME_IN_USE, _NO_STREAM, _DUPLICATE_IN_PROGRESS}
# These have the status of a server error, but a setting or a limit is at fault.
_PERMANENT = {
    _NO_JETSTREAM_IN_ACCOUNT,
    _INVALID_STREAM_CONFIG,
    _REPLICAS_NEED_CLUSTER,
    _NO_JETSTREAM,
}

_MORE_SPACE = (
    "give the store more space (a larger disk, or max_file_store) and restart the server, "
    "or delete a queue's streams"
)
_SPACE_REMEDIES = {
    _NO_MEMORY: _MORE_SPACE,
    _NO_STORAGE: _MORE_SPACE,
    _TOO_MANY_STREAMS: "raise the account's max_streams, or delete a queue's streams",
    _STREAM_TOO_LARGE: "raise the account's disk_max_stream_bytes",
}


class RetryableAPIError(RetryableError):
    def __init__(self, text: str, code: int) -> None:
        super().__init__(text)
        self.code = code


class StreamFullError(RetryableError):
    headline = "waiting for room in a full stream"


class ConsumerLimitError(RetryableError):
    """A consumer is freed when another client ends, or a minute after one was killed."""

    headline = "waiting for another client to finish"


class NoSpaceError(Error):
    """A stream cannot be created or enlarged, because of the server's or the account's limits."""


def parse_reply(subject: str, reply: Msg) -> Map:
    """Returns a reply's body, or raises the error in it."""
    body: Map = json.loads(reply.data)
    error = body.get("error")
    if error:
        raise _error_of(
            subject, error["code"], error.get("err_code", 0), error.get("description", "")
        )
    return body


def _error_of(subject: str, status: int, code: int, description: str) -> Error:
    cause = _write_failure(status, code, description)
    if cause:
        return CannotWriteError(cause)
    if code in _SPACE_REMEDIES:
        return NoSpaceError(f"{description}; {_SPACE_REMEDIES[code]}")
    # A cluster gives its reasons only as text, and a server that is offline may have the space.
    if code == _NO_PEERS and "insufficient storage" in description and "offline" not in description:
        return NoSpaceError(f"{description}; {_MORE_SPACE}")
    if code == _TOO_MANY_CONSUMERS:
        return ConsumerLimitError(
            "each client needs a consumer, and the account's max_consumers are all in use; "
            "raise it, or use more queues"
        )
    text = f"{subject}: {description}"
    if code == _STREAM_FULL:
        return StreamFullError(text)
    is_server_error = status >= 500 or status == 429
    if code in _RETRYABLE or (is_server_error and code not in _PERMANENT):
        return RetryableAPIError(text, code)
    return Error(text)


def _write_failure(status: int, code: int, description: str) -> str:
    """Returns why the server cannot write to its disk, or "" if an error means something else."""
    # An error of the file system has only a general code, and a text that names a file.
    path, _, cause = description.rpartition(": ")
    if status >= 500 and ("/" in path or "\\" in path):
        return cause
    if description.startswith("error creating store"):  # the server keeps the cause to its log
        return description
    if code == _OVER_LIMIT:
        return "it holds more than its limit, which by default follows from its free space"
    return ""


async def call(connection: Connection, endpoint: str, body: Map | None = None) -> Map:
    subject = connection.api_subject(endpoint)
    data = json.dumps(body).encode() if body else b""
    return parse_reply(subject, await connection.request(subject, data))


async def call_if_exists(
    connection: Connection, endpoint: str, body: Map | None = None
) -> Map | None:
    """Like `call`, but returns None if the stream or the consumer does not exist."""
    try:
        return await call(connection, endpoint, body)
    except RetryableAPIError as error:
        if error.code in (_NO_STREAM, _NO_CONSUMER):
            return None
        raise
