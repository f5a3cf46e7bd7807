"""What a submitted call returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Result(Generic[T]):
    """`output` is what the plain call returns.

    `metrics` has "status" and the errors that were measured. Each has one value for each array, in
    the input's shape without the transformed axes.
    """

    output: T
    metrics: Mapping[str, NDArray[Any]]

    @property
    def flagged(self) -> NDArray[np.bool_]:
        """Which arrays did not pass their checks."""
        return np.asarray(self.metrics["status"] != 0)
