"""What a submitted call returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Result(Generic[T]):
    """`output` is what the plain call returns, after any steps. With peaks, it is their table.

    `metrics` has "status" and the errors that were measured. Each has one value for each array, in
    the input's shape without the transformed axes.

    `axes` has the coordinates along the axes that the operation has made, such as "frequency".

    A table leaves out the peaks of flagged arrays, and any after its first 1,000,000.
    `peaks_flagged` and `peaks_over_limit` count those.
    """

    output: T
    metrics: Mapping[str, NDArray[Any]]
    axes: Mapping[str, NDArray[np.float64]] = field(default_factory=dict)
    peaks_flagged: int = 0
    peaks_over_limit: int = 0

    @property
    def flagged(self) -> NDArray[np.bool_]:
        """Which arrays did not pass their checks."""
        return np.asarray(self.metrics["status"] != 0)
