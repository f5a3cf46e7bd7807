"""scipy.signal's hilbert."""

import operator

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import ArrayLike

from .._axis import Axis
from .._out import Out
from .._request import Input, Request
from .._wire import Array
from .arrays import as_samples, axis_last, copy_if_overlapping, order_along, pad_to, wire_type
from .outputs import only_values


def hilbert(
    x: ArrayLike, N: int | None = None, axis: int = -1, *, out: Out | None = None
) -> Request[Array]:
    """Computes `scipy.signal.hilbert` on the workers: the analytic signal of `x`."""
    x = as_samples(x)
    if x.dtype.kind == "c":
        raise ValueError("x must be real; a complex signal is analytic already")
    axis = normalize_axis_index(axis, x.ndim)
    points = x.shape[axis] if N is None else operator.index(N)
    if points < 1:
        raise ValueError(f"N must be positive, and it is {points}")
    signals = pad_to(axis_last(x, axis)[..., :points], points)
    return Request(
        op="hilbert",
        input=Input(copy_if_overlapping(signals, out), wire_type(x.dtype)),
        n=(points,),
        transforms=2,
        out_shape=(points,),
        out_type=np.result_type(x.dtype, 1j),
        axes_at=lambda fs: [Axis("time", range(points), fs)],
        order=order_along(axis, x.ndim),
        out=out,
        returns=only_values,
        has_inverse=False,
    )
