"""Checks the results of a batch's jobs, and fills in the batch's output and metrics."""

import asyncio
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any, Generic, TypeVar

import numpy as np

from ._axis import Coordinates
from ._errors import Error, JobError, RefusedJobError
from ._peak_table import PeakTable
from ._per_array import LargestErrors
from ._request import Request
from ._result import Result
from ._retry import log
from ._split import Average, Job, Merge, Plan, Spool, Sum
from ._split.peaks import TABLE_COLUMNS
from ._wire import Array, ArrayStatus, Map, little_endian, unpack_array, unreadable_result

T = TypeVar("T")

_ERROR_METRICS = ("roundtrip_l2", "roundtrip_max", "checksum")

# The statuses from best to worst. One that this client does not know is worse than any it knows.
_BEST_FIRST = np.array(
    [
        ArrayStatus.OK,
        ArrayStatus.OVER_TOLERANCE,
        ArrayStatus.OVERFLOWED,
        ArrayStatus.NOT_FINITE,
        *range(len(ArrayStatus), 256),
    ],
    np.uint8,
)
_SEVERITY = np.argsort(_BEST_FIRST)  # by status


def raise_if_failed(result: Map) -> None:
    status = result.get("status")
    if status == "failed":
        error = result.get("error") or {}
        code = error.get("code", "unknown")
        error_class = RefusedJobError if code in ("bad_job", "unsupported") else JobError
        raise error_class(code, error.get("message", ""))
    if status not in ("ok", "flagged"):
        raise Error(f"a worker sent a result with the unknown status {status!r}")


def _worst(job: Job, per_unit: Array) -> Array:
    """Returns one value for each of a job's arrays. Pieces are all of the same array."""
    return per_unit.max(keepdims=True) if job.span else per_unit


