"""Tells a caller what to create for `out`."""

from typing import Any, NamedTuple

from ._methods import check_operation
from ._operations import request_with_steps
from ._operations.outputs import Answered
from ._wire import DType


class OutputSpec(NamedTuple):
    shape: tuple[int, ...]
    dtype: DType


def output_spec(op: str, /, *args: Any, **kwargs: Any) -> OutputSpec:
    """Returns the `(shape, dtype)` of the array that `submit` would fill with these arguments.

    It needs no server, and reads none of the input's samples.
    """
    check_operation(op)
    own = {key: value for key, value in kwargs.items() if key not in ("verify", "tolerance")}
    request = request_with_steps(op, args, own)
    if request.peaks:
        raise ValueError("peaks and threshold give a table, so they take no out")
    if isinstance(request, Answered):
        answer = request.returns(request)
        values = answer[-1] if isinstance(answer, tuple) else answer
        return OutputSpec(values.shape, values.dtype)
    return OutputSpec(request.callers_shape(), request.callers_dtype())
