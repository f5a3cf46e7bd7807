"""Why a connection to the server has failed, in words that say what would help."""

import ssl

from ._access import Access
from ._errors import ConnectError


def explain_failure(error: Exception, access: Access, *, has_opened: bool) -> ConnectError:
    """`has_opened` says that the connection has worked before."""
    if isinstance(error, ssl.SSLCertVerificationError):
        reason = f"its certificate is not trusted ({error.verify_message}); see tls_ca"
    elif access.tls_first and getattr(error, "reason", "") == "WRONG_VERSION_NUMBER":
        reason = "it does not start with TLS; leave out tls_first"
    elif isinstance(error, ssl.SSLError):
        reason = f"TLS failed ({error.reason}); it may want another tls_cert and tls_key"
    elif is_authentication_error(error):
        reason = "authorization failed; the credentials are missing or wrong"
    elif isinstance(error, ConnectionRefusedError):
        reason = "no server listens there; `fftq server` starts one"
    elif isinstance(error, ConnectionError) and not has_opened:
        # The TCP reset can arrive before the TLS alert that gives the reason.
        reason = "it hung up; it may want tls_cert and tls_key"
    elif _lacks_greeting(error) and not has_opened and not access.tls_first:
        reason = "it does not answer; if it has handshake_first, give tls_first=True"
    else:
        reason = str(error) or type(error).__name__
    return ConnectError(f"connecting to {access.address}: {reason}")


def _lacks_greeting(error: Exception) -> bool:
    """A server that waits for TLS says nothing, and hangs up after a while."""
    return isinstance(error, TimeoutError) or "expecting INFO" in str(error)


def is_authentication_error(error: Exception) -> bool:
    """nats-py has no type for every failed authorization, so this looks at the server's text."""
    return isinstance(error, ssl.SSLCertVerificationError) or "authorization" in str(error).lower()
