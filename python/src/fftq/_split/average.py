"""Merges the pieces of an average, to the same bits in whatever order they arrive."""

import numpy as np

from .._wire import Array
from .job import Job
from .plan import Plan
from .task import Merge


class Sum:
    """Adds up numbered terms, or takes their maximum, as op.Sum does in Go.

    It adds pairwise, in a tree that the numbers fix. It keeps only the subtrees that wait for a
    sibling, so one late term does not make it hold all the later ones.
    """

    def __init__(self, takes_maximum: bool) -> None:
        """For a maximum, the terms must not be negative."""
        self.terms = 0
        self._combine: np.ufunc = np.maximum if takes_maximum else np.add
        # The key (level, index) stands for the 2**level terms from number index * 2**level on.
        self._waiting: dict[tuple[int, int], Array] = {}

    def add(self, number: int, term: Array) -> None:
        """Terms are numbered from 0."""
        self.terms += 1
        level = 0
        index = number
        while (level, index ^ 1) in self._waiting:
            sibling = self._waiting.pop((level, index ^ 1))
            term = self._combine(term, sibling)
            level += 1
            index //= 2
        self._waiting[level, index] = term

    def total(self) -> Array:
        total: Array = np.zeros(())
        for subtree in sorted(self._waiting, key=_first_term):
            total = self._combine(total, self._waiting[subtree])
        return total


def _first_term(subtree: tuple[int, int]) -> int:
    level, index = subtree
    return index << level


class Average:
    """Merges the pieces of a batch's arrays in double precision, for a plan that averages them."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._sums: dict[int, Sum] = {}  # of the arrays that have some of their pieces, by number

    def add(self, job: Job, output: Array) -> Array | None:
        """Takes a piece's output. After an array's last piece, it returns that array's output.

        A value that is too large for the task's type becomes infinite.
        """
        assert job.span is not None
        task = self._plan.task
        takes_maximum = task.merge is Merge.MAXIMUM
        weight = 1.0 if takes_maximum else job.span.count / task.grid.count
        # A complex product would mix the parts: an infinite one would make the other NaN.
        reals = np.ascontiguousarray(output, task.term_type).view(np.float64)

        partial_sum = self._sums.setdefault(job.first_array, Sum(takes_maximum))
        with np.errstate(all="ignore"):
            partial_sum.add(job.first % self._plan.pieces, weight * reals)
            if partial_sum.terms < self._plan.pieces:
                return None
            del self._sums[job.first_array]
            return partial_sum.total().view(task.term_type).astype(task.out_type)
