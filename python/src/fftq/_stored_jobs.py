"""Takes a batch's jobs through the server, with their samples or the names of their files."""

import asyncio
import itertools
from functools import partial
from typing import Any

from ._assembly import Assembly, raise_if_failed
from ._attempts import Attempts
from ._errors import JobError
from ._queue import MAX_JOBS_IN_FLIGHT, Queue
from ._retry import log
from ._sender import KEEP_SECONDS, Sender
from ._split import Job
from ._wire import Map, output_blob

_MAX_KEEP_SECONDS = 86400
_MAX_LOST_BLOBS = 10  # for one job


class StoredJobs:
    def __init__(
        self, queue: Queue, sender: Sender, attempts: Attempts, assembly: Assembly[Any]
    ) -> None:
        self._queue = queue
        self._sender = sender
        self._tag = sender.tag
        self._attempts = attempts
        self._assembly = assembly
        self._reading_blob = asyncio.Lock()

        # What a job takes of the queue's window. Two always fit, so that one can travel while the
        # other is computed.
        self.weight = queue.window.weight_of(sender.max_transfer_bytes, MAX_JOBS_IN_FLIGHT)

    async def complete(self, job: Job) -> None:
        """Sends a job as often as it takes to get its output."""
        inputs = await self._sender.read_inputs(job)
        keep = KEEP_SECONDS
        for tries in itertools.count(1):
            params = await self._sender.store_params(keep)
            try:
                result = None
                while result is None:
                    result = await self._send(job, inputs, params, keep)
                await self._accept(job, result)
                return
            except JobError as error:
                is_file_at_fault = self._sender.uses_files and not self._sender.uses_blobs
                if error.code != "not_found" or is_file_at_fault or tries == _MAX_LOST_BLOBS:
                    raise
            log.warning("a blob is gone from the server; sending its job again")
            keep = min(2 * keep, _MAX_KEEP_SECONDS)  # the blob may have expired in the queue
            await self._sender.forget_params(params)

    async def _send(self, job: Job, inputs: list[Map], params: Map, keep: int) -> Map | None:
        """Sends a job once, and returns its result, or None if the server lost it."""
        with self._attempts.begin(job, is_direct=False) as attempt:
            input_blobs = await self._sender.publish(job, attempt.meta, inputs, params, keep)
            attempt.is_stored = True
            result = await attempt.wait_for_result()
        for blob in input_blobs:  # a worker removes them too, unless it died or never took the job
            await self._queue.inputs.remove(self._tag, blob)
        return result

    async def _accept(self, job: Job, result: Map) -> None:
        raise_if_failed(result)
        blob = output_blob(result)
        if not blob:
            self._assembly.add(job, result)
            return

        remove_blob = partial(self._queue.outputs.remove, self._tag, blob)
        async with self._reading_blob:  # so that only one is in memory
            try:
                data = await self._queue.outputs.read(self._tag, blob)
            except JobError:
                await remove_blob()
                raise
            finally:
                self._attempts.unread_blobs.remove(blob)
            output = {**result["output"], "data": data}
            self._assembly.add(job, {**result, "output": output})
            if not self._queue.results.is_shared:
                await remove_blob()
