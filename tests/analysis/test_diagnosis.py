"""The diagnosis of real traces, through the command."""

import json
from pathlib import Path

import pytest

PLANTED = Path(__file__).resolve().parent.parent / "data" / "planted"
TRUTH = json.loads((PLANTED / "truth.json").read_text())


def recoverable(report, finding):
    return sum(found["recoverable_ns"] for found in report["findings"] if found["id"] == finding)


def walk(scopes):
    for scope in scopes:
        yield scope
        yield from walk(scope["children"])


@pytest.mark.parametrize("case", sorted(set(TRUTH) - {"healthy"}))
def test_a_planted_fault_comes_first_with_its_saving(kerntime, case):
    first = kerntime.report(PLANTED / f"{case}.slow.json.gz")["findings"][0]
    assert first["id"] == TRUTH[case]["first_finding"]
    assert first["recoverable_ns"] == pytest.approx(TRUTH[case]["saved_ns"], rel=0.15)
    assert recoverable(kerntime.report(PLANTED / f"{case}.fixed.json.gz"), first["id"]) < first["recoverable_ns"] / 4


@pytest.mark.parametrize("name", ["healthy", "healthy.again"])
def test_a_healthy_run_is_only_gpu_bound(kerntime, name):
    findings = kerntime.report(PLANTED / f"{name}.json.gz")["findings"]
    assert [(found["id"], found["recoverable_ns"]) for found in findings] == [("gpu_bound", None)]


def test_the_verdict_names_the_operator(kerntime):
    assert (
        "read-backs in aten::item drain the queue" in kerntime.report(PLANTED / "sync_per_op.slow.json.gz")["verdict"]
    )


def test_unmarked_training_steps_are_inferred(kerntime, reference_traces):
    report = kerntime.report(reference_traces / "own" / "transformer_training_h100.json.gz")
    assert report["frames"]["count"] == 150
    assert {record["operations"] for record in report["frames"]["records"]} == {373}
    assert report["findings"][0]["id"] == "launch_bound"


def test_the_verdict_leaves_start_up_out(kerntime, reference_traces):
    report = kerntime.report(reference_traces / "public" / "alexnet_streams.json.gz")
    assert "12.9 s of start-up" in report["verdict"]
    first = report["findings"][0]
    assert (first["id"], first["evidence"]["call"]) == ("allocation", "cudaMalloc")
    assert 20e6 < first["recoverable_ns"] < 36e6


def test_families_outweigh_the_top_kernel(kerntime, reference_traces):
    report = kerntime.report(reference_traces / "public" / "qwen_h100.json.gz")
    first, second = report["families"][:2]
    assert (first["name"], second["name"]) == ("element-wise", "matrix product")
    assert first["gpu_ns"] / second["gpu_ns"] == pytest.approx(2, rel=0.1)
    assert "torch.compile" in report["findings"][0]["advice"]


def test_backward_owns_the_autograd_threads_launches(kerntime, reference_traces):
    report = kerntime.report(reference_traces / "public" / "two_ranks.0.json.gz")
    (backward,) = (scope for scope in walk(report["scopes"]) if scope["name"] == "## backward ##")
    assert backward["gpu_ns"] > 200e6
    assert [row["fixes"][-1] for row in report["plan"]][:2] == ["host_bound", "exposed_communication"]
