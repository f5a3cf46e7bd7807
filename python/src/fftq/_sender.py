"""Turns a batch's jobs into stored messages, with blobs for the arrays that do not fit in them."""

import asyncio
import itertools
from functools import partial
from typing import Any

from ._errors import JobError
from ._queue import Queue
from ._request import Request
from ._split import Job, Limits, Plan, make_plan
from ._wire import ENVELOPE_BYTES, Map, encode_job, pack_array, with_blob

# More than the keys of a job's params and meta need.
_KEYS_BYTES = 512
OVERHEAD_BYTES = ENVELOPE_BYTES + _KEYS_BYTES

# Larger inputs are read in a thread, since a memory map may have to wait for its disk.
_MAX_BLOCKING_READ_BYTES = 256 << 10


def plan_for_queue(request: Request[Any], queue: Queue, max_job_bytes: int) -> Plan:
    """Plans a batch, and refuses it if no worker would take its jobs."""
    message_bytes = min(
        queue.jobs.max_message_bytes,
        queue.results.max_message_bytes,
        queue.window.size // 4,  # so that several fit in the window
    )
    limits = Limits(
        message_bytes=message_bytes, overhead_bytes=OVERHEAD_BYTES, max_job_bytes=max_job_bytes
    )
    plan = make_plan(request.task(), limits)
    array_sizes = [
        *plan.max_input_bytes(),
        plan.max_output_bytes(),
        *plan.task.param_bytes.values(),
    ]
    largest = max(array_sizes)
    if largest > max_job_bytes:
        text = f"one array needs {largest} bytes, over max_job_bytes of {max_job_bytes}"
        raise JobError("too_large", text)
    return plan


class Sender:
    def __init__(self, queue: Queue, tag: str, request: Request[Any], plan: Plan) -> None:
        self._queue = queue
        self._tag = tag
        self._request = request
        self._plan = plan
        self._message_numbers = itertools.count()
        self._param_blobs: dict[str, Map] = {}  # of the large params, while they are stored
        self._storing_params = asyncio.Lock()

        input_sizes = plan.max_input_bytes()
        fixed_bytes = OVERHEAD_BYTES + plan.inline_bytes
        free_bytes = queue.jobs.max_message_bytes - fixed_bytes
        self._input_bytes = sum(input_sizes)
        self._blob_inputs = _inputs_that_overflow(input_sizes, free_bytes)
        self._blob_input_bytes = sum(input_sizes[i] for i in self._blob_inputs)

        result_bytes = plan.max_output_bytes() + plan.job_at(0).units * plan.task.metric_bytes
        output_is_blob = result_bytes + OVERHEAD_BYTES > queue.results.max_message_bytes
        self.uses_blobs = bool(self._blob_inputs or plan.large_params or output_is_blob)
        # The most that one job or its result sends through the server.
        self.max_transfer_bytes = max(self._input_bytes, result_bytes) + fixed_bytes

    async def read_inputs(self, job: Job) -> list[Map]:
        if self._input_bytes > _MAX_BLOCKING_READ_BYTES:
            return await asyncio.to_thread(self._request.read_inputs, job)
        return self._request.read_inputs(job)

    async def store_params(self, keep: int) -> Map:
        """Returns the params that are arrays. The large ones name blobs that all jobs share."""
        params = {
            key: pack_array(values, values.dtype)
            for key, values in self._request.array_params.items()
        }
        async with self._storing_params:
            missing = [key for key in self._plan.large_params if key not in self._param_blobs]
            contents = [params[key]["data"] for key in missing]
            blobs = await self._queue.inputs.write(
                self._tag, contents, keep, self._blob_input_bytes
            )
            self._param_blobs.update(zip(missing, blobs, strict=True))
            for key, blob in self._param_blobs.items():
                params[key] = with_blob(params[key], blob)
        return params

    async def forget_params(self, params: Map) -> None:
        """Makes `store_params` write these params' blobs again, unless it has done so since."""
        for key in self._plan.large_params:
            blob = params[key]["blob"]
            if self._param_blobs.get(key) == blob:
                del self._param_blobs[key]
                await self._queue.inputs.remove(self._tag, blob)

    async def publish(self, job: Job, inputs: list[Map], params: Map, keep: int) -> list[Map]:
        """Stores the inputs that need blobs, and then the job. Returns those blobs."""
        contents = [inputs[i]["data"] for i in self._blob_inputs]
        blobs = await self._queue.inputs.write(self._tag, contents, keep, self._plan.large_bytes)
        placed = list(inputs)
        for i, blob in zip(self._blob_inputs, blobs, strict=True):
            placed[i] = with_blob(inputs[i], blob)

        message = self._encode(job, placed, params, keep)
        # Each attempt has its own id, because the server drops a message whose id it has seen.
        message_id = f"{self._tag}.{next(self._message_numbers)}"
        publish = partial(self._queue.jobs.publish, self._tag, message_id, message)
        await self._queue.connection.retry(publish)
        return blobs

    def _encode(self, job: Job, inputs: list[Map], params: Map, keep: int) -> bytes:
        keys = self._request.job_keys(job)
        keys["params"] |= params
        keys |= {"id": self._tag, "meta": {"first": job.first}, "keep": keep, "allow_blob": True}
        main_input, *paired = inputs
        if paired:
            keys["inputs"] = dict(zip(self._request.paired, paired, strict=True))
        keys["input"] = main_input
        return encode_job(keys)


def _inputs_that_overflow(sizes: list[int], free_bytes: int) -> list[int]:
    """Returns the indexes of the inputs that do not fit in a message after those before them."""
    overflowing = []
    for i, size in enumerate(sizes):
        if size <= free_bytes:
            free_bytes -= size
        else:
            overflowing.append(i)
    return overflowing
