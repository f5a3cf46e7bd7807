"""Where and how to connect. Secrets are passed to the NATS client, and never shown."""

import copy
import getpass
import os
import re
import ssl
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Self, get_args
from urllib.parse import unquote, urlsplit

from ._errors import ConnectError
from ._settings import File, Options, Priority, Settings
from ._wire import Map

_MAX_OWNER_BYTES = 256


class Access:
    def __init__(self, settings: Settings) -> None:
        url = settings.url
        options = settings.options
        self.is_private = settings.is_private
        self.queues = _queue_names(options.get("queue", "default"))
        self.queue = self.queues[0]
        self.names_queues = "queue" in options
        self.progress = options.get("progress")
        self.max_job_bytes = options.get("max_job_bytes", 1 << 30)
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

    @property
    def has_credentials(self) -> bool:
        is_in_url = any("@" in server for server in self.servers)
        return is_in_url or any(map(self._options.get, ("creds", "user", "token", "tls_cert")))

    def for_queue(self, queue: str) -> Self:
        access = copy.copy(self)
        access.queue = queue
        return access

    def variables(self) -> dict[str, str]:
        """Returns the environment that gives a command the same server and credentials."""
        options: Map = dict(self._options)
        names = ["creds", "user", "password", "token", "tls_ca", "tls_cert", "tls_key"]
        names += ["inbox_prefix", "domain"]
        variables = {f"FFTQ_{name.upper()}": options[name] for name in names if options.get(name)}
        variables["FFTQ_SERVER"] = ",".join(self.servers)
        if self.tls_first:
            variables["FFTQ_TLS_FIRST"] = "true"
        if self.names_queues:
            variables["FFTQ_QUEUE"] = ",".join(self.queues)
        return variables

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


def is_queue_name(name: object) -> bool:
    return isinstance(name, str) and bool(re.fullmatch(r"[a-z0-9_-]{1,64}", name))


def _queue_names(given: str | Sequence[str]) -> list[str]:
    names = given.split(",") if isinstance(given, str) else list(given)
    if not names:
        raise ValueError("queue is empty; give a name, or several")
    for name in names:
        if not is_queue_name(name):
            raise ValueError(f"the queue is {name!r}; use 1 to 64 of a-z, 0-9, _ and -")
        if names.count(name) > 1:
            raise ValueError(f"the queue {name} is given twice")
    return names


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
