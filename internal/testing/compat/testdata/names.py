"""Print, as a JSON list, all that a program may rely on in the package `fftq` that is on the path.

Each entry is one fact, so a later version is compatible if its list has every entry of this one.
"""

import dataclasses
import inspect
import json
import os
import typing
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import fftq

# Of the special names, these are the ones that a user's code reaches.
SPECIAL = {"__init__", "__enter__", "__exit__", "__aenter__", "__aexit__"}
SPECIAL |= {"__ua_domain__", "__ua_function__"}


def function_facts(name: str, function: Callable[..., Any]) -> Iterator[str]:
    yield f"{name} is {'async' if inspect.iscoroutinefunction(function) else 'not async'}"
    required = []
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    for position, p in enumerate(parameters):
        if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD):
            yield f"{name} takes {p.name} at position {position}"
        if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY):
            yield f"{name} takes {p.name} as a keyword"
        if p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD):
            yield f"{name} takes {p.kind.description} arguments"
            yield from (f"{name} takes {key} as a keyword" for key in unpacked_keys(p.annotation))
        elif p.default is p.empty:
            required.append(p.name)
        else:
            yield f"{name} has the default {p.name}={p.default!r}"
    yield f"{name} requires only {required}"


def unpacked_keys(annotation: Any) -> list[str]:
    """Return the keywords of `**options: Unpack[Options]`."""
    if typing.get_origin(annotation) is not typing.Unpack:
        return []
    return list(typing.get_args(annotation)[0].__annotations__)


def class_facts(name: str, cls: type) -> Iterator[str]:
    for base in cls.__mro__[1:]:
        if base.__module__ == "builtins" or base.__name__ in fftq.__all__:
            yield f"{name} is a {base.__name__}"
    if dataclasses.is_dataclass(cls):
        yield from (f"{name}.{field.name}" for field in dataclasses.fields(cls))
    for attribute, member in inspect.getmembers(cls):
        is_inherited_from_python = hasattr(Exception, attribute) and attribute != "__init__"
        if is_inherited_from_python or (attribute.startswith("_") and attribute not in SPECIAL):
            continue
        yield f"{name}.{attribute}"
        if inspect.isfunction(member):
            yield from function_facts(f"{name}.{attribute}", member)


class RecordedEnvironment(dict[str, str]):
    """An empty environment that remembers which variables were asked for."""

    def __init__(self) -> None:
        self.asked: set[str] = set()

    def get(self, name: str, default: Any = None) -> Any:
        self.asked.add(name)
        return default

    def __contains__(self, name: object) -> bool:
        self.asked.add(str(name))
        return False


def variables() -> set[str]:
    environment = RecordedEnvironment()
    with mock.patch.object(os, "environ", environment):
        fftq.AsyncClient()  # it does not connect before its first call
    return environment.asked


def facts() -> Iterator[str]:
    for name in fftq.__all__:
        member = getattr(fftq, name)
        yield f"fftq.{name}"
        if inspect.isclass(member):
            yield from class_facts(f"fftq.{name}", member)
        elif inspect.isfunction(member):
            yield from function_facts(f"fftq.{name}", member)
    error = fftq.JobError("code", "message")
    yield from (f"fftq.JobError.{name}" for name in vars(error) if not name.startswith("_"))
    yield from (f"the clients read ${name}" for name in variables())


if __name__ == "__main__":
    print(json.dumps(list(facts())))
