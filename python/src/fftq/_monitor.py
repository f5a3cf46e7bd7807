"""Lists a long-running batch, stops it when it is cancelled, and logs what it waits for."""

import asyncio
import contextlib
from collections.abc import Callable, Coroutine, Iterator
from functools import partial
from typing import Any

from ._attempts import Attempts
from ._batch_key import BatchKey
from ._cancellations import Cancellations
from ._errors import Error
from ._queue import Queue
from ._records import Records
from ._waiting import WaitExplainer
from ._wire import Map

_QUICK_SECONDS = 0.25  # a batch that ends within this time pays only for a timer


class BatchMonitor:
    """It serves all the batches of one group."""

    def __init__(self, queue: Queue, group: str) -> None:
        self.cancellations = Cancellations(queue.batch_log, group)
        self._records = Records(queue.batch_log, queue.connection.access)
        self._explainer = WaitExplainer(queue, group)
        self._tasks: set[asyncio.Task[None]] = set()

    @contextlib.contextmanager
    def watch(
        self,
        batch: BatchKey,
        attempts: Attempts,
        describe: Callable[[], Map],
        stop: Callable[[Error], None],
    ) -> Iterator[None]:
        """Looks after a batch while the block runs.

        `describe` returns what its record says of its progress. `stop` gets its cancellation.
        """

        def begin() -> None:
            stack.enter_context(self.cancellations.watch(batch, stop))
            is_cancelled = partial(self._is_cancelled, batch)
            watching = self._start(attempts.watch_silences(is_cancelled, self._explainer))
            stack.callback(watching.cancel)
            recording = self._start(self._records.keep(batch, describe))
            stack.callback(recording.cancel)

        with contextlib.ExitStack() as stack:
            timer = asyncio.get_running_loop().call_later(_QUICK_SECONDS, begin)
            stack.callback(timer.cancel)
            yield

    async def wait_until_idle(self) -> None:
        """Waits until the records of the batches are removed. They must all have ended."""
        if self._tasks:
            await asyncio.wait(self._tasks)

    def _start(self, coroutine: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(coroutine)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def _is_cancelled(self, batch: BatchKey) -> bool:
        await self.cancellations.read_all()
        return self.cancellations.error_of(batch) is not None
