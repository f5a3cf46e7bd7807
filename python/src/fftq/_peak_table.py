"""Gathers the peaks of a batch into one table."""

import math
from collections import defaultdict
from typing import Any

import numpy as np

from ._errors import Error
from ._request import Request
from ._split import Job, Plan
from ._split.peaks import EDGE_POINTS, TABLE_COLUMNS
from ._wire import Array


class PeakTable:
    """Takes its parts in any order. A peak's index counts its array's values in C order."""

    def __init__(self, request: Request[Any], plan: Plan) -> None:
        assert plan.task.peaks
        self._request = request
        self._task = plan.task
        self._rule = plan.task.peaks
        self._row_length = math.prod(plan.task.out_shape[1:])
        # Workers take any job with a span for a piece, even if it has whole arrays.
        has_spans = plan.frames_per_piece > 0 or "span" in request.params
        self._gets_candidates = has_spans and plan.task.cuts_peak_axis
        self._tables: list[Array] = [np.empty((0, TABLE_COLUMNS))]
        self._candidates: dict[int, list[tuple[range, Array]]] = defaultdict(list)  # by array

    def add_table(self, job: Job, table: Array) -> None:
        """Takes what a worker has found."""
        length = math.prod(job.out_shape[1:])
        table = table[np.argsort(table[:, 0], kind="stable")]
        units, indexes, _ = table.T
        # Candidates also name the places just outside their piece.
        reach = int(self._gets_candidates)
        fits = (units >= 0) & (units < job.units) & (indexes >= -reach) & (indexes < length + reach)
        if not fits.all():
            raise Error("a worker sent a table of peaks that does not fit the job")

        if not job.span and not self._gets_candidates:
            self._tables.append(table + np.array([job.first_array, 0, 0]))
            return
        ends = np.searchsorted(units, np.arange(1, job.units))
        for unit, points in enumerate(np.split(table[:, 1:], ends)):
            if job.span:
                start = job.first_row * self._row_length + unit * length
                self._add_points(job.first_array, range(start, start + length), points)
            else:
                self._add_points(job.first_array + unit, range(length), points)

    def add_values(self, job: Job, values: Array) -> None:
        """Takes the row that the pieces of an average have given."""
        self._keep(job.first_array, job.first_row * self._row_length, self._rule.find(values))

    def table(self) -> Array:
        """Returns the peaks as records, array after array and row after row."""
        for array, pieces in self._candidates.items():
            self._keep(array, 0, self._rule.join(sorted(pieces, key=lambda piece: piece[0].start)))
        arrays, indexes, values = np.concatenate(self._tables).T
        arrays = self._request.callers_numbers(arrays.astype(np.int64))
        places = np.unravel_index(indexes.astype(np.int64), self._task.out_shape)

        columns = {"array": arrays, "index": places[-1]}
        for axis, place in zip(self._request.axes(), places, strict=True):
            if axis.kind in ("time", "lag", "frequency"):
                columns["time" if axis.kind == "lag" else axis.kind] = axis.at(place)
        columns["value"] = values
        records = np.empty(len(values), [(name, column.dtype) for name, column in columns.items()])
        for name, column in columns.items():
            records[name] = column
        # The sort is stable, and each row's peaks are in their order already.
        return records[np.lexsort((indexes // self._task.out_shape[-1], arrays))]

    def _add_points(self, array: int, indexes: range, points: Array) -> None:
        if not self._gets_candidates:
            self._keep(array, indexes.start, points)
        elif len(points) >= EDGE_POINTS:
            self._candidates[array].append((indexes, points))
        else:
            raise Error("a worker sent candidates for peaks without the ends of their piece")

    def _keep(self, array: int, first_index: int, points: Array) -> None:
        indexes, values = points.T
        arrays = np.full(len(points), array)
        self._tables.append(np.column_stack([arrays, first_index + indexes, values]))
