"""Reads a queue's stream of batches. Anyone may have written its entries, so all are checked."""

import asyncio
import json
import math
from collections import defaultdict
from dataclasses import dataclass, field

from .. import _tasks
from .._batch_key import BatchKey, key_of_tag
from .._errors import DeniedError
from .._wire import Map
from .view import QueueView, seconds_between

_GETS_AT_ONCE = 32
_TEXTS = ("owner", "op", "input", "priority", "cause")
_COUNTS = ("bytes", "bytes_done", "flagged", "failed", "jobs", "answered")
_TIMES = ("seconds", "seconds_left")


@dataclass
class Entry:
    """A record, or a worker's notes. Only `seconds_left` may be absent from `values`."""

    values: Map
    age: float  # in seconds, by the server's clock


@dataclass
class Entries:
    records: dict[BatchKey, Entry] = field(default_factory=dict)
    notes: dict[BatchKey, list[Entry]] = field(default_factory=lambda: defaultdict(list))
    cancelled: set[BatchKey] = field(default_factory=set)
    is_denied: bool = False
    has_no_stream: bool = False

    def is_cancelled(self, key: BatchKey) -> bool:
        return key in self.cancelled or key.whole in self.cancelled


async def read_entries(view: QueueView, pattern: str = ">") -> Entries:
    entries = Entries()
    slots = asyncio.Semaphore(_GETS_AT_ONCE)
    try:
        info = await view.batches.info({"subjects_filter": view.batches.prefix + pattern})
        if not info:
            return Entries(has_no_stream=True)

        async def load(subject: str, key: BatchKey, kind: str) -> None:
            async with slots:
                entry = await _load(view, subject, info["ts"])
            if entry and kind == "record":
                entries.records[key] = entry
            elif entry:
                entries.notes[key].append(entry)

        async with _tasks.group() as tasks:
            for full_subject in info["state"].get("subjects") or {}:
                subject = full_subject.removeprefix(view.batches.prefix)
                key, kind = _parse_subject(subject)
                if key and kind == "cancel":
                    entries.cancelled.add(key)
                elif key and kind in ("record", "notes"):
                    tasks.create_task(load(subject, key, kind))
    except DeniedError:
        return Entries(is_denied=True)
    return entries


def _parse_subject(subject: str) -> tuple[BatchKey | None, str]:
    tokens = subject.split(".")
    if len(tokens) != 4:
        return None, ""
    way, name, kind, which = tokens
    key = BatchKey(f"{way}.{name}", which)
    if kind == "notes":
        key = key.whole
    return (key if key_of_tag(key.tag) == key else None), kind


async def _load(view: QueueView, subject: str, now: str) -> Entry | None:
    message = await view.last_message(view.batches, subject)
    if not message:
        return None
    try:
        values = _checked(json.loads(message.data))
        age = seconds_between((message.headers or {})["Nats-Time-Stamp"], now)
    except (KeyError, OverflowError, RecursionError, TypeError, ValueError):
        return None
    return Entry(values, age)


def _checked(entry: object) -> Map:
    if not isinstance(entry, dict):
        raise TypeError("an entry is an object")
    values: Map = dict.fromkeys(_TEXTS, "") | dict.fromkeys(_COUNTS, 0) | {"seconds": 0.0}
    values["queues"] = []
    values |= {name: value for name, value in entry.items() if value is not None}
    has_right_types = (
        all(isinstance(values[name], str) for name in _TEXTS)
        and all(type(values[name]) is int and abs(values[name]) < 1 << 63 for name in _COUNTS)
        and all(math.isfinite(values.get(name, 0)) for name in _TIMES)
        and isinstance(values["queues"], list)
    )
    if not has_right_types:
        raise TypeError("a value has the wrong type")
    return values
