"""Finds the memory-mapped arrays that workers can read for themselves."""

import mmap
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ._lazy import Samples
from ._request import Input, Request
from ._settings import File
from ._wire import Array, Map

_MAX_PATH_BYTES = 1024
# By reference, arrays that lie apart in their file need a job each, and so do repeated ones.
# For smaller arrays than these, it is quicker to send many in one job.
_MIN_APART_BYTES = 1 << 20
_MIN_REPEATED_BYTES = 64 << 10


class Shares:
    """Folders that the client and the workers all have, by name."""

    def __init__(self, folders: Mapping[str, File]) -> None:
        for name, folder in folders.items():
            if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
                raise ValueError(
                    f"a share's name is {name!r}; use 1 to 64 letters, digits, _ and -"
                )
            if not os.path.isdir(folder):
                raise ValueError(f"the share {name} is {os.fspath(folder)!r}, which is no folder")
        self._folders = {name: Path(folders[name]).absolute() for name in sorted(folders)}

    def may_hold(self, request: Request[Any]) -> bool:
        """Reports, without waiting for a disk, whether `locate` could find anything."""
        if not self._folders:
            return False
        return any(_mapping_of(source.values) is not None for source in request.inputs)

    def locate(self, request: Request[Any]) -> dict[int, Map]:
        """Returns the `file` of each input that lies in a share, by the input's index."""
        files = {}
        for i, source in enumerate(request.inputs):
            if map_same_file(source.values, request.target):
                continue  # writing the output would change the file while workers read it
            file = self._locate(source) if _suits_reference(source, request.rank) else None
            if file:
                files[i] = file
        return files

    def _locate(self, source: Input) -> Map | None:
        mapping = _mapping_of(source.values)
        if mapping is None or mapping.filename is None:
            return None
        if mapping.mode == "c":  # copy-on-write: the file does not have the array's changes
            return None
        path = Path(mapping.filename).resolve()
        names = self._name_in_share(path)
        if not names or not _is_still_at(mapping, path):
            return None
        try:
            if mapping.mode != "r":
                mapping.flush()
            status = path.stat()
        except OSError:
            return None
        return {
            **names,
            "offset": mapping.offset + np.asarray(source.values).ctypes.data - mapping.ctypes.data,
            "size": status.st_size,
            "modified": status.st_mtime_ns // 1000,
        }

    def _name_in_share(self, path: Path) -> Map | None:
        for name, given in self._folders.items():
            folder = given.resolve()
            if not path.is_relative_to(folder):
                continue
            within = path.relative_to(folder).as_posix()
            if within.isprintable() and len(within.encode()) <= _MAX_PATH_BYTES:
                return {"share": name, "path": within}
        return None


def _suits_reference(source: Input, rank: int) -> bool:
    """Reports whether jobs of a good size can each name one range of the input's memory."""
    if source.packed:
        return True
    values = source.values
    if not isinstance(values, np.ndarray) or not values.size:
        return False
    one_array = source.memory_if_packed(values[(0,) * (values.ndim - rank)])
    if one_array is None:
        return False
    is_repeated = 0 in values.squeeze().strides
    return len(one_array) >= (_MIN_REPEATED_BYTES if is_repeated else _MIN_APART_BYTES)


def map_same_file(first: Samples, second: Samples) -> bool:
    names = [getattr(_mapping_of(array), "filename", None) for array in (first, second)]
    if not names[0] or not names[1]:
        return False
    try:
        return os.path.samefile(names[0], names[1])
    except OSError:
        return bool(names[0] == names[1])


def _mapping_of(array: Samples) -> "np.memmap[Any, Any] | None":
    """Returns the whole memory map that an array is a view of."""
    if not isinstance(array, np.ndarray):
        return None
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array if isinstance(array, np.memmap) and isinstance(array.base, mmap.mmap) else None


def _is_still_at(mapping: Array, path: Path) -> bool:
    """Reports whether a path names the file that is mapped, and not one that has replaced it.

    Only Linux tells. Elsewhere the answer is yes.
    """
    try:
        regions = Path("/proc/self/maps").read_bytes().splitlines()
    except OSError:
        return True
    address = mapping.ctypes.data
    for region in regions:
        fields = region.split(maxsplit=5)
        start, end = (int(bound, 16) for bound in fields[0].split(b"-"))
        if start <= address < end:
            return fields[-1] == os.fsencode(path)
    return False
