"""Finds the median of values that can be read again and again, but do not fit in memory.

Each float has a key: an unsigned integer of its size, which sorts as the float does. A pass over
the values finds the next digit of the wanted one's key, by counting the values with each digit.
"""

from collections.abc import Callable, Iterable

import numpy as np

from .._wire import Array, DType

Reader = Callable[[], Iterable[Array]]

_DIGIT_BITS = 16
_DIGITS = 1 << _DIGIT_BITS


def median_in_passes(read: Reader, count: int, dtype: DType) -> float:
    """`read` gives `count` values of `dtype`, in blocks. A NaN counts as the highest or lowest."""
    upper = _value_of_rank(read, count // 2, dtype)
    if count % 2:
        return upper
    lower = _value_of_rank(read, count // 2 - 1, dtype)
    return (lower + upper) / 2


def _value_of_rank(read: Reader, rank: int, dtype: DType) -> float:
    """The lowest value has the rank 0."""
    key_type = np.dtype(f"u{dtype.itemsize}")
    sign = key_type.type(1 << (8 * dtype.itemsize - 1))
    prefix = 0  # the digits that are known
    for shift in reversed(range(0, 8 * dtype.itemsize, _DIGIT_BITS)):
        counts = np.zeros(_DIGITS, np.int64)
        for values in read():
            bits = values.view(key_type)
            leading_digits = np.where(bits & sign, ~bits, bits | sign) >> shift
            matching = leading_digits[leading_digits // _DIGITS == prefix]
            np.add.at(counts, (matching % _DIGITS).astype(np.intp), 1)
        digit = int(np.searchsorted(np.cumsum(counts), rank, "right"))
        rank -= int(counts[:digit].sum())
        prefix = prefix * _DIGITS + digit
    key = key_type.type(prefix)
    return float((key ^ sign if key & sign else ~key).view(dtype))
