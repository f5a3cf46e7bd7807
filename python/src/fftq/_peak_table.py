"""Gathers the peaks of a batch into one table, without those of its flagged arrays."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._errors import Error
from ._peak_list import PeakList
from ._request import Request
from ._split import Job, PeakJoiner, Plan
from ._split.peaks import EDGE_POINTS
from ._wire import Array, ArrayStatus


@dataclass
class _Unfinished:
    """An array that lacks some of its pieces. Any of those may yet flag it."""

    peaks: PeakList
    joiner: PeakJoiner | None  # if its pieces give candidates
    missing_values: int


class PeakTable:
    """Takes its parts in any order. A peak's index counts its array's values in C order."""

    def __init__(self, request: Request[Any], plan: Plan, statuses: Array) -> None:
        """`statuses` must have a job's own before that job's output is added."""
        assert plan.task.peaks
        self.flagged_peaks = 0
        self._request = request
        self._task = plan.task
        self._rule = plan.task.peaks
        self._statuses = statuses
        self._row_length = math.prod(plan.task.out_shape[1:])
        # Workers take any job with a span for a piece, even if it has whole arrays.
        has_spans = plan.frames_per_piece > 0 or "span" in request.params
        self._gets_candidates = has_spans and plan.task.cuts_peak_axis
        self._unfinished: dict[int, _Unfinished] = {}  # by array
        self._good = self._new_list()  # its arrays have the caller's numbers

    @property
    def good_peaks(self) -> int:
        """Counts also those that the table has no space for."""
        return self._good.total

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
            self._add_whole_arrays(job.first_array + units.astype(np.int64), table[:, 1:])
            return
        ends = np.searchsorted(units, np.arange(1, job.units))
        for unit, points in enumerate(np.split(table[:, 1:], ends)):
            if self._gets_candidates and len(points) < EDGE_POINTS:
                raise Error("a worker sent candidates for peaks without the ends of their piece")
            if job.span:
                start = job.first_row * self._row_length + unit * length
                self._add_part(job.first_array, range(start, start + length), points)
            else:
                self._add_part(job.first_array + unit, range(length), points)

    def add_values(self, job: Job, values: Array) -> None:
        """Takes the row that the pieces of an average have given."""
        start = job.first_row * self._row_length
        self._add_part(job.first_array, range(start, start + len(values)), self._rule.find(values))

    def records(self) -> Array:
        """Returns the peaks that the table has space for, array after array and row after row."""
        arrays, indexes, values = self._good.first_rows().T
        places = np.unravel_index(indexes.astype(np.int64), self._task.out_shape)

        columns = {"array": arrays.astype(np.int64), "index": places[-1]}
        for axis, place in zip(self._request.axes(), places, strict=True):
            if axis.kind in ("time", "lag", "frequency"):
                columns["time" if axis.kind == "lag" else axis.kind] = axis.at(place)
        columns["value"] = values
        records = np.empty(len(values), [(name, column.dtype) for name, column in columns.items()])
        for name, column in columns.items():
            records[name] = column
        return records

    def _add_whole_arrays(self, arrays: Array, points: Array) -> None:
        is_good = self._statuses[arrays] == ArrayStatus.OK
        self.flagged_peaks += int(np.count_nonzero(~is_good))
        numbers = self._request.callers_numbers(arrays[is_good])
        self._good.add(np.column_stack([numbers, points[is_good]]))

    def _add_part(self, array: int, indexes: range, points: Array) -> None:
        """Takes the peaks or the candidates of some values. Their indexes count from the first."""
        if array not in self._unfinished:
            length = math.prod(self._task.out_shape)
            joiner = PeakJoiner(self._rule, length) if self._gets_candidates else None
            self._unfinished[array] = _Unfinished(self._new_list(), joiner, length)
        unfinished = self._unfinished[array]
        if unfinished.joiner:
            points = unfinished.joiner.add(indexes, points)
        else:
            points = points + np.array([indexes.start, 0])
        number = self._request.callers_numbers(np.array([array]))
        unfinished.peaks.add(np.column_stack([number.repeat(len(points)), points]))

        unfinished.missing_values -= len(indexes)
        if unfinished.missing_values:
            return
        del self._unfinished[array]
        if self._statuses[array] == ArrayStatus.OK:
            self._good.merge(unfinished.peaks)
        else:
            self.flagged_peaks += unfinished.peaks.total

    def _new_list(self) -> PeakList:
        # With a count, the peaks of a row come together, and the highest is first.
        return PeakList(self._task.out_shape[-1] if self._rule.count else 1)
