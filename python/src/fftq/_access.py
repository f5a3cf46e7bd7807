"""Where and how to connect. Secrets are passed to the NATS client, and never shown."""

import getpass
import os
import re
import ssl
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, TypedDict, cast, get_args
from urllib.parse import unquote, urlsplit

from ._errors import ConnectError
from ._wire import Map

File = str | os.PathLike[str]
Transport = Literal["auto", "stored"]
Priority = Literal["low", "normal", "high"]

_DEFAULT_URL = "nats://127.0.0.1:4222"
_MAX_OWNER_BYTES = 256
_SWITCHES = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}


class Options(TypedDict, total=False):
    """The keywords of both clients."""

    queue: str
    creds: File | None
    user: str | None
    password: str | None
    token: str | None
    tls_ca: File | None
    tls_cert: File | None
    tls_key: File | None
    tls_first: bool | None
    inbox_prefix: str | None
    domain: str | None
    owner: str | None
    priority: Priority | None
    progress: bool | None
    max_job_bytes: int
    min_bytes: int
    transport: Transport
    shares: Mapping[str, File] | None


class Access:
    def __init__(self, url: str | None, options: Options) -> None:
        unknown = options.keys() - Options.__annotations__.keys()
        if unknown:
            raise TypeError(f"unexpected keyword {min(unknown)!r}")
        url = url or os.environ.get("FFTQ_SERVER") or os.environ.get("NATS_URL") or _DEFAULT_URL
        options = _with_environment(options, url)
        self.queue = options.get("queue", "default")
        if not re.fullmatch(r"[a-z0-9_-]{1,64}", self.queue):
            raise ValueError(f"the queue is {self.queue!r}; use 1 to 64 of a-z, 0-9, _ and -")
        self.inbox_prefix = options.get("inbox_prefix") or "_INBOX"
        if not re.fullmatch(r"[^\s.*>]+(\.[^\s.*>]+)*", self.inbox_prefix):
            raise ValueError("inbox_prefix must be a subject with no wildcard and no final dot")
        self.domain = options.get("domain") or ""
        if not re.fullmatch(r"[^\s.*>]{0,255}", self.domain) or not self.domain.isprintable():
            raise ValueError("domain must be one word of up to 255 characters, with no dot, * or >")
        self.tls_first = bool(options.get("tls_first"))
        self.priority = options.get("priority") or "normal"
        if self.priority not in get_args(Priority):
            raise ValueError(f"priority is {self.priority!r}; use 'low', 'normal' or 'high'")
        self.transport = options.get("transport", "auto")
        if self.transport not in ("auto", "stored"):
            raise ValueError(f"transport is {self.transport!r}; use 'auto' or 'stored'")
        self.min_bytes = options.get("min_bytes", 0)
        if isinstance(self.min_bytes, str) or self.min_bytes < 0:
            raise ValueError(f"min_bytes is {self.min_bytes!r}; use a number that is 0 or more")
        addresses = [address.strip() for address in url.split(",")]
        self.servers = [_server_url(address, i == 0) for i, address in enumerate(addresses)]
        # Nothing before the last @ is safe to show: a secret may hold a comma.
        self.address = url.rpartition("@")[2]
        self.owner = _owner(options, self.servers[0])
        self._options = options

    def keywords(self) -> Map:
        """Returns the arguments of nats.connect for the servers, the credentials and TLS."""
        options = self._options
        credentials = [options.get("creds"), options.get("user"), options.get("token")]
        if sum(map(bool, credentials)) > 1:
            raise ValueError("give only one of creds, user and token")
        if bool(options.get("user")) != bool(options.get("password")):
            raise ValueError("give user and password together")
        return {
            "servers": self.servers,
            "user": options.get("user"),
            "password": options.get("password"),
            "token": options.get("token"),
            "user_credentials": _credentials_path(options.get("creds")),
            "tls_handshake_first": self.tls_first,
            "tls": _tls_context(
                options.get("tls_ca"), options.get("tls_cert"), options.get("tls_key")
            ),
        }


