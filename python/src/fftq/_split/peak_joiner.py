"""Finds the peaks of a signal that is cut, from the candidates of its pieces."""

import math

import numpy as np

from .._wire import Array
from .peaks import EDGE_POINTS, PeakRule, local_maxima, plateau_starts

_NO_POINTS = np.empty((0, 2))


class PeakJoiner:
    """Takes the pieces in any order, and holds on only to what may yet be kept as a peak."""

    def __init__(self, rule: PeakRule, length: int) -> None:
        self._rule = rule
        self._length = length  # of the signal
        self._joined = 0  # the values before the first piece that is missing
        self._early: dict[int, tuple[range, Array]] = {}  # pieces after that, by their first index

        # The plateau that ends the joined values: the point before it, its first and its last.
        self._last_plateau = _NO_POINTS
        self._undecided = _NO_POINTS
        self._settle_at = 0  # how many must be undecided before another look at them pays
        self._highest = _NO_POINTS  # so far, if the rule has a count

    def add(self, indexes: range, candidates: Array) -> Array:
        """Returns the peaks that this piece has made certain. With a count, all come at the end."""
        self._early[indexes.start] = (indexes, candidates)
        found = [_NO_POINTS]
        while self._joined in self._early:
            self._join(*self._early.pop(self._joined))
            found.append(self._settle())
        kept = np.concatenate(found)
        if not self._rule.count:
            return kept
        self._highest = self._rule.choose(np.concatenate([self._highest, kept]))
        return self._highest if self._joined == self._length else _NO_POINTS

    def _join(self, indexes: range, candidates: Array) -> None:
        points = candidates + np.array([indexes.start, 0])
        head, after_head, before_tail, tail = points[:EDGE_POINTS]
        edges = [*self._last_plateau, (indexes[0], head[1]), head]
        if head[0] < indexes[-1]:  # the piece is more than one plateau
            # The NaN stands for what lies between, and keeps its neighbours from being peaks.
            edges += [after_head, (0, np.nan), before_tail, tail, (indexes[-1], tail[1])]
        outline = np.array(edges)
        peaks = np.concatenate([local_maxima(outline), points[EDGE_POINTS:]])
        if len(self._highest) == self._rule.count:  # no lower peak can be among them any more
            peaks = peaks[peaks[:, 1] > self._highest[-1, 1]]
        self._undecided = np.concatenate([self._undecided, peaks])

        first = plateau_starts(outline)[-1]
        before = max(first - 1, 0)  # the plateau that begins the signal has no point before it
        self._last_plateau = outline[[before, first, -1]]
        self._joined = indexes.stop

    def _settle(self) -> Array:
        is_complete = self._joined == self._length
        if len(self._undecided) < self._settle_at and not is_complete:
            return _NO_POINTS
        unseen = math.inf if is_complete else self._last_plateau[1, 0]
        kept, self._undecided = self._rule.settle(self._undecided, unseen)
        self._settle_at = 2 * len(self._undecided)
        return kept
