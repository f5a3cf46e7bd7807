"""The planner and the average, against the fixtures that hold Go's internal/op/split too."""

import itertools
import json
import math
import random
from dataclasses import replace

import numpy as np
import pytest
from fftq._operations import request_with_steps
from fftq._sender import OVERHEAD_BYTES
from fftq._split import Average, Grid, Limits, Merge, PeakRule, Plan, Task, Term, make_plan
from fftq._split.average import Sum
from fleet import ROOT


def read_fixtures(file):
    return json.loads((ROOT / "internal" / "op" / "split" / "testdata" / file).read_text())


def for_each(cases):
    assert cases
    return pytest.mark.parametrize(
        ("given", "want"), [pytest.param(c["given"], c["want"], id=c["name"]) for c in cases]
    )


PLANS = read_fixtures("plans.json")
AVERAGES = read_fixtures("averages.json")


def task_from(record):
    term = record.get("term")
    return Task(
        arrays=record["arrays"],
        in_shape=tuple(record["in_shape"]),
        in_type=np.dtype(record["in_type"]),
        out_shape=tuple(record["out_shape"]),
        out_type=np.dtype(record["out_type"]),
        metric_bytes=record["metric_bytes"],
        work=record["work"],
        n=tuple(record.get("n", ())),
        grid=Grid(**record.get("grid", {})),
        merge=Merge(record["merge"]),
        term=term and Term(term["length"], np.dtype(term["dtype"])),
        group=record.get("group", 0),
        rows_per_frame=record.get("rows_per_frame", 1),
        interim_bytes=record.get("interim_bytes", 0),
        needs_position=record.get("needs_position", False),
        peaks=PeakRule(**record["peaks"]) if "peaks" in record else None,
        paired_types=tuple(map(np.dtype, record.get("paired_types", ()))),
        period=record.get("period", 0),
        param_bytes={param["key"]: param["bytes"] for param in record.get("param_bytes", ())},
    )


def record_job(plan, number, job):
    """Describes a job as the fixtures do, in bytes."""
    task = plan.task
    inputs = []
    for part, dtype in zip(job.inputs, task.input_types, strict=True):
        first_sample = part.first_array * task.in_shape[0] + part.first_sample
        inputs.append(
            {
                "shape": list(part.shape),
                "offset": first_sample * math.prod(task.in_shape[1:]) * dtype.itemsize,
                "bytes": math.prod(part.shape) * dtype.itemsize,
            }
        )
    out_offset = 0
    out_bytes = 0
    if not plan.averages_pieces:
        out_offset = job.first_row * task.row_bytes
        out_bytes = math.prod(job.out_shape) * job.out_type.itemsize
    has_position = job.span and task.needs_position
    return {
        **({"position": job.inputs[0].first_sample} if has_position else {}),
        "number": number,
        "first": job.first,
        "units": job.units,
        "first_array": job.first_array,
        "span": vars(job.span) if job.span else None,
        "inputs": inputs,
        "out_offset": out_offset,
        "out_bytes": out_bytes,
    }


@for_each(PLANS)
def test_plans(given, want):
    plan = make_plan(task_from(want["task"]), Limits(**given["limits"]))
    jobs = list(plan.jobs())
    assert want["plan"] == {
        "units_per_job": plan.units_per_job,
        "frames_per_piece": plan.frames_per_piece,
        "units": plan.units,
        "jobs": len(jobs),
        "jobs_per_bundle": min(plan.jobs_per_bundle, 1000),
        "large_params": list(plan.large_params),
        "inline_bytes": plan.inline_bytes,
        "large_bytes": plan.large_bytes,
        "max_input_bytes": plan.max_input_bytes(),
    }
    for record in want["jobs"]:
        number = record["number"]
        assert record_job(plan, number, jobs[number]) == record


def test_the_fixtures_have_the_clients_overhead():
    assert {case["given"]["limits"]["overhead_bytes"] for case in PLANS} == {OVERHEAD_BYTES}


def rows_of(job):
    """Returns, for each unit of a job, its span and where it begins and ends in each input."""
    rows = []
    for unit in range(job.units):
        places = []
        for part in job.inputs:
            array = part.first_array + (0 if job.span else unit % part.shape[0])
            places.append((array, part.first_sample + unit * part.step, part.shape[1:]))
        rows.append((job.span, places))
    return rows


@for_each(PLANS)
def test_a_bundle_holds_what_its_jobs_do(given, want):
    plan = make_plan(task_from(want["task"]), Limits(**given["limits"]))
    counts = (1, 2, 5) if plan.units_per_job < 2000 else (2,)  # which keeps the test quick
    for record in want["jobs"]:
        for count in counts:
            bundle = plan.bundle_at(record["first"], count)
            jobs = list(plan.jobs_of(bundle))
            assert 1 <= len(jobs) <= count
            assert rows_of(bundle) == [row for job in jobs for row in rows_of(job)]


def test_terms_added_together_give_the_same_bits():
    terms = np.random.default_rng(3).normal(size=(45, 7))
    singly = Sum(takes_maximum=False)
    for number in range(len(terms)):
        singly.add(number, terms[number : number + 1])
    shuffler = random.Random(9)
    for _ in range(20):
        runs = list(itertools.pairwise([0, *sorted(shuffler.sample(range(1, 45), 4)), 45]))
        shuffler.shuffle(runs)
        together = Sum(takes_maximum=False)
        for first, end in runs:
            together.add(first, terms[first:end])
        assert together.total().tobytes() == singly.total().tobytes()


def zeros(array):
    return np.broadcast_to(np.zeros((), array["dtype"]), array["shape"])


def request_for(batch):
    op = batch["op"]
    x = zeros(batch["input"])
    rank = batch.get("rank", 1)
    keywords = batch.get("params", {}) | {
        key: zeros(array) for key, array in batch.get("array_params", {}).items()
    }
    args = [x]
    if "inputs" in batch:
        keywords["reference"] = zeros(batch["inputs"]["reference"])
    if "window_values" in keywords:
        keywords["window"] = keywords.pop("window_values")
    if "kernel" in keywords:
        args.append(np.array(keywords.pop("kernel"), ndmin=x.ndim))
    if op in ("fft", "ifft", "rfft", "irfft"):
        op += "n"
        args += [batch.get("n"), range(-rank, 0)]
    return request_with_steps(op, tuple(args), keywords)


@for_each([case for case in PLANS if "precision" not in case["given"]["batch"]])
def test_wrappers_declare_what_go_declares(given, want):
    request = request_for(given["batch"])
    request.verify = given["batch"].get("verify", "full")
    task = request.task()
    assert task.work == pytest.approx(want["task"]["work"], abs=0.5)
    assert replace(task, work=want["task"]["work"]) == task_from(want["task"])


@for_each(AVERAGES)
def test_averages_have_the_same_bits_in_any_order(given, want):
    task = task_from(want["task"])
    plan = Plan(task=task, frames_per_piece=given["frames_per_piece"])
    pieces = list(zip(plan.jobs(), given["pieces"], strict=True))
    shuffler = random.Random(9)
    for _ in range(20):
        shuffler.shuffle(pieces)
        average = Average(plan)
        *early, output = [
            average.add(job, np.array([values], np.float64).view(task.term.dtype))
            for job, values in pieces
        ]
        assert all(nothing is None for nothing in early)
        with np.errstate(over="ignore"):
            output = output.astype(task.out_type.newbyteorder("<"))
        assert output.tobytes().hex() == want["output"]
        assert np.isfinite(output).all() == want["finite"]
