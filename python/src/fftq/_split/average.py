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
    """Merges the pieces of a mean or a maximum, in double precision."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._takes_maximum = plan.task.merge is Merge.MAXIMUM
        # The sums of the runs that have some of their pieces, by their array and their number.
        self._sums: dict[tuple[int, int], Sum] = {}

    def add(self, job: Job, output: Array) -> Array | None:
        """Takes the output of some pieces. After a run's last, it returns their merged term."""
        return self.add_subtotal(job, self.subtotal(job, output))

    def subtotal(self, job: Job, output: Array) -> Sum:
        """Does most of the arithmetic of `add`. It changes nothing, so any thread may call it."""
        piece = self._plan.piece_at(job.first)
        weight = 1.0 if self._takes_maximum else piece.frames / piece.frames_in_run
        # A complex product would mix the parts: an infinite one would make the other NaN.
        reals = np.ascontiguousarray(output, job.out_type).view(np.float64)

        subtotal = Sum(self._takes_maximum)
        with np.errstate(all="ignore"):
            subtotal.add(piece.number, weight * reals)
        return subtotal

    def add_subtotal(self, job: Job, subtotal: Sum) -> Array | None:
        """Does the rest of `add`."""
        piece = self._plan.piece_at(job.first)
        run = (job.first_array, piece.run)
        partial_sum = self._sums.setdefault(run, Sum(self._takes_maximum))
        with np.errstate(all="ignore"):
            partial_sum.merge(subtotal)
            if partial_sum.terms < piece.pieces_in_run:
                return None
            del self._sums[run]
            return partial_sum.total().view(job.out_type)
