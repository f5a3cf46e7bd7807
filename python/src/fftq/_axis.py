"""What the elements along one axis of an output stand for."""

from collections.abc import Iterator, Mapping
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
    """An element's coordinate is its tick over the divisor. A long axis keeps no array of ticks."""

    kind: Kind
    ticks: Array | range | Bins
    divisor: float = 1.0

    def at(self, indexes: Array) -> Array:
        ticks = self.ticks
        chosen = ticks.start + ticks.step * indexes if isinstance(ticks, range) else ticks[indexes]
        coordinates: Array = chosen / self.divisor
        return coordinates

    def coordinates(self) -> Array:
        return self.at(np.arange(len(self.ticks)))


class Coordinates(Mapping[str, Array]):
    """The coordinates of some axes, by their kinds. Each is computed when it is first read.

    If several axes are of one kind, they are numbered: "frequency_0" and "frequency_1".
    """

    def __init__(self, axes: list[Axis]) -> None:
        kinds = [axis.kind for axis in axes]
        names = [f"{kind}_{i}" if kinds.count(kind) > 1 else kind for i, kind in enumerate(kinds)]
        self._axes = dict(zip(names, axes, strict=True))
        self._computed: dict[str, Array] = {}

    def __getitem__(self, name: str) -> Array:
        if name not in self._computed:
            self._computed[name] = self._axes[name].coordinates()
        return self._computed[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._axes)

    def __len__(self) -> int:
        return len(self._axes)

    def __repr__(self) -> str:
        return f"<coordinates of {', '.join(self._axes)}>"
