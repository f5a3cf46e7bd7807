"""Runs `fftq dashboard` with a client's server and credentials."""

from . import _program
from ._access import Access
from ._errors import Error

_USUAL_ADDRESS = "127.0.0.1:8787"  # an SSH tunnel can count on it
_FREE_ADDRESS = "127.0.0.1:0"


def start(access: Access) -> _program.Child:
    """Returns the running command, whose greeting is the page's URL."""
    # Other users can read a command line, but not an environment.
    environment = _program.environment_without_settings() | access.variables()
    # Without credentials, the machine's other users could ask the server for as much themselves.
    flags = ["--secret-path"] if access.has_credentials else []
    try:
        return _program.Child("dashboard", [*flags, "--http", _USUAL_ADDRESS], environment)
    except Error:
        pass  # the port is taken, or else the second try meets the same error
    return _program.Child("dashboard", [*flags, "--http", _FREE_ADDRESS], environment)
