"""JetStream's API. nats-py's own calls are not used, as they report a denial as a time-out."""

import json

from nats.aio.msg import Msg

from ._connection import Connection
from ._errors import Error
from ._retry import RetryableError
from ._wire import Map

# Values of err_code.
_NO_PEERS = 10005
_NO_CONSUMER = 10014
_STREAM_NAME_IN_USE = 10058
_NO_STREAM = 10059
STREAM_FULL = 10077
_DUPLICATE_IN_PROGRESS = 10158

_RETRYABLE = {_NO_PEERS, _NO_CONSUMER, _STREAM_NAME_IN_USE, _NO_STREAM, _DUPLICATE_IN_PROGRESS}
# These have the status of a server error, but a setting or a limit is at fault.
_PERMANENT = {10028, 10039, 10047, 10052, 10074, 10076}


class RetryableAPIError(RetryableError):
    def __init__(self, text: str, code: int) -> None:
        super().__init__(text)
        self.code = code


def parse_reply(subject: str, reply: Msg) -> Map:
    """Returns a reply's body, or raises the error in it."""
    body: Map = json.loads(reply.data)
    error = body.get("error")
    if not error:
        return body
    code = error.get("err_code", 0)
    text = f"{subject}: {error.get('description')}"
    is_server_error = error["code"] >= 500 or error["code"] == 429
    if code in _RETRYABLE or (is_server_error and code not in _PERMANENT):
        raise RetryableAPIError(text, code)
    raise Error(text)


async def call(connection: Connection, endpoint: str, body: Map | None = None) -> Map:
    subject = f"$JS.API.{endpoint}"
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
