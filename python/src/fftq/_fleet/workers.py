"""Asks the workers what they report to `fftq status`."""

import contextlib
import json

from .._connection import Connection
from .._retry import NoRespondersError
from .._wire import Map

_NEXT_ANSWER_SECONDS = 0.1  # the number of workers is unknown, so this much silence ends the wait
_LAST_ANSWER_SECONDS = 0.5


async def find_workers(connection: Connection, queues: list[str]) -> list[Map]:
    """Returns those that serve one of these queues. Their values may have any type."""
    try:
        answers = await connection.request_all(
            "$SRV.STATS.fftq", _NEXT_ANSWER_SECONDS, _LAST_ANSWER_SECONDS
        )
    except NoRespondersError:
        return []
    workers = []
    for answer in answers:
        with contextlib.suppress(LookupError, TypeError, ValueError):
            reported = json.loads(answer.data)["endpoints"][0]["data"]
            workers += [worker for worker in reported if set(queues) & set(worker["queues"])]
    return sorted(workers, key=lambda worker: (str(worker.get("host")), str(worker.get("label"))))
