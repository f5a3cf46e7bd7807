"""The progress bar."""

import contextlib
import math
from collections.abc import Callable, Iterator
from typing import Any

from ._request import Request


@contextlib.contextmanager
def progress_bar(request: Request[Any], show: bool | None) -> Iterator[Callable[[float], object]]:
    """Yields a function to call with how many more arrays are done. The bar shows their bytes.

    If `show` is None, the bar appears after a second, and only in a terminal or a notebook.
    """
    if show is False:
        yield lambda arrays: None
        return
    from tqdm.auto import tqdm  # imported late, as that warns in a notebook without widgets

    total_bytes = request.input.values.nbytes
    total_arrays = math.prod(request.batch_shape)
    done_arrays = 0.0
    with tqdm(
        desc=request.op,
        total=total_bytes,
        unit="B",
        unit_scale=True,
        delay=0 if show else 1,
        disable=False if show else None,
    ) as bar:

        def advance(arrays: float) -> None:
            nonlocal done_arrays
            done_arrays += arrays
            done_bytes = round(total_bytes * done_arrays / total_arrays)
            bar.update(done_bytes - bar.n)

        yield advance
