"""numpy.fft's functions, and the Hermitian ones that only scipy.fft has."""

import operator
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import ArrayLike

from .._axis import Axis, Bins
from .._errors import UnsupportedError
from .._lazy import Samples
from .._out import Out
from .._request import Input, Request
from .._wire import Array, DType
from .arrays import as_samples, real_type, wire_type
from .outputs import only_values

Norm = Literal["backward", "ortho", "forward"] | None

OPS = ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft")

# hfft is the irfft of the conjugate, and ihfft is the conjugate of rfft. Their norms are opposite.
_HERMITIAN = {"hfft": "irfft", "ihfft": "rfft"}
_OPPOSITE: dict[Norm, Norm] = {
    None: "forward",
    "backward": "forward",
    "ortho": "ortho",
    "forward": "backward",
}


class OneAxis(Protocol):
    def __call__(
        self,
        a: ArrayLike,
        n: int | None = ...,
        axis: int = ...,
        norm: Norm = ...,
        out: Out | None = ...,
    ) -> Request[Array]: ...


class ManyAxes(Protocol):
    def __call__(
        self,
        a: ArrayLike,
        s: int | Sequence[int] | None = ...,
        axes: int | Sequence[int] | None = ...,
        norm: Norm = ...,
        out: Out | None = ...,
    ) -> Request[Array]: ...


def _one_axis(op: str) -> OneAxis:
    def transform(
        a: ArrayLike,
        n: int | None = None,
        axis: int = -1,
        norm: Norm = None,
        out: Out | None = None,
    ) -> Request[Array]:
        if n is not None and n < 1:
            raise ValueError(f"n is {n}; a transform needs at least 1 point")
        lengths = None if n is None else [n]
        return _request(op, as_samples(a), lengths, [axis], norm, out)

    _set_name_and_doc(transform, op)
    return transform


def _many_axes(op: str, suffix: str, default_axes: tuple[int, ...] | None) -> ManyAxes:
    def transform(
        a: ArrayLike,
        s: int | Sequence[int] | None = None,
        axes: int | Sequence[int] | None = default_axes,
        norm: Norm = None,
        out: Out | None = None,
    ) -> Request[Array]:
        x = as_samples(a)
        # SciPy also takes one number for either.
        if isinstance(s, int | np.integer):
            s = [int(s)]
        if isinstance(axes, int | np.integer):
            axes = [int(axes)]
        if axes is None:
            rank = x.ndim if s is None else len(s)
            axes = range(-rank, 0)
        return _request(op, x, s, axes, norm, out)

    _set_name_and_doc(transform, op + suffix)
    return transform


def _set_name_and_doc(transform: Callable[..., object], name: str) -> None:
    transform.__name__ = name
    transform.__qualname__ = name  # which a TypeError shows
    library = "numpy" if hasattr(np.fft, name) else "scipy"
    transform.__doc__ = f"Computes `{library}.fft.{name}` on the workers."


def _as_length(given: int | None) -> int | None:
    if given is None:
        return None
    return -1 if given == -1 else operator.index(given)


def _transform_lengths(op: str, s: Sequence[int | None] | None, in_shape: list[int]) -> list[int]:
    """In `s`, -1 stands for the input's length, and None for the default."""
    if s is not None and len(s) != len(in_shape):
        raise ValueError(f"s has {len(s)} lengths, and axes has {len(in_shape)}")
    lengths = list(in_shape)
    if op == "irfft":
        lengths[-1] = 2 * (in_shape[-1] - 1)
    for i, given in enumerate(() if s is None else s):
        if given is not None:
            lengths[i] = in_shape[i] if given == -1 else given
    if min(lengths) < 1:
        raise ValueError(f"the lengths are {lengths}; a transform needs at least 1 point")
    return lengths


class _Layout(NamedTuple):
    """What a transform's shapes and types imply, whatever its samples are."""

    n: tuple[int, ...]
    order: tuple[int, ...]  # of the axes: those of the batch, and then the transformed ones
    needed: tuple[Any, ...]  # indexes the samples within the transform's lengths
    out_shape: tuple[int, ...]  # of one array
    out_type: DType  # of what workers return
    callers_type: DType


