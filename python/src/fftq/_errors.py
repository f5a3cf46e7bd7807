"""The errors and the warning that the package raises."""


class Error(Exception):
    """The base of fftq's errors."""


class ConnectError(Error):
    """The server cannot be reached, is not trusted, or refuses the credentials."""


class DeniedError(Error):
    """The server's permissions do not allow what the call needs."""


class UnsupportedError(Error, NotImplementedError):
    """NumPy or SciPy can do this, and the workers cannot."""


class JobError(Error):
    """A job failed. `code` is one of the protocol's, such as "too_large"."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


class BadJobError(JobError, ValueError):
    """The workers have refused an argument, where NumPy or SciPy would raise ValueError."""


class FlaggedWarning(RuntimeWarning):
    """Some arrays of an output did not pass their checks."""
