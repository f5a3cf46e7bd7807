"""An event loop that asks the kernel for events less often than asyncio's own."""

import asyncio
import selectors

_MAX_SKIPPED_POLLS = 8  # in a row, so that busy tasks cannot starve the sockets


class _SparingSelector(selectors.DefaultSelector):
    """Skips most of the polls that asyncio makes while callbacks are ready to run.

    One message wakes several tasks, each in a turn of its own. A poll between them would hand the
    GIL to the threads of direct transfers, and the loop would then wait to get it back.
    """

    _skipped = 0

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        if timeout == 0 and self._skipped < _MAX_SKIPPED_POLLS:
            self._skipped += 1
            return []
        self._skipped = 0
        return super().select(timeout)


def new_event_loop() -> asyncio.AbstractEventLoop:
    return asyncio.SelectorEventLoop(_SparingSelector())
