"""Splits a batch into jobs, and merges the outputs of pieces.

This is arithmetic on a task's shapes, and it knows no operation by name. The Go package
internal/op/split has the same rules, and the fixtures in its testdata hold both to them.
"""

from .average import Average, Sum
from .job import Job, Range, Span
from .median import Spool
from .peak_joiner import PeakJoiner
from .peaks import PeakRule
from .plan import Plan, make_plan
from .task import Grid, Limits, Merge, Task, Term, divide_up

__all__ = [
    "Average",
    "Grid",
    "Job",
    "Limits",
    "Merge",
    "PeakJoiner",
    "PeakRule",
    "Plan",
    "Range",
    "Span",
    "Spool",
    "Sum",
    "Task",
    "Term",
    "divide_up",
    "make_plan",
]
