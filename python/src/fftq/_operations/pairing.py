"""Broadcasts signals against their references, in the order in which workers pair them.

A worker pairs signal i with reference i mod R. So the batch axes along which the references are
repeated must come first. A job then carries each of its references only once.
"""

from dataclasses import dataclass

import numpy as np

from .._wire import Array


@dataclass(frozen=True)
class Pair:
    batch_shape: tuple[int, ...]  # after broadcasting, in the caller's order
    batch_order: tuple[int, ...]  # for each batch axis of `signals`, its position in that shape
    signals: Array
    references: Array  # without the batch axes along which they are repeated


def pair_signals(references: Array, signals: Array) -> Pair:
    """Both have their samples along the last axis. The shorter are padded with zeros."""
    lengths = (references.shape[-1], signals.shape[-1])
    if min(lengths) < 1:
        raise ValueError(f"x has {lengths[0]} samples and y has {lengths[1]}; both need 1 or more")
    try:
        batch_shape = np.broadcast_shapes(references.shape[:-1], signals.shape[:-1])
    except ValueError:
        shapes = f"{references.shape[:-1]} and {signals.shape[:-1]}"
        raise ValueError(f"the other axes of x and y, {shapes}, cannot be broadcast") from None

    length = max(lengths)
    signals = np.broadcast_to(_pad(signals, length), (*batch_shape, length))
    new_axes = tuple(range(signals.ndim - references.ndim))
    references = np.expand_dims(_pad(references, length), new_axes)

    batch_axes = range(len(batch_shape))
    repeated = tuple(axis for axis in batch_axes if references.shape[axis] == 1)
    others = tuple(axis for axis in batch_axes if axis not in repeated)
    return Pair(
        batch_shape=batch_shape,
        batch_order=repeated + others,
        signals=signals.transpose(*repeated, *others, -1),
        references=references.squeeze(repeated),
    )


def _pad(signals: Array, length: int) -> Array:
    if signals.shape[-1] == length:
        return signals
    padded = np.zeros((*signals.shape[:-1], length), signals.dtype)
    padded[..., : signals.shape[-1]] = signals
    return padded
