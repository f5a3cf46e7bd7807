"""Retries after errors that may go away by themselves."""

import asyncio
import contextlib
import logging
import math
import random
import time
from collections.abc import Awaitable, Callable, Iterator
from contextvars import ContextVar
from typing import TypeVar

from ._errors import Error

T = TypeVar("T")
log = logging.getLogger("fftq")

# How long the server may take over a request. It never answers while a cluster elects a leader.
REQUEST_SECONDS = 2.0

_FIRST_PAUSE_SECONDS = 0.01
_MAX_PAUSE_SECONDS = 0.5
_SECONDS_BETWEEN_WARNINGS = 30

_deadline: ContextVar[float] = ContextVar("deadline", default=math.inf)


class RetryableError(Error):
    """Trying again may help."""

    headline = "waiting"  # begins the warning about a long wait


class NoRespondersError(RetryableError):
    """Nothing is subscribed to a request's subject."""


class CannotWriteError(RetryableError):
    """Once a write to its disk has failed, a stream stores nothing until its server restarts."""

    headline = "waiting for the server's disk"

    def __init__(self, cause: str) -> None:
        super().__init__(
            f"the server cannot write to its disk ({cause}); free some space there: "
            "`fftq server` then recovers by itself, and any other NATS server needs a restart"
        )


@contextlib.contextmanager
def retrying_until(deadline: float) -> Iterator[None]:
    """After this monotonic time, the block and its tasks raise TimeoutError in place of a retry."""
    earlier = _deadline.set(deadline)
    try:
        yield
    finally:
        _deadline.reset(earlier)


class Retrier:
    def __init__(self) -> None:
        self.last_warning = ""
        self._next_warnings: dict[str, float] = {}  # by headline

    async def __call__(self, attempt: Callable[[], Awaitable[T]]) -> T:
        """Repeats an attempt while its error is retryable. It logs the reason for a long wait."""
        start = time.monotonic()
        pause = _FIRST_PAUSE_SECONDS
        while True:
            try:
                return await attempt()
            except RetryableError as error:
                now = time.monotonic()
                if now > _deadline.get():
                    raise TimeoutError(f"the time is up, and {error}") from None
                if now > max(start + REQUEST_SECONDS, self._next_warnings.get(error.headline, 0)):
                    self._next_warnings[error.headline] = now + _SECONDS_BETWEEN_WARNINGS
                    self.last_warning = str(error)
                    log.warning("%s: %s", error.headline, error)
            await asyncio.sleep(pause * random.uniform(0.5, 1.5))
            pause = min(2 * pause, _MAX_PAUSE_SECONDS)
