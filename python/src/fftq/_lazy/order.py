"""Orders the pieces of long signals so that a block is used up soon after it is first needed."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from .._split import Merge, Plan

_ROUND_BYTES = 32 << 20  # what a group of signals moves before its first has another turn
_MAX_TERM_BYTES = 32 << 20  # of the unfinished averages of a group, one term each
_MAX_MEDIANS = 64  # that are unfinished at once. Each has an open file.


def runs_by_block(
    plan: Plan, batch_shape: tuple[int, ...], group_shape: tuple[int, ...]
) -> Iterator[range]:
    """Yields all units of a plan, in runs of consecutive ones.

    A block holds samples of a group of signals, such as all channels of a recording. Those take
    turns. One after another, they would need all their blocks until the last signal's turn.
    """
    signals = math.prod(group_shape)
    if not plan.frames_per_piece or not 1 < signals <= _most_signals(plan):
        yield range(plan.units)
        return
    piece_bytes = max(*plan.max_input_bytes(), plan.max_output_bytes())
    pieces_per_turn = max(1, _ROUND_BYTES // (signals * piece_bytes))
    parts = [
        [range(start, min(start + size, length)) for start in range(0, length, size)]
        for length, size in zip(batch_shape, group_shape, strict=True)
    ]
    for group in itertools.product(*parts):
        arrays = np.ravel_multi_index(np.ix_(*group), batch_shape).ravel().tolist()
        for first in range(0, plan.pieces, pieces_per_turn):
            end = min(first + pieces_per_turn, plan.pieces)
            for array in arrays:
                yield range(array * plan.pieces + first, array * plan.pieces + end)


def _most_signals(plan: Plan) -> int:
    task = plan.task
    if task.merge is Merge.MEDIAN:
        return _MAX_MEDIANS
    return _MAX_TERM_BYTES // task.term.bytes if task.term else task.arrays
