"""What a client was made with. Its pickle holds this, and so holds its credentials."""

import os
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self, TypedDict, cast

File = str | os.PathLike[str]
Transport = Literal["auto", "stored"]
Priority = Literal["low", "normal", "high"]

_DEFAULT_URL = "nats://127.0.0.1:4222"
_FILES = ("creds", "tls_ca", "tls_cert", "tls_key")
_SWITCHES = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}


class Options(TypedDict, total=False):
    """The keywords of both clients."""

    queue: str | Sequence[str]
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


@dataclass(frozen=True)
class Settings:
    """They mean the same in any process, whatever its environment and its working folder are."""

    url: str = field(repr=False)
    options: Options = field(repr=False)
    identity: str  # a client's copies have the same
    note: str = ""  # is shown with the client
    is_private: bool = False  # whether the server, once gone, never comes back

    @classmethod
    def resolve(cls, url: str | None, given: Options) -> Self:
        unknown = given.keys() - Options.__annotations__.keys()
        if unknown:
            raise TypeError(f"unexpected keyword {min(unknown)!r}")
        url = url or os.environ.get("FFTQ_SERVER") or os.environ.get("NATS_URL") or _DEFAULT_URL
        options: dict[str, Any] = dict(_with_environment(given, url))
        options |= {name: os.path.abspath(options[name]) for name in _FILES if options.get(name)}
        shares = options.get("shares") or {}
        options["shares"] = {name: os.path.abspath(folder) for name, folder in shares.items()}
        if not isinstance(options.get("queue", ""), str):
            options["queue"] = tuple(options["queue"])
        return cls(url, cast(Options, options), uuid.uuid4().hex)

    def for_copy(self) -> Self:
        """The bars of many processes would garble each other, so a copy shows none unless told."""
        return replace(self, options={"progress": False, **self.options})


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
