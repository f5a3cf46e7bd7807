"""Requests that a client can do without, and that its user's permissions may not allow."""

import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from ._errors import DeniedError

T = TypeVar("T")

_DENIED_SECONDS = 60


class OptionalRequest:
    """One kind of request. After a denial it is not made for a while, as the server logs each."""

    def __init__(self) -> None:
        self._denial = ""
        self._denied_until = 0.0

    async def __call__(self, attempt: Callable[[], Awaitable[T]]) -> T:
        if time.monotonic() < self._denied_until:
            raise DeniedError(self._denial)
        try:
            return await attempt()
        except DeniedError as error:
            self._denial = str(error)
            self._denied_until = time.monotonic() + _DENIED_SECONDS
            raise
