"""Keeps as many peaks as a table may have, and counts the others."""

import numpy as np

from ._split.peaks import TABLE_COLUMNS
from ._wire import Array

MAX_ROWS = 1_000_000  # as in the commands


class PeakList:
    """Its rows are an array's number, an index and a value. They may be added in any order."""

    def __init__(self, indexes_per_group: int) -> None:
        """The order is by array, then by group of indexes, and within a group as it was added."""
        self.total = 0  # the rows that were added, including those that are dropped
        self._indexes_per_group = indexes_per_group
        self._parts: list[Array] = [np.empty((0, TABLE_COLUMNS))]
        self._held = 0

    def add(self, rows: Array) -> None:
        if not len(rows):
            return
        self._parts.append(rows)
        self._held += len(rows)
        self.total += len(rows)
        if self._held > 2 * MAX_ROWS:  # it runs over for a while, since trimming has to sort
            self._trim()

    def merge(self, other: "PeakList") -> None:
        self.total += other.total - other._held
        for rows in other._parts:
            self.add(rows)

    def first_rows(self) -> Array:
        self._trim()
        return self._parts[0]

    def _trim(self) -> None:
        rows = np.concatenate(self._parts)
        self._parts.clear()
        arrays, indexes, _ = rows.T
        order = np.lexsort((indexes // self._indexes_per_group, arrays))  # this sort is stable
        self._parts.append(rows[order[:MAX_ROWS]])
        self._held = min(len(rows), MAX_ROWS)
