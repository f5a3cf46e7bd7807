"""The errors and the warning that the package raises."""

CANCELLED = "cancelled"  # the code with which a worker refuses a job of a cancelled batch


class Error(Exception):
    """The base of fftq's errors."""


class ConnectError(Error):
    """The server cannot be reached, is not trusted, or refuses the credentials."""


class DeniedError(Error):
    """The server's permissions do not allow what the call needs."""


class UnsupportedError(Error, NotImplementedError):
    """NumPy or SciPy can do this, and the workers cannot."""


class BadChoiceError(UnsupportedError, ValueError):
    """A window, an average or a mode is wrong.

    SciPy raises ValueError for that, and programs written for fftq 0.1.0 catch UnsupportedError.
    """


class UnsupportedArgumentError(UnsupportedError, TypeError):
    """SciPy's function takes this argument, and the operation of the same name does not."""


class JobError(Error):
    """A job failed. `code` is one of the protocol's, such as "too_large"."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


class RefusedJobError(JobError, UnsupportedError, ValueError):
    """A worker has refused an argument: a wrong one, or a right one that is newer than the worker.

    Its code does not always tell which.
    """


class BatchCancelledError(Error):
    """The call's batch was cancelled with `fftq cancel`. `by` says by whom, or is empty."""

    def __init__(self, batch_id: str, by: str) -> None:
        super().__init__(batch_id, by)
        self.batch_id = batch_id
        self.by = by

    def __str__(self) -> str:
        text = f"batch {self.batch_id} was cancelled"
        return f"{text} by {self.by!r}" if self.by else text


class FlaggedWarning(RuntimeWarning):
    """Some arrays of an output did not pass their checks."""