@lru_cache(maxsize=64)  # this would be a tenth of the client's time for a small call
def _layout(
    op: str,
    shape: tuple[int, ...],
    dtype: DType,
    s: tuple[int | None, ...] | None,
    axes: tuple[int, ...],
) -> _Layout:
    n = _transform_lengths(op, s, [shape[axis] for axis in axes])
    half_spectrum = [*n[:-1], n[-1] // 2 + 1]
    in_lengths = half_spectrum if op == "irfft" else n
    out_lengths = half_spectrum if op == "rfft" else n

    out_type = np.result_type(dtype, 1j)
    if op == "irfft":
        out_type = real_type(out_type)
    callers_type = out_type
    if op == "irfft" and len(axes) == 1:
        # NumPy's irfft along one axis keeps half precision, which workers do not have.
        callers_type = np.result_type(np.empty(0, dtype).real.dtype, 1.0)

    batch_axes = [axis for axis in range(len(shape)) if axis not in axes]
    return _Layout(
        n=tuple(n),
        order=(*batch_axes, *axes),
        needed=(..., *map(slice, in_lengths)),
        out_shape=tuple(out_lengths),
        out_type=out_type,
        callers_type=callers_type,
    )


def _request(
    name: str, x: Samples, s: Sequence[int] | None, axes: Sequence[int], norm: Norm, out: Out | None
) -> Request[Array]:
    op = _HERMITIAN.get(name, name)
    axes = [normalize_axis_index(axis, x.ndim) for axis in axes]
    rank = len(axes)
    if not 1 <= rank <= 3 or len(set(axes)) < rank:
        raise UnsupportedError(f"the axes are {axes}; workers transform 1 to 3 different axes")
    if norm not in (None, "backward", "ortho", "forward"):
        raise ValueError(f"norm is {norm!r}; use 'backward', 'ortho' or 'forward'")
    if op == "rfft" and x.dtype.kind == "c":
        raise TypeError(f"{name} needs real input, and this is of {x.dtype}; use fft")

    lengths = None if s is None else tuple(map(_as_length, s))
    layout = _layout(op, x.shape, x.dtype, lengths, tuple(axes))
    source = x.transpose(layout.order)[layout.needed]
    if isinstance(out, np.ndarray) and isinstance(source, np.ndarray):
        # A transform in place needs no copy: each array is read before its own output is written.
        target = out.transpose(layout.order) if out.ndim == x.ndim else out
        overlaps = np.may_share_memory(source, out)
        if overlaps and source.__array_interface__ != target.__array_interface__:
            source = source.copy()
    return Request(
        op=op,
        keys={"rank": rank, "n": layout.n, "norm": norm if op == name else _OPPOSITE[norm]},
        input=Input(source, wire_type(x.dtype), conjugate=name == "hfft" and x.dtype.kind == "c"),
        rank=rank,
        n=layout.n,
        transforms=1,
        out_shape=layout.out_shape,
        out_type=layout.out_type,
        axes_at=partial(_axes, op, layout.n),
        order=layout.order,
        out=out,
        callers_type=layout.callers_type,
        convert=np.conj if name == "ihfft" else None,
        returns=only_values,
    )


def _axes(op: str, n: tuple[int, ...], fs: float) -> list[Axis]:
    """Only the last axis has the sample rate."""
    *others, last = n
    if op in ("ifft", "irfft"):
        return [*[Axis("index", range(length)) for length in others], Axis("time", range(last), fs)]
    bins = [*[Bins(length, 1.0, False) for length in others], Bins(last, fs, op == "rfft")]
    return [Axis("frequency", ticks) for ticks in bins]


fft, ifft, rfft, irfft, hfft, ihfft = (_one_axis(op) for op in OPS)
fft2, ifft2, rfft2, irfft2, hfft2, ihfft2 = (_many_axes(op, "2", (-2, -1)) for op in OPS)
fftn, ifftn, rfftn, irfftn, hfftn, ihfftn = (_many_axes(op, "n", None) for op in OPS)
