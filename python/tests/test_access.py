import traceback

import fftq
import numpy as np
import pytest
from compare import assert_same
from fleet import free_port, make_certificate

SECRET = "s3cret" + "-word"
STREAMS = [f"FFT_{kind}_default" for kind in ("JOBS", "RESULTS", "INPUTS", "OUTPUTS")]
LEAST_PRIVILEGE = [
    "fft.jobs.default.>",
    "fft.inputs.default.>",
    *(f"$JS.API.STREAM.{verb}.{name}" for verb in ("INFO", "PURGE") for name in STREAMS),
    "$JS.API.DIRECT.GET.FFT_OUTPUTS_default.>",
    *(
        f"$JS.API.CONSUMER.{verb}.FFT_RESULTS_default.>"
        for verb in ("CREATE", "INFO", "DELETE", "MSG.NEXT")
    ),
    "$JS.ACK.>",
]
ALICE = {"user": "alice", "password": SECRET, "inbox_prefix": "_INBOX_alice"}


def fleet_with_users(new_fleet, allowed):
    fleet = new_fleet(f"""authorization {{ users = [
        {{user: admin, password: admin}}
        {{user: alice, password: "{SECRET}",
          permissions: {{publish: {allowed}, subscribe: "_INBOX_alice.>"}}}}
    ] }}""")
    fleet.admin_url = f"nats://admin:admin@{fleet.address}"
    return fleet


def assert_refused(error, text, url, **options):
    with pytest.raises(error, match=text) as caught, fftq.Client(url, **options) as client:
        client.submit("fft", [1]).result(10)
    assert SECRET not in "".join(traceback.format_exception(caught.value))


def test_least_privilege(new_fleet, noise, caplog):
    fleet = fleet_with_users(new_fleet, LEAST_PRIVILEGE)
    x = noise(2**20)
    assert_refused(fftq.DeniedError, "does not exist.*denied", fleet.url, **ALICE)
    fleet.start_worker()
    with fftq.Client(fleet.admin_url, transport="stored") as admin:
        admin.rfft(x)  # creates the streams of blobs
    with fftq.Client(fleet.url, **ALICE) as client:
        assert_same(client.rfft(x), np.fft.rfft(x))
    assert fleet.state("RESULTS").consumer_count == 0
    assert not caplog.records
    assert_refused(fftq.DeniedError, "denied", fleet.url, **ALICE, queue="other")
    assert_refused(fftq.DeniedError, "inbox_prefix", fleet.url, user="alice", password=SECRET)


def test_permissions_without_calls_and_offers_fail_nothing(new_fleet, noise, caplog, told):
    fleet = fleet_with_users(new_fleet, LEAST_PRIVILEGE)
    fleet.start_worker()
    arrays = [noise((rows, 1024)) for rows in (1, 500, 2, 300, 3)]
    with fftq.Client(fleet.url, **ALICE) as client:
        futures = [client.submit("rfft", x) for x in arrays]
        for x, future in zip(arrays, futures, strict=True):
            assert_same(future.result(10).output, np.fft.rfft(x))
    assert "fft.call.default is denied" in caplog.text
    assert "may not receive workers' offers" in caplog.text
    assert {record.levelname for record in caplog.records} == {"INFO"}


@pytest.mark.parametrize("missing", ["fft.jobs", "MSG.NEXT"])
def test_a_denied_publish_raises_denied_error(new_fleet, missing):
    fleet = fleet_with_users(
        new_fleet, [subject for subject in LEAST_PRIVILEGE if missing not in subject]
    )
    fftq.Client(fleet.admin_url).close()
    assert_refused(fftq.DeniedError, "denied", fleet.url, **ALICE)


def test_token(new_fleet):
    fleet = new_fleet(f'authorization {{ token: "{SECRET}" }}')
    fftq.Client(fleet.url, token=SECRET).close()
    with fftq.Client(f"nats://{SECRET}@{fleet.address}") as client:
        assert SECRET not in repr(client)
    assert_refused(fftq.ConnectError, "credentials", fleet.url)
    assert_refused(fftq.ConnectError, "credentials", fleet.url, token=SECRET + "x")
    assert_refused(fftq.ConnectError, "credentials", f"nats://bob:{SECRET}@{fleet.address}")


def test_environment_variables_fill_in_missing_options(new_fleet, monkeypatch):
    fleet = fleet_with_users(new_fleet, LEAST_PRIVILEGE)
    fleet.start_worker()
    monkeypatch.setenv("NATS_URL", "not a URL:")
    for name, value in {**ALICE, "server": fleet.url, "token": ""}.items():
        monkeypatch.setenv(f"FFTQ_{name.upper()}", value)
    for options in ({}, {"user": "alice"}, {"url": fleet.admin_url, "queue": "other"}):
        fftq.Client(**options).close()
    assert_refused(fftq.ConnectError, "credentials", None, token="wrong")
    monkeypatch.setenv("FFTQ_QUEUE", "other")
    assert_refused(fftq.DeniedError, "denied", None)


def test_tls(new_fleet, tmp_path):
    cert, key = make_certificate(tmp_path)
    files = f'cert_file: "{cert}", key_file: "{key}", ca_file: "{cert}"'
    fleet = new_fleet(f"tls {{ {files}, verify: true }}")
    fftq.Client(fleet.url, tls_ca=cert, tls_cert=cert, tls_key=key).close()
    assert_refused(fftq.ConnectError, "not trusted", fleet.url)
    assert_refused(fftq.ConnectError, "tls_cert", fleet.url, tls_ca=cert)


@pytest.mark.parametrize("tls_first", [False, True])
def test_the_end_of_a_tls_connection_is_quiet(new_fleet, tmp_path, caplog, tls_first):
    cert, key = make_certificate(tmp_path)
    tls = f'cert_file: "{cert}", key_file: "{key}", handshake_first: {tls_first}'
    fleet = new_fleet(f'tls {{ {tls} }}\nauthorization {{ token: "{SECRET}" }}')
    options = {"tls_ca": cert, "tls_first": tls_first}
    fftq.Client(fleet.url, token=SECRET, **options).close()
    assert_refused(fftq.ConnectError, "authorization", fleet.url, token="wrong", **options)
    assert [record for record in caplog.records if record.name == "asyncio"] == []


def test_wrong_options_are_refused_without_showing_secrets(tmp_path):
    url = f"127.0.0.1:{free_port()}"
    creds = tmp_path / "a.creds"
    creds.write_text(SECRET)
    assert_refused(fftq.ConnectError, "no server", f"nats://a:{SECRET}@{url}")
    assert_refused(ValueError, "not a URL", f"nats://a:{SECRET}/@{url}")
    assert_refused(ValueError, "not a URL", f"nats://a:{SECRET}@{url},{SECRET}@{url}")
    assert_refused(ValueError, "not a URL", f"nats://{url}/{SECRET}@{url}")
    assert_refused(fftq.ConnectError, "not a credentials file", url, creds=creds)
    assert_refused(fftq.ConnectError, "tls_ca", url, tls_ca=creds)
    assert_refused(ValueError, "queue", url, queue="a.b")
    assert_refused(ValueError, "transport", url, transport="direct")
    assert_refused(ValueError, "domain", url, domain="a.>")
    assert_refused(ValueError, "priority", url, priority="urgent")
    assert_refused(ValueError, "owner", url, owner="a\nb")
    assert_refused(ValueError, "owner", url, owner="é" * 129)
    assert_refused(TypeError, "pasword", url, pasword=SECRET)
