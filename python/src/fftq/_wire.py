"""Wire format version 1."""

import enum
from functools import lru_cache
from typing import Any

import msgpack
import numpy as np
from numpy.typing import NDArray

from ._errors import Error

Array = NDArray[Any]
DType = np.dtype[Any]
Map = dict[str, Any]

# More than a job or a result needs beside its arrays, its params and its meta.
ENVELOPE_BYTES = 2 << 10


class ArrayStatus(enum.IntEnum):
    """The values of a result's metric "status"."""

    OK = 0
    OVER_TOLERANCE = 1
    NOT_FINITE = 2
    OVERFLOWED = 3


@lru_cache
def type_name(dtype: DType) -> str:
    """NumPy works a name out anew each time, which shows in the time of a small call."""
    return dtype.name


@lru_cache
def little_endian(dtype: DType | str) -> DType:
    return np.dtype(dtype).newbyteorder("<")


def pack_array(array: Array, dtype: DType) -> Map:
    """Copies only if the array is not already packed, little-endian and of this type."""
    packed = np.ascontiguousarray(array, dtype.newbyteorder("<"))
    return {"dtype": dtype.name, "shape": array.shape, "data": bytes_of(packed)}


def bytes_of(array: Array) -> memoryview:
    """Returns the memory of a C-contiguous array."""
    return array.reshape(-1).view(np.uint8).data


def unpack_array(array: Map) -> Array:
    return np.frombuffer(array["data"], little_endian(array["dtype"])).reshape(array["shape"])


def with_blob(array: Map, blob: Map) -> Map:
    return {"dtype": array["dtype"], "shape": array["shape"], "blob": blob}


def output_blob(result: Map) -> Map | None:
    """Returns the blob that holds a result's output, if there is one."""
    output = result.get("output") or {}
    return output.get("blob")


def encode_job(job: Map) -> bytes:
    message: bytes = msgpack.packb({"v": 1, **job})
    return message


def unreadable_result(error: Exception) -> Error:
    return Error(f"a worker sent a result that cannot be read: {error!r}")


def decode_result(message: bytes | memoryview) -> Map:
    try:
        result = msgpack.unpackb(message)
    except ValueError as error:
        raise unreadable_result(error) from None
    if not isinstance(result, dict) or result.get("v") != 1:
        raise Error("a worker sent a result that is not of format version 1")
    return result
