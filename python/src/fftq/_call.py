"""Sends a small job to a worker as one request, which nothing stores."""

import time

from ._assembly import raise_if_failed
from ._connection import CALL_PREFIX, Connection
from ._errors import Error
from ._flow import Slot, link_window
from ._pause import Pause
from ._sender import SMALL_BYTES, Sender
from ._split import Job
from ._wire import Map, decode_result

# The most work in a call, in units of N log₂ N. A CPU does that well within the time after which
# a silent call is given up, so no job is computed twice for being slow.
_MAX_WORK = 5e7
_QUICK_SECONDS = 0.5  # far less than the time after which a blocking call is given up


def fits_call(sender: Sender) -> bool:
    """Reports whether a batch is one small, quick job whose samples are in memory."""
    plan = sender.plan
    return (
        0 < plan.units == plan.first_job.units
        and not plan.frames_per_piece
        and not sender.uses_blobs
        and not sender.uses_files
        and not sender.request.lazy
        and max(sender.input_bytes + plan.inline_bytes, sender.result_bytes) <= SMALL_BYTES
        and plan.task.arrays * plan.task.work <= _MAX_WORK
    )


def is_busy(result: Map) -> bool:
    return bool((result.get("error") or {}).get("code") == "busy")


class Caller:
    def __init__(self, connection: Connection) -> None:
        self.window = link_window()
        # The size of a call that would be quick, going by the latest. It is 0 unless that worked.
        self.quick_bytes = 0
        self._connection = connection
        self._subject = CALL_PREFIX + connection.access.queue
        self._pause = Pause()

    async def call(self, sender: Sender, job: Job) -> Map | str:
        """Returns the job's result, or else why it must be stored. It tries only once."""
        permit = self._pause.ask_permit(time.monotonic())
        if not permit:
            return self._pause.why
        try:
            result = await self._request(sender, job)
            permit.succeed()
        except Error as error:
            self.quick_bytes = 0
            why = f"a call failed: {error}"
            self._pause.begin(time.monotonic(), why)
            return why
        finally:
            permit.end()
        if is_busy(result):
            return "the worker was too busy for a call"
        raise_if_failed(result)
        return result

    def record(self, slot: Slot) -> None:
        """Notes that the call in a slot of the window has its reply. Any thread may do so."""
        self.quick_bytes = int(slot.size * _QUICK_SECONDS / max(slot.age, 1e-6))
        slot.done()

    async def _request(self, sender: Sender, job: Job) -> Map:
        slot = await self.window.acquire(sender.max_transfer_bytes)
        try:
            reply = await self._connection.request(self._subject, sender.encode_call(job))
            self.record(slot)
        finally:
            slot.cancel()
        return decode_result(reply.data)
