"""What a submitted call returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from ._axis import Axis

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Result(Generic[T]):
    """`output` is what the plain call returns, after any steps. With peaks, it is their table.

    `metrics` has "status" and the errors that were measured. Each has one value for each array, in
    the input's shape without the transformed axes.
    """

    output: T
    metrics: Mapping[str, NDArray[Any]]
    _axes: tuple[Axis, ...] = field(default=(), repr=False)

    @property
    def flagged(self) -> NDArray[np.bool_]:
        """Which arrays did not pass their checks."""
        return np.asarray(self.metrics["status"] != 0)

    @cached_property
    def axes(self) -> Mapping[str, NDArray[np.float64]]:
        """The coordinates along the axes that the operation has made, such as "frequency".

        If several axes are of one kind, they are numbered: "frequency_0" and "frequency_1".
        """
        kinds = [axis.kind for axis in self._axes]
        names = [f"{kind}_{i}" if kinds.count(kind) > 1 else kind for i, kind in enumerate(kinds)]
        return {name: axis.coordinates() for name, axis in zip(names, self._axes, strict=True)}
