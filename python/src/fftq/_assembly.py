"""Checks the results of a batch's jobs, and fills in the batch's output and metrics."""

from typing import Any

import numpy as np

from ._errors import Error, JobError
from ._request import Request
from ._split import Average, Job, Plan, Sum
from ._wire import Array, ArrayStatus, Map, little_endian, unpack_array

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
        raise JobError(error.get("code", "unknown"), error.get("message", ""))
    if status not in ("ok", "flagged"):
        raise Error(f"a worker sent a result with the unknown status {status!r}")


def _worst(job: Job, per_unit: Array) -> Array:
    """Returns one value for each of a job's arrays. Pieces are all of the same array."""
    return per_unit.max(keepdims=True) if job.span else per_unit


class Assembly:
    """Takes results in any order. An array's metrics are the worst of those of its pieces."""

    def __init__(self, request: Request[Any], plan: Plan, keep_errors: bool) -> None:
        self._request = request
        self._error_names = _ERROR_METRICS if keep_errors else ()
        self._statuses = np.zeros(plan.task.arrays, np.uint8)
        self._errors: dict[str, Array] = {}
        self._average = Average(plan) if plan.averages_pieces else None
        self._subtotals: dict[int, Sum] = {}  # by the first unit of their jobs

    def metrics(self) -> dict[str, Array]:
        metrics = {"status": self._statuses, **self._errors}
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
            self._keep_worse_statuses(job, metrics["status"])
        for name in self._error_names:
            if name in metrics:
                self._keep_larger_errors(job, name, metrics[name])

        if is_in_target:
            return
        if self._average is None:
            self._store(job, output)
            return
        if subtotal and result["output"].get("direct"):
            average = self._average.add_subtotal(job, subtotal)
        else:
            average = self._average.add(job, output)
        if average is not None:
            self._flag_overflows(job, average)
            self._store(job, average)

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
            raise Error(f"a worker sent a result that cannot be read: {error!r}") from None

        if output.shape != job.out_shape or output.dtype != little_endian(job.out_type):
            found = f"{output.shape} of {output.dtype}"
            raise Error(f"a worker sent {found}, not {job.out_shape} of {job.out_type}")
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
            self._errors[name] = np.zeros(self._statuses.size)
        largest = self._errors[name]
        largest[job.arrays] = np.maximum(largest[job.arrays], _worst(job, errors))

    def _store(self, job: Job, output: Array) -> None:
        target_type = self._request.target.dtype
        if output.dtype == target_type:
            self._request.write_output(job, output)
            return
        with np.errstate(all="ignore"):  # the statuses report NaN and overflow
            if target_type.kind in "biu":
                # Storing these in a narrower type wraps around, as integer arithmetic does.
                output = np.rint(output).astype(np.int64)
            elif not np.can_cast(output.dtype, target_type):
                output = output.astype(target_type)
                self._flag_overflows(job, output)
            self._request.write_output(job, output)

    def _flag_overflows(self, job: Job, output: Array) -> None:
        is_finite = np.isfinite(output).reshape(len(output), -1).all(axis=1)
        self._keep_worse_statuses(job, np.where(is_finite, ArrayStatus.OK, ArrayStatus.OVERFLOWED))
