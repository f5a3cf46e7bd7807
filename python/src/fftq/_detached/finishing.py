"""Takes the steps that `fftq submit --detach` leaves to whoever collects its batch.

For a plot, its jobs may return a transfer function with its coherence, or values in place of peaks.
After `--length`, workers start the tuning again in each array.
"""

import math
from fractions import Fraction
from typing import Any

import numpy as np

from .._request import Request
from .._split import Job, PeakRule, Plan
from .._split.peaks import local_maxima, plateau_starts
from .._wire import Array, Map, pack_array, unpack_array, unreadable_result

PEAKS_LABEL = "collect_finds_peaks"  # has the params that the jobs lack
_LENGTH_LABEL = "collect_retunes_every"


class Finishing:
    def __init__(self, description: Map, request: Request[Any], plan: Plan) -> None:
        params = description["params"]
        labels = description["meta"]
        self._request = request
        self._plan = plan
        # The terms of an average are the same with and without these two.
        self._has_coherence = bool(params.get("with_coherence")) and not plan.averages_pieces
        self._has_values = bool(labels.get(PEAKS_LABEL)) and plan.returns_peaks

        self._cycles_per_array = Fraction(0)
        shows_phase = request.out_type.kind == "c" or params.get("value") == "phase"
        if params.get("tune") is not None and shows_phase:
            tuning = (params["tune"] - (params.get("fc") or 0)) / request.fs
            self._cycles_per_array = Fraction(tuning) * labels.get(_LENGTH_LABEL, 0)

    def apply(self, job: Job, result: Map) -> Map:
        """Returns the result that a job of Python's own would have had."""
        if not (self._has_coherence or self._has_values or self._cycles_per_array):
            return result
        try:
            output = unpack_array(result["output"])
            if self._has_coherence:
                output = output[:, 0]
            output = output.reshape(job.out_shape)
        except (LookupError, TypeError, ValueError) as error:
            raise unreadable_result(error) from None
        if self._cycles_per_array:
            output = self._retuned(job, output)
        if self._has_values:
            output = self._table_of(job, output)
        return result | {"output": pack_array(output, output.dtype)}

    def _retuned(self, job: Job, output: Array) -> Array:
        arrays_in_channel = self._request.batch_shape[-1]
        places = (job.first_array + np.arange(len(output))) % arrays_in_channel
        cycles = [float(self._cycles_per_array * int(place) % 1) for place in places]
        rotations = np.exp(-2j * np.pi * np.array(cycles))[:, np.newaxis]
        if output.dtype.kind == "c":
            return np.asarray(output * rotations, output.dtype)
        phasors = np.exp(1j * output.astype(np.float64))
        return np.asarray(np.angle(phasors * rotations), output.dtype)

    def _table_of(self, job: Job, output: Array) -> Array:
        rule = self._plan.task.peaks
        assert rule
        gives_candidates = job.span is not None and self._plan.task.cuts_peak_axis
        length = output.shape[-1]
        rows_per_array = math.prod(output.shape[1:-1])
        tables = []
        for number, row in enumerate(output.reshape(-1, length)):
            points = _candidates(rule, row) if gives_candidates else rule.find(row)
            array, row_in_array = divmod(number, rows_per_array)
            indexes = points[:, 0] + row_in_array * length
            tables.append(np.column_stack([np.full(len(points), array), indexes, points[:, 1]]))
        return np.concatenate(tables)


def _candidates(rule: PeakRule, values: Array) -> Array:
    """Returns the points at the ends of a piece, as EDGE_POINTS describes them, and its peaks."""
    points = np.column_stack([np.arange(len(values)), values])
    starts = plateau_starts(points)
    if len(starts) == 1:
        edges = np.array([points[-1], (len(values), np.nan), (-1, np.nan), points[0]])
    else:
        edges = points[[starts[1] - 1, starts[1], starts[-1] - 1, starts[-1]]]
    peaks = local_maxima(points)
    if rule.threshold is not None:
        peaks = peaks[peaks[:, 1] >= rule.threshold]
    return np.concatenate([edges, peaks])
