"""Several inputs that are detached under one id, as the files of a folder are by the command."""

import os
from collections.abc import Callable, Mapping
from pathlib import PurePath
from typing import Any

from .._wire import Map
from .description import Detachable


class Folder:
    """It asks the mapping for one input at a time, so the mapping may load them on demand."""

    def __init__(
        self, inputs: Mapping[Any, Any], describe: Callable[[Any, Map], Detachable]
    ) -> None:
        """`describe` makes the batch of one input, with some labels."""
        if not isinstance(inputs, Mapping):
            raise TypeError(
                f"the inputs are a {type(inputs).__name__}; use a mapping from names to arrays, "
                "or have `fftq submit FOLDER --detach` read the files"
            )
        self._inputs = inputs
        self._describe = describe
        self._keys = list(inputs)
        self._names = list(map(_name_of, self._keys))
        if not self._names:
            raise ValueError("there are no inputs; give at least one")
        if len(set(self._names)) < len(self._names):
            raise ValueError("two inputs have one name, as a text and as a path")
        self._stems = _output_stems(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def open(self, number: int) -> Detachable:
        """This may wait for a disk."""
        name = self._names[number]
        labels = {"file": name, "stem": self._stems[number]}
        try:
            return self._describe(self._inputs[self._keys[number]], labels)
        except Exception as error:
            error.add_note(f"The input is {name!r}. None of the inputs stays on the server.")
            raise


def _name_of(key: object) -> str:
    name = os.fspath(key) if isinstance(key, os.PathLike) else key
    if not isinstance(name, str) or not name:
        raise TypeError(f"an input's name is {key!r:.64}; use a text that is not empty, or a path")
    return name


def _output_stems(names: list[str]) -> list[str]:
    """Returns how `fftq collect` should name the outputs. It numbers those that have no stem."""
    stems = [PurePath(name).stem for name in names]
    distinct = {stem.lower() for stem in stems} - {"", ".", ".."}  # a file system may ignore case
    return stems if len(distinct) == len(stems) else [""] * len(stems)
