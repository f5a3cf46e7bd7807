"""Broadcasts signals against their references, in the order in which workers pair them.

A worker pairs signal i with reference i mod R. So the batch axes along which the references are
repeated must come first. A job then carries each of its references only once.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._lazy import LazyView, Samples
from .arrays import as_samples, pad_to


@dataclass(frozen=True)
class Pair:
    # For each batch axis of `signals`, its position among the caller's.
    batch_order: tuple[int, ...]
    signals: Samples
    references: Samples  # without the batch axes along which they are repeated


def pair_signals(references: Samples, signals: Samples) -> Pair:
    """Both have their samples along the last axis. The shorter are padded with zeros."""
    batch_shape = broadcast_batches(references, signals)
    length = max(references.shape[-1], signals.shape[-1])
    signals = _broadcast_to(pad_to(signals, length), (*batch_shape, length))
    new_axes = (np.newaxis,) * (signals.ndim - references.ndim)
    references = pad_to(references[new_axes], length)

    batch_axes = range(len(batch_shape))
    repeated = tuple(axis for axis in batch_axes if references.shape[axis] == 1)
    others = tuple(axis for axis in batch_axes if axis not in repeated)
    return Pair(
        batch_order=repeated + others,
        signals=signals.transpose((*repeated, *others, -1)),
        references=references.squeeze(repeated),
    )


def _broadcast_to(signals: Samples, shape: tuple[int, ...]) -> Samples:
    if isinstance(signals, LazyView):
        return signals.broadcast_to(shape)
    return np.broadcast_to(signals, shape)


def broadcast_batches(references: Samples, signals: Samples) -> tuple[int, ...]:
    try:
        return np.broadcast_shapes(references.shape[:-1], signals.shape[:-1])
    except ValueError:
        shapes = f"{references.shape[:-1]} and {signals.shape[:-1]}"
        raise ValueError(f"x and y cannot be broadcast: their other axes are {shapes}") from None


def pair_channels(channels: ArrayLike, reference: Any) -> tuple[Samples, Samples]:
    """Returns x and y for the command's `reference`: a channel from 1, "all", or an array."""
    channels = as_samples(channels)
    if np.ndim(reference) > 0:
        return as_samples(reference), channels[...]  # for csd, one object twice means welch
    by_channel = channels[(np.newaxis,) * (2 - channels.ndim)]
    if reference == "all":
        return by_channel[:, np.newaxis], by_channel
    if reference not in range(1, by_channel.shape[0] + 1):
        choices = f"a channel from 1 to {by_channel.shape[0]}, 'all' or an array"
        raise ValueError(f"reference is {reference!r}; use {choices}")
    return by_channel[int(reference) - 1], channels
