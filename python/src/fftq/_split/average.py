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

    def add(self, first: int, terms: Array) -> None:
        """Takes consecutive terms, along the first axis. Terms are numbered from 0."""
        self.terms += len(terms)
        level = 0
        index = first
        # Each pass combines all the siblings of a level at once. One at either end may have none.
        while len(terms):
            if index % 2:
                self._add_subtree(level, index, terms[0].copy())
                terms = terms[1:]
                index += 1
            if len(terms) % 2:
                self._add_subtree(level, index + len(terms) - 1, terms[-1].copy())
                terms = terms[:-1]
            terms = self._combine(terms[0::2], terms[1::2])
            level += 1
            index //= 2

    def merge(self, other: "Sum") -> None:
        """Takes the terms that another sum has taken."""
        self.terms += other.terms
        for (level, index), total in other._waiting.items():
            self._add_subtree(level, index, total)

    def _add_subtree(self, level: int, index: int, total: Array) -> None:
        while (level, index ^ 1) in self._waiting:
            sibling = self._waiting.pop((level, index ^ 1))
            total = self._combine(total, sibling)
            level += 1
            index //= 2
        self._waiting[level, index] = total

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
        """Takes the output of some pieces. After an array's last, it returns that array's output.

        A value that is too large for the task's type becomes infinite.
        """
        return self.add_subtotal(job, self.subtotal(job, output))

    def subtotal(self, job: Job, output: Array) -> Sum:
        """Does most of the arithmetic of `add`. It changes nothing, so any thread may call it."""
        assert job.span is not None
        task = self._plan.task
        takes_maximum = task.merge is Merge.MAXIMUM
        weight = 1.0 if takes_maximum else job.span.count / task.grid.count
        # A complex product would mix the parts: an infinite one would make the other NaN.
        reals = np.ascontiguousarray(output, task.term_type).view(np.float64)

        subtotal = Sum(takes_maximum)
        with np.errstate(all="ignore"):
            subtotal.add(job.first % self._plan.pieces, weight * reals)
        return subtotal

    def add_subtotal(self, job: Job, subtotal: Sum) -> Array | None:
        """Does the rest of `add`."""
        task = self._plan.task
        partial_sum = self._sums.setdefault(job.first_array, Sum(task.merge is Merge.MAXIMUM))
        with np.errstate(all="ignore"):
            partial_sum.merge(subtotal)
            if partial_sum.terms < self._plan.pieces:
                return None
            del self._sums[job.first_array]
            return partial_sum.total()[np.newaxis].view(task.term_type).astype(task.out_type)
