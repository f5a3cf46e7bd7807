"""Splits a batch into jobs, and merges the pieces of an average.

This is arithmetic on a task's shapes, and it knows no operation by name. The Go package
internal/op/split has the same rules, and the fixtures in its testdata hold both to them.
"""

from .average import Average, Sum
from .job import Job, Range, Span
from .plan import Plan, make_plan
from .task import Grid, Limits, Merge, Task

__all__ = [
    "Average",
    "Grid",
    "Job",
    "Limits",
    "Merge",
    "Plan",
    "Range",
    "Span",
    "Sum",
    "Task",
    "make_plan",
]
