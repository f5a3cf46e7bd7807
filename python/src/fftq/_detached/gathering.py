"""Puts a detached batch's output together, from results that may repeat or be missing."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from .._assembly import Assembly
from .._errors import Error
from .._request import Request
from .._result import Result
from .._split import Job, Plan
from .._split.peaks import TABLE_COLUMNS
from .._wire import Array, Map, pack_array, unreadable_result
from .finishing import Finishing

NOT_COMPUTED = 4  # an array's status, which no worker gives


class Gathering:
    def __init__(self, request: Request[Any], description: Map, meta: Map) -> None:
        """`meta` is that of any of the batch's results, which says how the batch was cut."""
        task = request.task()
        self.request = request
        self._plan = Plan(
            task=task,
            units_per_job=max(1, meta.get("per_part") or 0),
            frames_per_piece=max(0, min(meta.get("per_piece") or 0, task.grid.count)),
        )
        self._assembly = Assembly(request, self._plan, keep_errors=True)
        self._finishing = Finishing(description, request, self._plan)
        self._is_done = np.zeros(self._plan.units, bool)
        self._missing_units = self._plan.units
        self._error_names: list[str] = []

    @property
    def is_whole(self) -> bool:
        return not self._missing_units

    def lacks(self, first: int) -> bool:
        return first < self._plan.units and not self._is_done[first]

    def describe_missing(self) -> str:
        plan = self._plan
        units = "pieces" if plan.frames_per_piece else "arrays"
        first = int(np.argmin(self._is_done)) // plan.pieces
        return f"{self._missing_units} of {plan.units} {units} are missing, from array {first} on"

    async def add(self, first: int, result: Map) -> float:
        """Takes a result that has its output's data. Returns how many arrays that stands for."""
        try:
            [units] = result["metrics"]["status"]["shape"]
            self._error_names = [name for name, sent in result["metrics"].items() if sent]
        except (KeyError, TypeError, ValueError) as error:
            raise unreadable_result(error) from None
        # Where a job with a reference ends depends on who sent it, so go by the result.
        job = self._job_at(first, units)
        if self._is_done[first : first + job.units].any():
            raise Error(f"two results of the batch overlap, from array {job.first_array} on")
        await self._add(job, self._finishing.apply(job, result))
        return job.units / self._plan.pieces

    async def fill_gaps(self) -> None:
        """Gives NaN to what is missing, and to each average that lacks a piece."""
        first = 0
        while self._missing_units:
            first += int(np.argmin(self._is_done[first:]))
            following = self._is_done[first : first + self._plan.units_per_job]
            job = self._job_at(first, int(np.argmax(following)) or len(following))
            await self._add(job, self._not_computed(job), has_output=not self._plan.returns_peaks)

    async def result(self) -> Result[Any]:
        return await self._assembly.described_result()

    def close(self) -> None:
        self._assembly.close()

    def _job_at(self, first: int, units: int) -> Job:
        if self._plan.frames_per_piece:
            return self._plan.job_at(first)
        return replace(self._plan, units_per_job=max(1, units)).job_at(first)

    async def _add(self, job: Job, result: Map, *, has_output: bool = True) -> None:
        self._assembly.add(job, result, is_in_target=not has_output)
        await self._assembly.catch_up()
        self._is_done[job.first : job.first + job.units] = True
        self._missing_units -= job.units

    def _not_computed(self, job: Job) -> Map:
        output: Array = np.empty((0, TABLE_COLUMNS))
        if not self._plan.returns_peaks:
            nan = complex(math.nan, math.nan) if job.out_type.kind == "c" else math.nan
            holds_nan = self.request.target.dtype.kind in "fc"
            output = np.full(job.out_shape, nan if holds_nan else 0, job.out_type)
        metrics: dict[str, Array] = dict.fromkeys(self._error_names, np.full(job.units, np.nan))
        metrics["status"] = np.full(job.units, NOT_COMPUTED, np.uint8)
        return {
            "status": "flagged",
            "output": pack_array(output, output.dtype),
            "metrics": {name: pack_array(values, values.dtype) for name, values in metrics.items()},
        }
