"""Keeps a client off a way that has failed, so that not every job waits for the same failure."""

import math

_FIRST_SECONDS = 10.0
_LONGEST_SECONDS = 300.0


class Pause:
    """Once its time is over, one job at a time tries the way, until one succeeds."""

    def __init__(self) -> None:
        self.why = ""  # the way's last failure, or "" if it has worked since
        self._until = -math.inf
        self._seconds = 0.0
        self._trial: Permit | None = None

    def ask_permit(self, now: float) -> "Permit | None":
        """Returns None if the way must not be taken now. The caller must end any permit."""
        if not self.why:
            return Permit(self)
        if self._trial or now < self._until:
            return None
        self._trial = Permit(self)
        return self._trial

    def begin(self, now: float, why: str) -> None:
        """Starts a pause, unless one is in effect. It is twice as long as a recent one."""
        if now < self._until:
            return
        if now - self._until > _LONGEST_SECONDS:
            self._seconds = 0.0
        self._seconds = min(max(2 * self._seconds, _FIRST_SECONDS), _LONGEST_SECONDS)
        self._until = now + self._seconds
        self.why = why


class Permit:
    """One job's permission to take a way. It is a trial if the way was paused."""

    def __init__(self, pause: Pause) -> None:
        self._pause = pause

    @property
    def is_valid(self) -> bool:
        """False if the way has failed since the permit was taken."""
        return not self._pause.why or self._pause._trial is self

    def succeed(self) -> None:
        """Ends the pause, if this is its trial."""
        if self._pause._trial is self:
            self._pause.why = ""
            self._pause._trial = None

    def end(self) -> None:
        """Lets another job be the trial, if this one was."""
        if self._pause._trial is self:
            self._pause._trial = None