def _with_environment(options: Options, url: str) -> Options:
    """Fills in the missing options from the environment variables that the commands read."""
    given = {name: value for name, value in options.items() if value is not None}
    names = ["queue", "transport", "domain", "owner", "priority", "inbox_prefix"]
    names += ["tls_ca", "tls_cert", "tls_key"]
    if "user" in given:
        names += ["password"]
    elif "@" not in url and not given.keys() & {"creds", "token"}:
        names += ["creds", "user", "password", "token"]
    variables = {name: os.environ.get(f"FFTQ_{name.upper()}") for name in names}
    found = {name: value for name, value in variables.items() if value}
    if "tls_first" not in given:
        given["tls_first"] = _switch_variable("FFTQ_TLS_FIRST")
    return cast(Options, found | given)


def _switch_variable(name: str) -> bool:
    value = os.environ.get(name) or "false"
    if value.lower() not in _SWITCHES:
        raise ValueError(f"${name} is {value!r}; use true or false")
    return _SWITCHES[value.lower()]


def _owner(options: Options, server: str) -> str:
    """Returns the given owner, or else the NATS user, or else the login name."""
    owner = options.get("owner")
    if owner is not None and not isinstance(owner, str):
        raise TypeError(f"owner is {owner!r}; use a name")
    if owner:
        if not owner.isprintable() or len(owner.encode()) > _MAX_OWNER_BYTES:
            raise ValueError(f"owner must be printable, and at most {_MAX_OWNER_BYTES} bytes")
        return owner
    url = urlsplit(server)
    # With no password, what comes before the @ is a token, which is a secret.
    url_user = unquote(url.username or "") if url.password else ""
    name = url_user or options.get("user") or _login_name()
    return name.encode(errors="replace")[:_MAX_OWNER_BYTES].decode(errors="ignore")


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (ImportError, KeyError, OSError):  # a container's user may have no name
        return ""


def _server_url(address: str, is_first: bool) -> str:
    """Returns one of the comma-separated addresses as a URL.

    A secret with a comma or a slash splits in the wrong place. Such an address is refused, since
    part of the secret would be looked up as a host name.
    """
    may_be_split_secret = not is_first and "@" in address and "://" not in address
    address = address if "://" in address else f"nats://{address}"
    try:
        parts = urlsplit(address)
        has_at_in_path = parts.netloc.count("@") != address.count("@")
        if not may_be_split_secret and not has_at_in_path and parts.hostname and parts.port != 0:
            return address
    except ValueError:
        pass  # the error's text may contain the password
    raise ValueError("the server's address is not a URL like nats://host:4222")


def _credentials_path(file: File | None) -> str | None:
    if file is None:
        return None
    try:
        text = Path(file).read_bytes()
    except OSError as error:  # omit the name: the caller may have passed the secret instead
        raise ConnectError(f"the credentials file cannot be read: {error.strerror}") from None
    if b"BEGIN NATS USER JWT" not in text or b"BEGIN USER NKEY SEED" not in text:
        raise ConnectError(f"{file} is not a credentials file, which has a JWT and a seed")
    if find_spec("nkeys") is None:
        raise ConnectError("a credentials file needs the package nkeys: pip install nkeys")
    return os.fspath(file)


def _tls_context(ca: File | None, cert: File | None, key: File | None) -> ssl.SSLContext | None:
    if key and not cert:
        raise ValueError("tls_key needs tls_cert")
    if not (ca or cert):
        return None
    loading = "tls_ca"
    try:
        context = ssl.create_default_context(cafile=ca)
        if cert:
            loading = "tls_cert and tls_key"
            context.load_cert_chain(cert, key)
    except OSError as error:
        raise ConnectError(f"{loading} cannot be loaded: {error.strerror}") from None
    return context
