"""A batch's jobs that have been sent, and what comes back for them."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field

from ._assembly import raise_if_failed
from ._direct import Offer
from ._errors import Error
from ._queue import Queue
from ._retry import RetryableError, log
from ._split import Job
from ._waiting import WaitExplainer
from ._wire import Map, output_blob

_CHECK_SECONDS = 1.0  # between checks for lost jobs


@dataclass
class Attempt:
    """One sending of a job."""

    meta: Map  # comes back in its offer and in its result
    is_stored: bool = False
    offer: Offer | None = None
    # None means that the server has lost both the job and its result.
    _outcome: Map | Error | None = None
    _is_finished: asyncio.Event = field(default_factory=asyncio.Event)
    _is_answered: asyncio.Event = field(default_factory=asyncio.Event)  # by an offer or an outcome

    async def wait_for_offer(self) -> Offer | None:
        """Returns None if the outcome has come first."""
        await self._is_answered.wait()
        return self.offer

    async def wait_for_result(self) -> Map | None:
        """Returns None if the server has lost the job."""
        await self._is_finished.wait()
        if isinstance(self._outcome, Error):
            raise self._outcome
        return self._outcome

    def take_offer(self, offer: Offer) -> None:
        """A worker repeats its offer, and only the first counts."""
        if not self._is_answered.is_set():
            self.offer = offer
            self._is_answered.set()

    def finish(self, outcome: Map | Error | None) -> bool:
        """Reports whether this is its first outcome. Later ones are ignored."""
        if self._is_finished.is_set():
            return False
        self._outcome = outcome
        self._is_finished.set()
        self._is_answered.set()
        return True


class Attempts:
    def __init__(self, queue: Queue, tag: str) -> None:
        self.unread_blobs: list[Map] = []  # a repeated result may name one of these too
        self._queue = queue
        self._tag = tag
        # By the job's first unit and whether it is direct. So the late failure of a direct job is
        # not taken for that of the stored job which has replaced it.
        self._open: dict[tuple[int, bool], Attempt] = {}
        self._results_received = 0

    @contextlib.contextmanager
    def begin(self, job: Job, *, is_direct: bool) -> Iterator[Attempt]:
        key = (job.first, is_direct)
        self._open[key] = Attempt({"first": job.first, "direct": is_direct})
        try:
            yield self._open[key]
        finally:
            del self._open[key]

    def receive_offer(self, offer: Offer) -> None:
        attempt = self._find(offer.meta)
        if attempt:
            attempt.take_offer(offer)

    def receive_result(self, result: Map) -> bool:
        """Passes a result to the job that waits for it. Returns False for a repeated result."""
        self._results_received += 1
        meta = result.get("meta") or {}
        if "first" not in meta:
            raise_if_failed(result)
            raise Error("a worker sent a result without the job's meta")
        attempt = self._find(meta)
        is_new = attempt is not None and attempt.finish(result)
        blob = output_blob(result)
        if is_new and blob:
            self.unread_blobs.append(blob)
        return is_new

    def fail(self, error: Error) -> None:
        for attempt in self._open.values():
            attempt.finish(error)

    async def watch_silences(
        self, is_cancelled: Callable[[], Awaitable[bool]], explainer: WaitExplainer
    ) -> None:
        """Whenever no result comes for a while, it logs why, or has lost jobs sent again."""
        last_result = time.monotonic()
        while True:
            received = self._results_received
            await asyncio.sleep(_CHECK_SECONDS)
            if received != self._results_received:
                last_result = time.monotonic()
                continue
            stored = [attempt for attempt in self._open.values() if attempt.is_stored]
            if not stored:
                continue

            try:
                jobs, results = await self._queue.count_pending(self._tag)
                if jobs == 0 and results == 0 and await is_cancelled():
                    return
            except RetryableError:
                continue
            except Error as error:
                self.fail(error)
                continue
            if received != self._results_received:
                continue
            if jobs == 0 and results == 0:
                lost = [attempt for attempt in stored if attempt.finish(None)]
                if lost:
                    log.warning("jobs are gone from the server with no result; sending them again")
            elif jobs:
                has_worker = any(attempt.offer for attempt in stored)
                await explainer.explain(time.monotonic() - last_result, has_worker=has_worker)

    def _find(self, meta: Map) -> Attempt | None:
        first = meta.get("first")
        return self._open.get((first, bool(meta.get("direct")))) if isinstance(first, int) else None
