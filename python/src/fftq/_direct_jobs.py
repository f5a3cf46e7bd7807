"""Sends a batch's bundles directly: the job goes through the server, and its samples do not."""

import math
import time
from functools import partial
from typing import Any

import numpy as np

from ._assembly import Assembly, raise_if_failed
from ._attempts import Attempt, Attempts
from ._direct import Offer, Transfer, UnreachableError
from ._direct_way import MAX_BUNDLES, DirectWay
from ._errors import CANCELLED
from ._flow import Slot
from ._pause import Permit
from ._queue import Queue
from ._request import Request
from ._sender import KEEP_SECONDS, OVERHEAD_BYTES, SMALL_BYTES, Sender
from ._shares import map_same_file
from ._split import Job, Plan
from ._wire import Map, bytes_of, little_endian

_MAX_BUNDLE_BYTES = 16 << 20  # the size of a GPU worker's pinned buffers
_MAX_INTERIM_BYTES = 64 << 20  # that a bundle holds on its worker between two stages
_ANNOUNCED_SECONDS = 2  # how long a bundle should take from its publishing to its inputs' receipt
_LOST = "the job is gone from the server"


class NotDirectError(Exception):
    """Says why a bundle could not go directly. Its jobs are then stored."""

    def __init__(self, why: str, *, is_lasting: bool = False) -> None:
        super().__init__(why)
        self.is_lasting = is_lasting  # the next bundle would probably fail too


