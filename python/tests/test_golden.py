"""The wire format, against the messages that the Go package schema is held to."""

import fftq
import msgpack
import numpy as np
import pytest
from fftq import _assembly, _split, _wire
from fftq._operations import transforms
from fleet import ROOT


def golden(name):
    return (ROOT / "schema" / "testdata" / f"{name}.msgpack").read_bytes()


def assemble(request, result):
    limits = _split.Limits(message_bytes=1 << 20, overhead_bytes=0, max_job_bytes=1 << 30)
    plan = _split.make_plan(request.task(), limits)
    assembly = _assembly.Assembly(request, plan, keep_errors=True)
    _assembly.raise_if_failed(result)
    assembly.add(plan.job_at(0), result)
    return assembly.metrics()


def test_jobs():
    array = _wire.pack_array(np.array([1, 2, 3, 4], ">f4"), np.dtype("f4"))
    assert _wire.encode_job({"id": "a", "input": array}) == golden("job-minimal")
    job = msgpack.unpackb(golden("job-blob"))
    array = _wire.pack_array(np.zeros(1000), np.dtype("f4"))
    job["input"] = _wire.with_blob(array, job["input"]["blob"])
    assert _wire.encode_job(job) == golden("job-blob")


def test_a_good_result():
    request = transforms.fft(np.ones(4, "f4")).allocate()
    result = _wire.decode_result(golden("result-ok"))
    result["output"]["shape"] = [1, 4]  # our jobs always have a batch axis
    assert assemble(request, result)["roundtrip_l2"] == 1e-7
    assert request.values.tolist() == [10, -2 + 2j, -2, -2 - 2j]


def test_a_flagged_result():
    request = transforms.irfft(np.ones((4, 1)), n=1).allocate()
    result = _wire.decode_result(golden("result-flagged"))
    assert assemble(request, result)["status"].tolist() == [0, 1, 2, 3]
    for status in ("ok", "new"):
        with pytest.raises(fftq.Error, match="status"):
            assemble(request, result | {"status": status})
    with pytest.raises(fftq.Error, match="a worker sent"):
        assemble(transforms.fft(np.ones((4, 1))), result)


def test_a_failed_result():
    with pytest.raises(fftq.JobError, match="input is missing") as caught:
        _assembly.raise_if_failed(_wire.decode_result(golden("result-failed")))
    assert caught.value.code == "bad_job"


@pytest.mark.parametrize("message", [b"", b"\xc1", b"\x01", golden("result-ok")[:-1]])
def test_a_malformed_result_is_refused(message):
    with pytest.raises(fftq.Error):
        _wire.decode_result(message)
