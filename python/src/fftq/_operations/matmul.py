"""The product of each array and a matrix."""

import numpy as np
from numpy.typing import ArrayLike

from .._axis import Axis
from .._out import Out
from .._request import Input, Request
from .._wire import Array
from .arrays import as_factor, as_samples, copy_if_overlapping, float_type, reals_in, wire_type
from .outputs import only_values


def matmul(x: ArrayLike, matrix: ArrayLike, *, out: Out | None = None) -> Request[Array]:
    """Computes `x @ matrix` on the workers, in floating point."""
    x = as_samples(x)
    matrix = as_samples(matrix)
    if matrix.ndim != 2 or matrix.size == 0 or x.shape[-1:] != matrix.shape[:1]:
        shapes = f"the shapes are {x.shape} and {matrix.shape}"
        raise ValueError(f"{shapes}; use [..., length] and [length, columns], with neither 0")
    columns = matrix.shape[1]
    out_type = float_type(np.result_type(x.dtype, matrix.dtype))
    return Request(
        op="matmul",
        array_params={"matrix": as_factor(matrix, out_type)},
        input=Input(copy_if_overlapping(x, out), wire_type(x.dtype)),
        other_work=matrix.size * reals_in(x.dtype) * reals_in(out_type),
        out_shape=(columns,),
        out_type=out_type,
        axes_at=lambda fs: [Axis("index", range(columns))],
        order=tuple(range(x.ndim)),
        out=out,
        returns=only_values,
        has_inverse=False,
    )