class Assembly(Generic[T]):
    """Takes results in any order. An array's metrics are the worst of those of its pieces."""

    def __init__(self, request: Request[T], plan: Plan, keep_errors: bool) -> None:
        self.flagged_parts = 0
        self._request = request
        self._plan = plan
        self._error_names = _ERROR_METRICS if keep_errors else ()
        self._statuses = np.zeros(plan.task.arrays, np.uint8)
        self._errors: dict[str, LargestErrors] = {}
        self._peaks = PeakTable(request, plan, self._statuses) if plan.task.peaks else None
        adds_terms = plan.averages_pieces and plan.task.merge is not Merge.MEDIAN
        self._average = Average(plan) if adds_terms else None
        self._subtotals: dict[int, Sum] = {}  # by the first unit of their jobs
        self._spools: dict[int, Spool] = {}  # by array
        self._last_pieces: list[Job] = []  # of the arrays whose medians are due
        self._peak_work: deque[Callable[[], None]] = deque()
        self._unwritten: deque[tuple[Job, Array]] = deque()  # for a lazy output
        self._catching_up = asyncio.Lock()

    def result(self) -> Result[T]:
        """Returns what the call gives once all results are in, without the axes."""
        return Result(self._request.returns(self._request), self.metrics())

    async def described_result(self) -> Result[Any]:
        """Like `result`, but with the axes, and with the table if the request is for peaks."""
        axes = Coordinates(self._request.axes())
        if not self._peaks:
            return Result(self._request.returns(self._request), self.metrics(), axes)

        await self.catch_up()
        table = await asyncio.to_thread(self._peaks.records)
        flagged = self._peaks.flagged_peaks
        over_limit = self._peaks.good_peaks - len(table)
        op = self._request.op
        flagged_arrays = np.count_nonzero(self._statuses)
        if flagged_arrays:
            log.warning("%s: the table lacks the peaks of %d flagged arrays", op, flagged_arrays)
        if over_limit:
            text = "%s: the table is full at %d peaks, and lacks %d more; raise the threshold"
            log.warning(text, op, len(table), over_limit)
        return Result(table, self.metrics(), axes, flagged, over_limit)

    def metrics(self) -> dict[str, Array]:
        errors = {name: largest.values for name, largest in self._errors.items()}
        metrics = {"status": self._statuses, **errors}
        return {name: self._request.in_callers_shape(values) for name, values in metrics.items()}

    def prepare(self, job: Job, data: memoryview) -> None:
        """Starts to merge a direct job's output, in any thread. It counts only after `add`."""
        if self._average:
            output = np.frombuffer(data, little_endian(job.out_type)).reshape(job.out_shape)
            self._subtotals[job.first] = self._average.subtotal(job, output)

    def add(self, job: Job, result: Map, *, is_in_target: bool = False) -> None:
        """`is_in_target` says that the output's data already lies where it belongs."""
        output, metrics = self._unpack(job, result)
        subtotal = self._subtotals.pop(job.first, None)  # it may be that of a failed transfer
        if result["status"] != "ok":
            self.flagged_parts += 1
            self._keep_worse_statuses(job, metrics["status"])
        for name in self._error_names:
            if name in metrics:
                self._keep_larger_errors(job, name, metrics[name])

        if is_in_target:
            return
        if self._average and subtotal and result["output"].get("direct"):
            self._finish(job, self._average.add_subtotal(job, subtotal))
        elif self._average:
            self._finish(job, self._average.add(job, output))
        elif self._plan.averages_pieces:
            self._spool(job, output)
        elif self._peaks:
            self._peak_work.append(partial(self._peaks.add_table, job, output))
        else:
            self._store(job, output)

    async def catch_up(self) -> None:
        """Must follow `add`. It does the work that would hold up the event loop.

        That is to take medians, find peaks and write to a lazy output. It does one thing at a time,
        so that its memory is bounded.
        """
        async with self._catching_up:
            while self._last_pieces:
                job = self._last_pieces.pop()
                self._finish(job, await asyncio.to_thread(self._spools[job.first_array].median))
                self._spools.pop(job.first_array).close()
            while self._peak_work:
                await asyncio.to_thread(self._peak_work.popleft())
            while self._unwritten:
                assert self._request.lazy
                write = partial(self._request.write_output, *self._unwritten.popleft())
                await self._request.lazy.writing.run(write)

    def close(self) -> None:
        """Frees what the request and the pieces of unfinished arrays hold."""
        self._request.close()
        self._unwritten.clear()
        for spool in self._spools.values():
            spool.close()

    def _spool(self, job: Job, output: Array) -> None:
        if job.first_array not in self._spools:
            self._spools[job.first_array] = Spool(self._plan)
        spool = self._spools[job.first_array]
        spool.add(job, output)
        if spool.is_complete:
            self._last_pieces.append(job)

    def _finish(self, job: Job, merged: Array | None) -> None:
        """Makes a row of the output from the merged terms of a run, if the job has ended one."""
        if merged is None:
            return
        assert self._request.averaging
        finish = self._request.averaging.finish
        with np.errstate(all="ignore"):  # the statuses report NaN and overflow
            values = (finish(merged) if finish else merged).astype(self._request.out_type)
        self._flag_overflows(job, values[np.newaxis])
        if self._peaks:
            self._peak_work.append(partial(self._peaks.add_values, job, values))
        else:
            self._store(job, values[np.newaxis])

    def _unpack(self, job: Job, result: Map) -> tuple[Array, dict[str, Array]]:
        """Returns a result's output and metrics, after checking that they fit the job."""
        try:
            output = unpack_array(result["output"])
            sent = result["metrics"]
            metrics = {"status": unpack_array(sent["status"])}
            for name in self._error_names:
                if sent.get(name):
                    metrics[name] = unpack_array(sent[name])
        except (KeyError, TypeError, ValueError) as error:
            raise unreadable_result(error) from None

        shape = job.out_shape
        dtype = job.out_type
        if self._plan.returns_peaks:
            shape = (output.size // TABLE_COLUMNS, TABLE_COLUMNS)
            dtype = np.dtype(np.float64)
        if output.shape != shape or output.dtype != little_endian(dtype):
            raise Error(f"a worker sent {output.shape} of {output.dtype}, not {shape} of {dtype}")
        if any(metric.shape != (job.units,) for metric in metrics.values()):
            raise Error(f"a worker sent metrics that are not those of {job.units} arrays")
        status = result["status"]
        if bool(np.count_nonzero(metrics["status"])) != (status == "flagged"):
            raise Error(f"a worker sent the status {status!r}, but its arrays disagree")
        return output, metrics

    def _keep_worse_statuses(self, job: Job, statuses: Array) -> None:
        severities = np.maximum(
            _SEVERITY[self._statuses[job.arrays]], _worst(job, _SEVERITY[statuses])
        )
        self._statuses[job.arrays] = _BEST_FIRST[severities]

    def _keep_larger_errors(self, job: Job, name: str, errors: Array) -> None:
        if name not in self._errors:
            is_lazy = self._request.lazy is not None
            self._errors[name] = LargestErrors(self._statuses.size, may_use_file=is_lazy)
        self._errors[name].add(job.arrays, _worst(job, errors))

    def _store(self, job: Job, output: Array) -> None:
        target_type = self._request.target.dtype
        if output.dtype == target_type:
            self._write(job, output)
            return
        with np.errstate(all="ignore"):  # the statuses report NaN and overflow
            if target_type.kind in "biu":
                # Storing these in a narrower type wraps around, as integer arithmetic does.
                output = np.rint(output).astype(np.int64)
            elif not np.can_cast(output.dtype, target_type):
                output = output.astype(target_type)
                self._flag_overflows(job, output)
            self._write(job, output)

    def _write(self, job: Job, output: Array) -> None:
        if self._request.writer:
            self._unwritten.append((job, output))
        else:
            self._request.write_output(job, output)

    def _flag_overflows(self, job: Job, output: Array) -> None:
        is_finite = np.isfinite(output).reshape(len(output), -1).all(axis=1)
        self._keep_worse_statuses(job, np.where(is_finite, ArrayStatus.OK, ArrayStatus.OVERFLOWED))
