"""Finds what scipy.signal.find_peaks finds.

A point is a row of two doubles: an index and the value there. A worker's table of peaks has one
more column in front, for the number of the array in its job.
"""

import math
from dataclasses import dataclass

import numpy as np

from .._wire import Array

TABLE_COLUMNS = 3

# Whether a value at a piece's end is a peak depends on the next piece. So a piece's candidates
# begin with four points that are no peaks. They give the plateau (one or more equal values) at
# each of its ends: the first plateau's last point and the point after it, and then the point
# before the last plateau and that plateau's first.
EDGE_POINTS = 4

# So many peaks are sifted at once. With a large distance, few of them need a look of their own.
_BLOCK = 256


@dataclass(frozen=True, kw_only=True)
class PeakRule:
    """Says which peaks are kept."""

    threshold: float | None = None  # the least value
    distance: int = 1  # a peak is dropped if a higher one that is kept lies nearer than this
    count: int | None = None  # only so many of the highest are kept

    def max_table_bytes(self, length: int, are_candidates: bool) -> int:
        """Returns the most that one row of so many values adds to a worker's table."""
        peaks = length // 2 + 1
        if self.count and not (are_candidates and self.distance > 1):
            peaks = min(peaks, self.count)
        if are_candidates:
            peaks += EDGE_POINTS
        return peaks * TABLE_COLUMNS * 8

    def find(self, values: Array) -> Array:
        """Returns the peaks of one row: the highest first if there is a count, or else by index."""
        points = np.column_stack([np.arange(len(values)), values])
        kept, _ = self.settle(local_maxima(points), math.inf)
        return self.choose(kept)

    def settle(self, peaks: Array, unseen: float) -> tuple[Array, Array]:
        """Applies the threshold and the distance. More peaks may come, from the index `unseen` on.

        Returns the peaks that are kept, and those whose fate depends on the ones to come. All are
        in the order of their indexes.
        """
        if self.threshold is not None:
            peaks = peaks[peaks[:, 1] >= self.threshold]
        if self.distance == 1:
            return peaks, peaks[:0]

        indexes = np.ascontiguousarray(peaks[:, 0])
        is_dropped = np.zeros(len(peaks), bool)
        kept: list[int] = []
        first_in_doubt = unseen  # from this index on, no peak's fate is known
        order = _highest_first(peaks)
        for start in range(0, len(order), _BLOCK):
            block = order[start : start + _BLOCK]
            for peak in block[~is_dropped[block] & (indexes[block] < first_in_doubt)]:
                index = indexes[peak]
                if is_dropped[peak] or len(kept) == self.count:
                    continue
                if index + self.distance > first_in_doubt:  # a higher peak may yet drop it
                    first_in_doubt = min(first_in_doubt, index)
                    continue
                kept.append(peak)
                first_near = indexes.searchsorted(index - self.distance, "right")
                end_near = indexes.searchsorted(index + self.distance, "left")
                is_dropped[first_near:end_near] = True
            if len(kept) == self.count:
                break
        return peaks[sorted(kept)], peaks[indexes >= first_in_doubt]

    def choose(self, peaks: Array) -> Array:
        """Applies the count. Of two equal peaks, the one that is given first comes first."""
        return peaks[_highest_first(peaks)[: self.count]] if self.count else peaks


def _highest_first(peaks: Array) -> Array:
    return np.argsort(-peaks[:, 1], kind="stable")


def plateau_starts(points: Array) -> Array:
    """Returns the places at which a plateau begins. Each NaN is a plateau of its own."""
    values = points[:, 1]
    return np.flatnonzero(np.append(True, values[1:] != values[:-1]))


def local_maxima(points: Array) -> Array:
    """Returns the middle of each plateau that is higher than both its neighbours."""
    indexes, values = points.T
    firsts = plateau_starts(points)
    levels = values[firsts]
    tops = 1 + np.flatnonzero((levels[1:-1] > levels[:-2]) & (levels[1:-1] > levels[2:]))
    middles = (indexes[firsts[tops]] + indexes[firsts[tops + 1] - 1]) // 2
    return np.column_stack([middles, levels[tops]])
