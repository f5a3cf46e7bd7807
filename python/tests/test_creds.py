"""Credentials files, against a server that trusts an operator."""

import base64
import json
import os

import fftq
import pytest

nkeys = pytest.importorskip("nkeys", reason="nkeys comes with the optional extra `creds`")


def new_key(prefix):
    return nkeys.from_seed(nkeys.encode_seed(os.urandom(32), prefix))


def jwt(issuer, subject, **claims):
    def encode(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=")

    names = {"iss": issuer.public_key.decode(), "sub": subject.public_key.decode()}
    parts = {"typ": "JWT", "alg": "ed25519-nkey"}, {**names, "nats": {"version": 2, **claims}}
    signed = b".".join(encode(json.dumps(part).encode()) for part in parts)
    return (signed + b"." + encode(issuer.sign(signed))).decode()


def test_a_credentials_file(new_fleet, tmp_path):
    operator = new_key(nkeys.PREFIX_BYTE_OPERATOR)
    user = new_key(nkeys.PREFIX_BYTE_USER)
    system, account, unknown_account = (new_key(nkeys.PREFIX_BYTE_ACCOUNT) for _ in range(3))
    unlimited = dict.fromkeys(["subs", "data", "payload"], -1)
    limits = unlimited | dict.fromkeys(["conn", "disk_storage", "streams", "consumer"], -1)
    account_jwt = jwt(operator, account, type="account", limits=limits)
    fleet = new_fleet(f"""
        operator: "{jwt(operator, operator, type="operator")}"
        system_account: {system.public_key.decode()}
        resolver: MEMORY
        resolver_preload: {{
            {system.public_key.decode()}: "{jwt(operator, system, type="account")}"
            {account.public_key.decode()}: "{account_jwt}"
        }}""")

    def creds(issuer):
        (tmp_path / "user.creds").write_text(
            f"-----BEGIN NATS USER JWT-----\n{jwt(issuer, user, type='user', **unlimited)}\n"
            "------END NATS USER JWT------\n\n"
            f"-----BEGIN USER NKEY SEED-----\n{user.seed.decode()}\n"
            "------END USER NKEY SEED------\n"
        )
        return tmp_path / "user.creds"

    fftq.Client(fleet.url, creds=creds(account)).close()
    with pytest.raises(fftq.ConnectError, match="credentials"):
        fftq.Client(fleet.url, creds=creds(unknown_account))
