"""Turns a batch's jobs into messages, with blobs for the arrays that do not fit in them."""

import asyncio
import itertools
import math
from collections.abc import Sequence
from functools import partial
from typing import Any

from ._errors import JobError
from ._queue import Queue
from ._request import Request
from ._split import Job, Limits, Plan, make_plan
from ._split.task import JOB_WORK
from ._wire import ENVELOPE_BYTES, Map, encode_job, pack_array, type_name, with_blob

# More than the keys of a job's params and meta need.
_KEYS_BYTES = 512
OVERHEAD_BYTES = ENVELOPE_BYTES + _KEYS_BYTES

# The most samples for which a direct transfer's extra messages are not worth it.
SMALL_BYTES = 256 << 10

# How long the server keeps a result or a blob. It is short, so that those of a dead client soon
# expire. A live client sends the job again.
KEEP_SECONDS = 300

# Larger inputs are read in a thread, since a memory map may have to wait for its disk.
_MAX_BLOCKING_READ_BYTES = 256 << 10


class Sender:
    def __init__(
        self,
        queue: Queue,
        tag: str,
        request: Request[Any],
        files: dict[int, Map],
        max_job_bytes: int,
        *,
        peers: Sequence[Queue] = (),
        description_bytes: int = 0,
        max_job_work: float = JOB_WORK,
    ) -> None:
        """Plans a batch. `files` has the inputs that go by reference, by their indexes.

        Its jobs also fit the `peers`, and have space for a detached batch's description.
        """
        self.tag = tag
        self.request = request
        self.max_job_bytes = max_job_bytes
        # Whether the arrays of an input that goes by reference are apart, or repeated.
        self.has_scattered_files = any(request.inputs[i].packed is None for i in files)
        self._queue = queue
        self._files = files
        self._message_numbers = itertools.count()
        self._param_blobs: dict[str, Map] = {}  # of the large params, while they are stored
        self._storing_params = asyncio.Lock()

        queues = peers or [queue]
        job_limit = min(peer.jobs.max_message_bytes for peer in queues) - description_bytes
        result_limit = min(peer.results.max_message_bytes for peer in queues) - description_bytes
        window_bytes = min(peer.window.max_bytes for peer in queues)
        overhead_bytes = OVERHEAD_BYTES + sum(map(_name_bytes, files.values()))
        overhead_bytes += _long_text_bytes(request.params)
        limits = Limits(
            # Several messages should fit in the window.
            message_bytes=min(job_limit, result_limit, window_bytes // 4),
            overhead_bytes=overhead_bytes,
            max_job_bytes=max_job_bytes,
            max_job_work=max_job_work,
            inputs_in_files=len(files) == len(request.inputs),
            one_array_per_job=self.has_scattered_files,
        )
        plan = make_plan(request.task(), limits)
        self.plan = plan
        input_sizes = plan.max_input_bytes()
        _refuse_if_too_large(plan, input_sizes, max_job_bytes)

        # The inputs whose samples travel, and the most that a job has of them.
        self.sent_inputs = {i: size for i, size in enumerate(input_sizes) if i not in files}
        self.input_bytes = sum(self.sent_inputs.values())
        fixed_bytes = overhead_bytes + plan.inline_bytes
        self._blob_inputs = _inputs_that_overflow(self.sent_inputs, job_limit - fixed_bytes)
        self.blob_input_bytes = sum(input_sizes[i] for i in self._blob_inputs)

        job = plan.first_job
        self.result_bytes = plan.max_result_bytes(job) + job.units * plan.task.metric_bytes
        output_is_blob = self.result_bytes + overhead_bytes > result_limit
        self.uses_blobs = bool(self._blob_inputs or plan.large_params or output_is_blob)
        self.uses_files = bool(files)
        self.overhead_bytes = overhead_bytes + description_bytes
        # The most that one job or its result sends over the link.
        self.max_transfer_bytes = max(self.input_bytes, self.result_bytes) + fixed_bytes

    @property
    def jobs(self) -> int:
        """About how many jobs the batch has. With paired inputs, it may have more."""
        return math.ceil(self.plan.units / self.plan.units_per_job)

    async def read_inputs(self, job: Job) -> list[Map]:
        """Returns a job's inputs as arrays of the wire format, in the order of `Job.inputs`."""
        if self.request.lazy:
            read = partial(self._inputs_of, job, is_direct=False)
            return await self.request.lazy.reading.run(read)
        if self.input_bytes > _MAX_BLOCKING_READ_BYTES:
            return await asyncio.to_thread(self._inputs_of, job, is_direct=False)
        return self._inputs_of(job, is_direct=False)

    def read_samples(self, bundle: Job) -> list[memoryview]:
        """Returns what a direct transfer sends: the main input, and then the others by name."""
        request = self.request
        names = ["", *request.paired]
        views = []
        for i in sorted(self.sent_inputs, key=names.__getitem__):
            views += request.read_pieces(request.inputs[i], bundle.inputs[i])
        return views

    async def store_params(self, keep: int) -> Map:
        """Returns the params that are arrays. The large ones name blobs that all jobs share."""
        params = self._array_params()
        if not self.plan.large_params:
            return params
        async with self._storing_params:
            missing = [key for key in self.plan.large_params if key not in self._param_blobs]
            contents = [params[key]["data"] for key in missing]
            blobs = await self._queue.inputs.write(self.tag, contents, keep, self.blob_input_bytes)
            self._param_blobs.update(zip(missing, blobs, strict=True))
            for key, blob in self._param_blobs.items():
                params[key] = with_blob(params[key], blob)
        return params

    async def forget_params(self, params: Map) -> None:
        """Makes `store_params` write these params' blobs again, unless it has done so since."""
        for key in self.plan.large_params:
            blob = params[key]["blob"]
            if self._param_blobs.get(key) == blob:
                del self._param_blobs[key]
                await self._queue.inputs.remove(self.tag, blob)

    async def publish(
        self, job: Job, meta: Map, inputs: list[Map], params: Map, keep: int, blob_keep: int = 0
    ) -> list[Map]:
        """Stores the inputs that need blobs, and then the job. Returns those blobs."""
        contents = [inputs[i]["data"] for i in self._blob_inputs]
        blobs = await self._queue.inputs.write(
            self.tag, contents, blob_keep or keep, self.plan.large_bytes
        )
        placed = list(inputs)
        for i, blob in zip(self._blob_inputs, blobs, strict=True):
            placed[i] = with_blob(inputs[i], blob)
        await self._store(self._encode(job, placed, params, meta=meta, keep=keep, allow_blob=True))
        return blobs

    async def announce(self, bundle: Job, meta: Map, params: Map) -> None:
        """Stores a direct job, which has no samples."""
        inputs = self._inputs_of(bundle, is_direct=True)
        message = self._encode(bundle, inputs, params, meta=meta, keep=KEEP_SECONDS, direct=True)
        await self._store(message)

    def encode_call(self, job: Job) -> bytes:
        """The message ends with the samples of the main input."""
        return self._encode(job, self._inputs_of(job, is_direct=False), self._array_params())

    async def _store(self, message: bytes) -> None:
        # Each attempt has its own id, because the server drops a message whose id it has seen.
        message_id = f"{self.tag}.{next(self._message_numbers)}"
        publish = partial(self._queue.jobs.publish, self.tag, message_id, message)
        await self._queue.connection.retry(publish)

    def _array_params(self) -> Map:
        arrays = self.request.array_params
        return {key: pack_array(values, values.dtype) for key, values in arrays.items()}

    def _inputs_of(self, job: Job, *, is_direct: bool) -> list[Map]:
        request = self.request
        arrays = []
        for i, (source, part) in enumerate(zip(request.inputs, job.inputs, strict=True)):
            array: Map = {"dtype": type_name(source.wire_type), "shape": part.shape}
            if i in self._files:
                file = self._files[i]
                offset, size = request.locate(source, part)
                array["file"] = {**file, "offset": file["offset"] + offset, "bytes": size}
            elif is_direct:
                array["direct"] = True
            else:
                array["data"] = request.read(source, part)
            arrays.append(array)
        return arrays

    def _encode(self, job: Job, inputs: list[Map], params: Map, **delivery: object) -> bytes:
        keys = self.request.job_keys(self.plan, job, params)
        keys |= {"id": self.tag, **delivery}
        main_input, *paired = inputs
        if paired:
            keys["inputs"] = dict(zip(self.request.paired, paired, strict=True))
        keys["input"] = main_input
        return encode_job(keys)


def _refuse_if_too_large(plan: Plan, input_sizes: list[int], max_job_bytes: int) -> None:
    largest = max(*input_sizes, plan.max_output_bytes(), *plan.task.param_bytes.values())
    if largest > max_job_bytes:
        text = f"one array needs {largest} bytes, over max_job_bytes of {max_job_bytes}"
        raise JobError("too_large", text)


def _name_bytes(file: Map) -> int:
    return len(file["share"]) + len(file["path"].encode())


def _long_text_bytes(params: Map) -> int:
    """Counts the texts that _KEYS_BYTES has no space for, such as a list of many bands."""
    return sum(len(text) for text in params.values() if isinstance(text, str) and len(text) > 64)


def _inputs_that_overflow(sizes: dict[int, int], free_bytes: int) -> list[int]:
    """Returns the indexes of the inputs that do not fit in a message after those before them."""
    overflowing = []
    for i, size in sizes.items():
        if size <= free_bytes:
            free_bytes -= size
        else:
            overflowing.append(i)
    return overflowing
