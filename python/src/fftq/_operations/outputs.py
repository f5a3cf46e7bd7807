"""The forms in which calls return their outputs."""

from typing import Any, TypeVar

import numpy as np

from .._request import Input, Request
from .._wire import Array

T = TypeVar("T")


def only_values(request: Request[Any]) -> Array:
    return request.values


def with_frequencies(request: Request[Any]) -> tuple[Array, Array]:
    return request.axes()[-1].coordinates(), request.values


def with_frequencies_and_times(request: Request[Any]) -> tuple[Array, Array, Array]:
    times, frequencies = request.axes()
    return frequencies.coordinates(), times.coordinates(), request.values


class Answered(Request[T]):
    """A request with no arrays, for an empty input. SciPy has a fixed answer to that."""

    def __init__(self, op: str, answer: T) -> None:
        nothing = np.empty((0, 1))
        super().__init__(
            op=op,
            input=Input(nothing, nothing.dtype),
            out_shape=(1,),
            out_type=nothing.dtype,
            axes_at=lambda fs: [],
            order=(0, 1),
            returns=lambda request: answer,
        )
