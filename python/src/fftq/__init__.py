"""NumPy's and SciPy's FFTs, spectra and convolutions, computed by fftq workers."""

from ._async_client import AsyncClient
from ._client import Client
from ._errors import (
    BatchCancelledError,
    ConnectError,
    DeniedError,
    Error,
    FlaggedWarning,
    JobError,
    UnsupportedError,
)
from ._fleet import BatchInfo
from ._local import local
from ._output_spec import output_spec
from ._result import Result

__version__ = "0.2.0"  # as in pyproject.toml

__all__ = [
    "AsyncClient",
    "BatchCancelledError",
    "BatchInfo",
    "Client",
    "ConnectError",
    "DeniedError",
    "Error",
    "FlaggedWarning",
    "JobError",
    "Result",
    "UnsupportedError",
    "local",
    "output_spec",
]

# Tracebacks and pickles then name the package, and not a private module that may be renamed.
for _name in __all__:
    globals()[_name].__module__ = __name__
