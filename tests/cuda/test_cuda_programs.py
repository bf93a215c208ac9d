"""The CUDA example, alone and under `kerntime record`, and programs that end without tidying up."""

import os
import subprocess

import pytest


@pytest.fixture
def example(build, need):
    return need(build / "examples" / "scopes_cuda")


def counts(scopes):
    return {scope["name"]: (scope["count"], counts(scope["children"])) for scope in scopes}


TREE = {"solve": (20, {"diffuse": (80, {})}), "measure": (20, {"average": (20, {}), "read back": (20, {})})}


def test_without_a_device_it_says_so(example):
    result = subprocess.run(
        [example], env={**os.environ, "CUDA_VISIBLE_DEVICES": ""}, capture_output=True, text=True, check=False
    )
    assert result.returncode == 1
    assert "no CUDA" in result.stderr


@pytest.mark.gpu
def test_it_writes_its_scopes_to_a_trace(example, kerntime, tmp_path):
    trace = tmp_path / "heat.ktrace"
    output = subprocess.check_output([example], env={**os.environ, "KERNTIME_OUTPUT": str(trace)}, text=True)
    assert "frame 19" in output
    report = kerntime.report(trace)
    assert counts(report["scopes"]) == TREE
    assert report["trust"]["dropped"] == report["trust"]["invalid"] == 0


@pytest.mark.gpu
def test_under_record_each_scope_appears_once_beside_the_kernels(example, kerntime):
    kerntime("record", "--", example)
    report = kerntime.report("kerntime.ktrace")
    assert counts(report["scopes"]) == TREE
    assert len(report["devices"]) == 1
    kernels = {row["name"].split("(")[0]: row["count"] for row in report["operations"] if row["kind"] == "kernel"}
    assert kernels == {"heat_corner": 1, "diffuse": 80, "average": 20}


@pytest.mark.gpu
@pytest.mark.parametrize("ending", ["exit", "reset", "fault"])
def test_an_untidy_end_keeps_what_had_finished(ending, build, kerntime, tmp_path):
    trace = tmp_path / "ending.ktrace"
    environment = {**os.environ, "KERNTIME_OUTPUT": str(trace)}
    subprocess.run([build / "tests" / "cuda_endings", ending], env=environment, timeout=60, check=True)
    report = kerntime.report(trace)
    assert counts(report["scopes"])["finished"] == (10, {})
    assert report["trust"]["valid"] + report["trust"]["dropped"] == {"exit": 10, "reset": 12, "fault": 11}[ending]
