"""Finds out whether a queue has workers, and warns of what it lacks, as the commands do."""

from collections.abc import Iterable

from .._errors import Error
from .._retry import log
from .._wire import Map
from .entries import Entries
from .view import Attendance, QueueView
from .workers import find_workers

_NO_PERMISSION = (
    "queue %s: this user lacks the permissions for %s, so batches show only what their jobs tell, "
    "and one whose producer waits cannot be cancelled; the files in deploy/nats show how to "
    "allow it"
)
_NO_STREAM = (
    "queue %s has no stream %s, so batches show only what their jobs tell; "
    "an upgraded worker creates it, if the server has space"
)
_OLD_OR_DENIED = "are too old, or lack the permissions in deploy/nats/users.conf"
_EFFECT = (
    "take jobs in order of arrival, may finish a cancelled job, and count no flagged or failed "
    "parts; upgrade them"
)


async def check_workers(view: QueueView, entries: Entries) -> Attendance:
    """The workers' reports tell a busy worker from one that has ended with jobs in hand."""
    workers, _ = await view.attendance()
    is_worth_asking = workers not in (Attendance.NONE, Attendance.UNKNOWN)
    ready = await _ready_workers(view) if is_worth_asking else None
    if workers is Attendance.SILENT and ready == []:
        workers = Attendance.NONE

    if entries.is_denied:
        log.warning(_NO_PERMISSION, view.name, view.batches.name)
    elif workers is not Attendance.NONE:
        if lack := _what_workers_lack(view, workers, ready):
            log.warning("queue %s: %s", view.name, lack)
        if entries.has_no_stream:
            log.warning(_NO_STREAM, view.name, view.batches.name)
    return workers


async def _ready_workers(view: QueueView) -> list[Map] | None:
    """Returns None if this user cannot find out."""
    try:
        workers = await find_workers(view.connection, [view.name])
    except Error:
        return None
    return [worker for worker in workers if worker.get("ready") and not worker.get("draining")]


def _what_workers_lack(view: QueueView, workers: Attendance, ready: list[Map] | None) -> str:
    """Returns "" if nothing is known to keep them from giving turns."""
    if workers is Attendance.UNKNOWN:
        return ""
    if not view.may_call_roll:
        return (
            f"this user lacks the permission to publish to fft.workers.{view.name}, "
            "so it cannot tell whether the workers take turns"
        )
    if workers is Attendance.SILENT and ready is None:
        return (
            "no worker answers, but some have taken jobs; "
            f"either they have ended, or they {_OLD_OR_DENIED}"
        )
    if workers is not Attendance.ANSWERING:
        return f"its workers {_OLD_OR_DENIED}, so they {_EFFECT}"
    if hosts := _hosts_of(worker for worker in ready or [] if not worker.get("limits")):
        return f"the workers on {hosts} are too old, so they {_EFFECT}"
    if hosts := _hosts_of(worker for worker in ready or [] if worker.get("in_order")):
        return (
            f"the workers on {hosts} take jobs in order of arrival; "
            "their logs say which permission or setting they lack"
        )
    return ""


def _hosts_of(workers: Iterable[Map]) -> str:
    hosts = {str(worker.get("host")) for worker in workers}
    return ", ".join(host if host.isprintable() else repr(host) for host in sorted(hosts))
