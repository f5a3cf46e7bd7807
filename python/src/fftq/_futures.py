"""The futures that `submit` returns."""

import asyncio
import os
from collections.abc import Coroutine
from concurrent.futures import Future
from typing import Any

from ._errors import Error
from ._result import Result


class BatchFuture(Future[Result[Any]]):
    """`batch_id` is the call's id in `batches()`, which `cancel` takes in any process."""

    def __init__(self, batch_id: str) -> None:
        super().__init__()
        self.batch_id = batch_id
        self._pid = os.getpid()

    def result(self, timeout: float | None = None) -> Result[Any]:
        if os.getpid() != self._pid and not self.done():
            raise Error("this call was submitted before a fork, so only the parent gets its result")
        return super().result(timeout)


class BatchTask(asyncio.Task[Result[Any]]):
    """Like `BatchFuture`, for asyncio."""

    def __init__(self, call: Coroutine[Any, Any, Result[Any]], batch_id: str) -> None:
        super().__init__(call, loop=asyncio.get_running_loop())
        self.batch_id = batch_id
