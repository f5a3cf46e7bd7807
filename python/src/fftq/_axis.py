"""What the elements along one axis of an output stand for."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ._wire import Array

Kind = Literal["frequency", "time", "lag", "filter", "index"]


@dataclass(frozen=True)
class Bins:
    """The frequencies of a transform, in NumPy's order. They are computed only when needed."""

    points: int
    fs: float
    is_onesided: bool

    def __len__(self) -> int:
        return self.points // 2 + 1 if self.is_onesided else self.points

    def __getitem__(self, indexes: Array) -> Array:
        if not self.is_onesided:
            indexes = np.where(2 * indexes < self.points, indexes, indexes - self.points)
        return indexes * (1 / (self.points * (1 / self.fs)))  # this rounds as numpy.fft.fftfreq


@dataclass(frozen=True, eq=False)
class Axis:
    """An element's coordinate is its mark over the divisor. A long axis keeps no array of marks."""

    kind: Kind
    marks: Array | range | Bins
    divisor: float = 1.0

    def at(self, indexes: Array) -> Array:
        marks = self.marks
        chosen = marks.start + marks.step * indexes if isinstance(marks, range) else marks[indexes]
        coordinates: Array = chosen / self.divisor
        return coordinates

    def coordinates(self) -> Array:
        return self.at(np.arange(len(self.marks)))