class DirectJobs:
    def __init__(
        self,
        queue: Queue,
        way: DirectWay,
        sender: Sender,
        attempts: Attempts,
        assembly: Assembly[Any],
    ) -> None:
        self.may_have_left_jobs = False  # on the server, though their samples have gone another way
        self._queue = queue
        self._way = way
        self._sender = sender
        self._request = sender.request
        self._plan = sender.plan
        self._attempts = attempts
        self._assembly = assembly

        self._max_jobs = _most_jobs_in_bundle(sender, queue)
        self._fills_target = _can_receive_into_target(self._request, self._plan)
        task = self._plan.task
        kind = (self._request.op, self._request.verify, task.n, task.grid.hop, task.in_type)
        self._size = way.bundle_size((*kind, sender.max_transfer_bytes.bit_length()))

    def bundle_at(self, first: int, end: int) -> Job:
        """Returns a bundle that ends by the unit `end`."""
        plan = self._plan
        # Towards the end, bundles shrink, so that the workers finish together.
        jobs_left = (plan.units - first) // plan.units_per_job
        full_jobs = min(self._size.jobs, self._max_jobs)
        # Each bundle costs the same time here, so those of a long batch shrink only by half.
        fewest_jobs = min(full_jobs // 2, plan.units // plan.units_per_job // 32)
        count = max(1, fewest_jobs, min(full_jobs, jobs_left // 4))
        return plan.bundle_at(first, min(count, end - first), contiguous=self._sender.uses_files)

    def transfer_bytes(self, bundle: Job) -> int:
        """Returns about how many bytes a bundle moves in its busier direction."""
        return self._jobs_in(bundle) * self._sender.max_transfer_bytes

    def weight_of(self, bundle: Job) -> int:
        """Returns what a bundle takes of the way's window. Two always fit."""
        return self._way.window.weight_of(self.transfer_bytes(bundle), MAX_BUNDLES)

    async def complete(self, bundle: Job, permit: Permit, announced: Slot) -> None:
        """Tries once to get a bundle's output. It raises NotDirectError if that fails."""
        try:
            await self._complete(bundle, permit, announced)
        except NotDirectError as error:
            if error.is_lasting:
                self._way.pause.begin(time.monotonic(), str(error))
            raise
        finally:
            permit.end()
            announced.cancel()

    async def _complete(self, bundle: Job, permit: Permit, announced: Slot) -> None:
        samples = await self._read_samples(bundle)
        params = await self._sender.store_params(KEEP_SECONDS)
        with self._attempts.begin(bundle, is_direct=True) as attempt:
            await self._sender.announce(bundle, attempt.meta, params)
            attempt.is_stored = True
            offer = await _wait_for_offer(attempt)
            most_bytes = self._plan.max_result_bytes(bundle)
            least_bytes = 0 if self._plan.returns_peaks else most_bytes
            transfer = Transfer(
                dialer=self._way.dialer,
                offer=offer,
                wants_tls=self._queue.connection.is_encrypted,
                sending=self._way.sending,
                sending_to_worker=self._way.window_to(offer.address),
                samples=samples,
                output_sizes=range(least_bytes, most_bytes + 1),
                allocate=partial(self._output_memory, bundle),
                on_accepted=permit.succeed,
                on_inputs_received=partial(announced.done, _ANNOUNCED_SECONDS),
                on_output=partial(self._assembly.prepare, bundle),
            )
            has_output = await self._exchange(bundle, transfer)
            result = await _wait_for_good_result(attempt)

        # A result vouches only for the output of its own transfer.
        output = result.get("output") or {}
        if result.get("key") != offer.key or not has_output or not output.get("direct"):
            raise NotDirectError(f"{_worker_of(result)} sent a result for another transfer")
        result["output"] = {**output, "data": transfer.output}
        self._assembly.add(bundle, result, is_in_target=self._fills_target)

    async def _read_samples(self, bundle: Job) -> list[memoryview] | None:
        sender = self._sender
        if not sender.sent_inputs:
            return None
        if all(self._request.inputs[i].packed is not None for i in sender.sent_inputs):
            return sender.read_samples(bundle)  # these are views, so nothing is read yet
        if self._request.lazy:
            return await self._request.lazy.reading.run(partial(sender.read_samples, bundle))
        return await self._way.in_thread(partial(sender.read_samples, bundle))

    def _output_memory(self, bundle: Job, size: int) -> memoryview:
        if not self._fills_target:
            return np.empty(size, np.uint8).data
        task = self._plan.task
        start = bundle.first_array * task.out_bytes + bundle.first_row * task.row_bytes
        return bytes_of(np.asarray(self._request.target))[start : start + size]

    async def _exchange(self, bundle: Job, transfer: Transfer) -> bool:
        worker = f"the worker at {transfer.offer.address}"
        began = time.monotonic()
        try:
            has_output = await self._way.run(transfer)
        except OSError as error:
            self.may_have_left_jobs = True
            if isinstance(error, UnreachableError):
                why = f"{worker} cannot be reached: {error}; see --direct of `fftq worker`"
                raise NotDirectError(why, is_lasting=True) from None
            why = f"a transfer with {worker} broke: {error}"
            raise NotDirectError(why, is_lasting=self._way.keeps_breaking) from None
        self._size.record(self._jobs_in(bundle), time.monotonic() - began)
        return has_output

    def _jobs_in(self, bundle: Job) -> int:
        return math.ceil(bundle.units / self._plan.units_per_job)


async def _wait_for_offer(attempt: Attempt) -> Offer:
    """Waits for a worker to take the job, and explains a result that comes with no offer.

    If the fault lies with the jobs, the stored ones fail with the error they would have had anyway.
    """
    offer = await attempt.wait_for_offer()
    if offer:
        return offer
    result = await attempt.wait_for_result()
    if result is None:
        raise NotDirectError(_LOST)
    worker = _worker_of(result)
    error = result.get("error")
    if not error:
        raise NotDirectError(f"{worker} answered without the samples", is_lasting=True)
    if error.get("code") == CANCELLED:  # which says nothing about the way
        raise_if_failed(result)
    if error.get("code") == "unsupported":
        raise NotDirectError(f"{worker} is too old for direct transfers", is_lasting=True)
    is_first_delivery = (result.get("run") or {}).get("attempt") == 1
    raise NotDirectError(f"{worker}: {error.get('message')}", is_lasting=is_first_delivery)


async def _wait_for_good_result(attempt: Attempt) -> Map:
    result = await attempt.wait_for_result()
    if result is None:
        raise NotDirectError(_LOST)
    if result.get("status") not in ("ok", "flagged"):
        error = result.get("error") or {}
        raise NotDirectError(f"{_worker_of(result)}: {error.get('message')}")
    return result


def _worker_of(result: Map) -> str:
    run = result.get("run") or {}
    return f"worker {run.get('worker')!r}"


def _most_jobs_in_bundle(sender: Sender, queue: Queue) -> int:
    plan = sender.plan
    if sender.has_scattered_files and not plan.frames_per_piece:
        return 1
    task = plan.task
    moved_bytes = max(1, sum(plan.max_input_bytes()), plan.max_output_bytes())
    interim_bytes = plan.units_per_job * task.interim_bytes // plan.pieces
    bytes_on_worker = max(moved_bytes + interim_bytes, plan.units_per_job * task.transform_bytes)
    metrics_capacity = min(queue.results.max_message_bytes - OVERHEAD_BYTES, SMALL_BYTES)
    return min(
        _MAX_BUNDLE_BYTES // moved_bytes,
        _MAX_INTERIM_BYTES // max(1, interim_bytes),
        sender.max_job_bytes // bytes_on_worker,
        metrics_capacity // (plan.units_per_job * task.metric_bytes),
    )


def _can_receive_into_target(request: Request[Any], plan: Plan) -> bool:
    """Reports whether the bytes that workers send can go straight into the caller's array."""
    target = request.target
    if not isinstance(target, np.ndarray):
        return False
    if plan.averages_pieces or request.peaks or request.convert or not target.flags.c_contiguous:
        return False
    if target.dtype != little_endian(request.out_type):
        return False
    # In a transform in place, a transfer that broke would have spoilt the samples to send again.
    source = request.input.values
    if not isinstance(source, np.ndarray):
        return True
    return not np.may_share_memory(source, target) and not map_same_file(source, target)
