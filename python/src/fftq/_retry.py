"""Retries after errors that may go away by themselves."""

import asyncio
import logging
import random
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from ._errors import Error

T = TypeVar("T")
log = logging.getLogger("fftq")

# How long the server may take over a request. It never answers while a cluster elects a leader.
REQUEST_SECONDS = 2.0

_FIRST_PAUSE_SECONDS = 0.01
_MAX_PAUSE_SECONDS = 0.5
_SECONDS_BETWEEN_WARNINGS = 30


class RetryableError(Error):
    """Trying again may help."""


class Retrier:
    def __init__(self) -> None:
        self._next_warning = 0.0

    async def __call__(self, attempt: Callable[[], Awaitable[T]]) -> T:
        """Repeats an attempt while its error is retryable. It logs the reason for a long wait."""
        start = time.monotonic()
        pause = _FIRST_PAUSE_SECONDS
        while True:
            try:
                return await attempt()
            except RetryableError as error:
                now = time.monotonic()
                if now > max(start + REQUEST_SECONDS, self._next_warning):
                    self._next_warning = now + _SECONDS_BETWEEN_WARNINGS
                    log.warning("waiting: %s", error)
            await asyncio.sleep(pause * random.uniform(0.5, 1.5))
            pause = min(2 * pause, _MAX_PAUSE_SECONDS)
