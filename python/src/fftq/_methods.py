"""What the two clients' methods have in common."""

import inspect
import warnings
from typing import Any, TypeVar, get_args

import numpy as np

from ._errors import FlaggedWarning
from ._operations import OPERATIONS, request_with_steps
from ._request import Request, Verify
from ._result import Result
from ._wire import ArrayStatus, Map

T = TypeVar("T")

_REASONS: dict[int, str] = {
    ArrayStatus.OVER_TOLERANCE: "an error over the tolerance",
    ArrayStatus.NOT_FINITE: "NaN or Inf in the input",
    ArrayStatus.OVERFLOWED: "an overflow",
}


def check_operation(op: str) -> None:
    if op not in OPERATIONS:
        raise ValueError(f"the operation is {op!r}; use one of {', '.join(OPERATIONS)}")


def request_by_name(
    op: str, args: tuple[Any, ...], kwargs: Map, verify: Verify, tolerance: float | None
) -> Request[Any]:
    """Checks the arguments of `submit`, and returns its request."""
    check_operation(op)
    if verify not in get_args(Verify):
        raise ValueError(f"verify is {verify!r}; use one of {', '.join(get_args(Verify))}")
    if tolerance is not None:
        if not tolerance >= 0:
            raise ValueError(f"tolerance is {tolerance}; use a number that is 0 or more")
        tolerance = float(tolerance)
    request = request_with_steps(op, args, kwargs)
    request.verify = verify
    request.tolerance = tolerance
    return request.allocate()


def output_of(result: Result[T]) -> T:
    """Returns the output, and warns about flagged arrays at the line that made the call."""
    statuses = result.metrics["status"]
    count = np.count_nonzero(statuses)
    if count:
        first = int(np.argmax(result.flagged))
        reason = _REASONS.get(int(statuses.flat[first]), "an unknown status")
        text = f"{count} of {statuses.size} arrays are flagged; the first, {first}, for {reason}"
        warnings.warn(text, FlaggedWarning, stacklevel=3)
    return result.output


def copy_signature(method: Any, operation: Any) -> None:
    """Gives a method the operation's name, docstring and parameters."""
    method.__name__ = operation.__name__
    method.__doc__ = operation.__doc__
    self = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    parameters = inspect.signature(operation).parameters.values()
    method.__signature__ = inspect.Signature([self, *parameters])
