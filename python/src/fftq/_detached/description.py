"""The whole batch as one job without its samples. Every job of a detached batch carries that."""

import math
from dataclasses import dataclass
from typing import Any

import msgpack

from .. import _methods
from .._errors import Error, JobError, UnsupportedError
from .._operations.arrays import positive_number
from .._operations.outputs import Answered
from .._request import Request, Verify
from .._split import Plan
from .._wire import Array, Map, encode_job, pack_array, type_name, unpack_array
from .recipe import follow_recipe, write_recipe
from .translation import request_of_job, use_mode

WEEK_SECONDS = 7 * 86400
_MAX_KEEP_SECONDS = 100 * 365 * 86400
_MAX_BYTES = 15 << 10  # this leaves 1 KiB of a job's meta for its other keys
# `fftq collect` refuses a description with this key. So does that of 0.1.0, to which it is unknown.
_PYTHON_ONLY = "collect_this_batch_in_python"


@dataclass(frozen=True)
class Detachable:
    request: Request[Any]
    description: bytes
    keep: int  # seconds

    @classmethod
    def of_call(
        cls,
        op: str,
        args: tuple[Any, ...],
        kwargs: Map,
        verify: Verify,
        tolerance: float | None,
        keep: float,
        file_labels: Map | None = None,
    ) -> "Detachable":
        """`file_labels` name it, if it is one of a folder's inputs."""
        seconds = math.ceil(positive_number("keep", keep))
        if seconds > _MAX_KEEP_SECONDS:
            raise ValueError(f"keep is {keep} seconds; use at most 100 years")
        request = _methods.request_by_name(op, args, kwargs, verify, tolerance)
        if request.out is not None:
            raise TypeError("detach writes no output; give out to collect")
        use_mode(request)
        labels = {"python": write_recipe(op, args, kwargs), "fc": float(kwargs.get("fc") or 0)}
        description = _describe(request, labels | (file_labels or {}))

        # The samples may be gone by the time that a mistake here would show.
        if _shapes(restore(read_description(description))) != _shapes(request):
            raise UnsupportedError(f"this {op} cannot be detached; pass its arrays as NumPy's")
        return cls(request, description, seconds)


def read_description(description: bytes) -> Map:
    try:
        job = msgpack.unpackb(description, strict_map_key=False, unicode_errors="replace")
        labels = job.get("meta")  # a Go program's may be any value
        return {
            **job,
            "meta": labels if isinstance(labels, dict) else {},
            "params": dict(job.get("params") or {}),
        }
    except (AttributeError, TypeError, ValueError) as error:
        raise Error(f"a result does not describe its batch: {error!r}") from None


def restore(job: Map) -> Request[Any]:
    """Returns a described batch's request, not yet allocated. Its inputs are only stand-ins."""
    try:
        filters = _samples_of(job["params"].get("filters"))
        recipe = job["meta"].get("python")
        request = follow_recipe(recipe, filters) if recipe else request_of_job(job, filters)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        text = f"Python cannot make this batch's output ({error}); use `fftq collect`"
        raise UnsupportedError(text) from None
    use_mode(request)
    return request


def _samples_of(array: Map | None) -> Array | None:
    return unpack_array(array) if array and array.get("data") else None


def _shapes(request: Request[Any]) -> tuple[object, ...]:
    task = request.task()
    return task.arrays, task.out_shape, task.out_type, task.grid, request.order


def _suits_the_command(request: Request[Any]) -> bool:
    """Reports whether `fftq collect` would write the right values, with no axes swapped."""
    if request.convert or "span" in request.params or isinstance(request, Answered):
        return False
    batch_axes = list(request.order[: len(request.batch_shape)])
    own_axes = list(request.order[len(request.batch_shape) :])
    has_swapped_own_axes = request.rank > 1 and own_axes != sorted(own_axes)
    return batch_axes == sorted(batch_axes) and not has_swapped_own_axes


def _describe(request: Request[Any], labels: Map) -> bytes:
    # Whoever collects an average takes the steps that its pieces could not.
    deferred = request.averaging.deferred if request.averaging else frozenset()
    needed = {*deferred, "window_values"} if "bands" in deferred else deferred
    array_params = {
        key: pack_array(values, values.dtype) | ({} if key in needed else {"data": b""})
        for key, values in request.array_params.items()
    }
    uncut = Plan(task=request.task())
    job = request.job_keys(uncut, uncut.first_job, array_params)
    if request.fs != 1:
        job["params"]["fs"] = request.fs
    main_input, *paired = [
        {"dtype": type_name(source.wire_type), "shape": source.values.shape, "data": b""}
        for source in request.inputs
    ]
    job |= {"id": "detached", "meta": labels, "input": main_input}
    if paired:
        job["inputs"] = dict(zip(request.paired, paired, strict=True))
    if not _suits_the_command(request):
        job[_PYTHON_ONLY] = True

    description = encode_job(job)
    if len(description) > _MAX_BYTES:
        text = (
            f"a detached batch has {_MAX_BYTES} bytes for its arguments, and the filters or the "
            f"window that are needed after its average; these need {len(description)}, "
            "so do not detach"
        )
        raise JobError("too_large", text)
    return description
