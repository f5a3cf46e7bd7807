"""Reads and writes lazy arrays: those whose values are not in memory, such as h5py's and Dask's.

A `Store` hides an array's library, and a `LazyView` gives it the axes that a request wants.
Jobs do not line up with an array's chunks. So a `Reader` or a `Writer` moves blocks of whole
chunks, each once, and keeps a block for as long as jobs need it.

No library is imported here. One whose array the caller has passed is in `sys.modules` already.
"""

from .identity import share_data
from .libraries import open_input, open_output
from .order import runs_by_block
from .reader import Reader
from .thread import IOThread
from .view import LazyView, Samples
from .writer import Writer

__all__ = [
    "IOThread",
    "LazyView",
    "Reader",
    "Samples",
    "Writer",
    "open_input",
    "open_output",
    "runs_by_block",
    "share_data",
]
