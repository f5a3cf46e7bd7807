"""Finds what scipy.signal.find_peaks finds, in values that are whole or in pieces.

A point is a row of two doubles: an index and the value there. A worker's table of peaks has one
more column in front, for the number of the array in its job.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._wire import Array

TABLE_COLUMNS = 3

# Whether a value at a piece's end is a peak depends on the next piece. So a piece's candidates
# begin with four points that are no peaks. They give the level run at each of its ends: the last
# point of the first run, the point after it, the point before the last run, and that run's first.
EDGE_POINTS = 4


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
        return self._select(_local_maxima(np.column_stack([np.arange(len(values)), values])))

    def join(self, pieces: Sequence[tuple[range, Array]]) -> Array:
        """Like `find`, for a signal's pieces in their order: their indexes and their candidates."""
        outline = []  # the signal around the cuts
        candidates = []
        for indexes, points in pieces:
            points = points + np.array([indexes.start, 0])
            head, after_head, before_tail, tail = points[:EDGE_POINTS]
            outline += [(indexes[0], head[1]), head]
            if head[0] < indexes[-1]:  # the piece is more than one run
                # The NaN stands for what lies between, and keeps its neighbours from being peaks.
                outline += [after_head, (0, np.nan), before_tail, tail, (indexes[-1], tail[1])]
            candidates.append(points[EDGE_POINTS:])
        peaks = np.concatenate([_local_maxima(np.array(outline)), *candidates])
        return self._select(peaks[np.argsort(peaks[:, 0])])

    def _select(self, peaks: Array) -> Array:
        """Applies the rule to peaks that are in the order of their indexes."""
        if self.threshold is not None:
            peaks = peaks[peaks[:, 1] >= self.threshold]
        kept = np.argsort(-peaks[:, 1], kind="stable")
        if self.distance > 1:
            kept = self._keep_apart(peaks[:, 0], kept)
        chosen: Array = peaks[kept[: self.count] if self.count else np.sort(kept)]
        return chosen

    def _keep_apart(self, indexes: Array, highest_first: Array) -> Array:
        first_near = np.searchsorted(indexes, indexes - self.distance, "right")
        end_near = np.searchsorted(indexes, indexes + self.distance, "left")
        is_dropped = np.zeros(len(indexes), bool)
        kept: list[int] = []
        for peak in highest_first:
            if len(kept) == self.count:
                break
            if not is_dropped[peak]:
                kept.append(peak)
                is_dropped[first_near[peak] : end_near[peak]] = True
        return np.array(kept, np.intp)


def _local_maxima(points: Array) -> Array:
    """Returns the middle of each level run that is higher than both its neighbours."""
    indexes, values = points.T
    firsts = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
    levels = values[firsts]
    runs = 1 + np.flatnonzero((levels[1:-1] > levels[:-2]) & (levels[1:-1] > levels[2:]))
    middles = (indexes[firsts[runs]] + indexes[firsts[runs + 1] - 1]) // 2
    return np.column_stack([middles, levels[runs]])
