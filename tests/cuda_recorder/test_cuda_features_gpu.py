"""Unified memory, unusual graphs, MIG and other versions of CUPTI, on a real GPU."""

import os
import statistics
import subprocess
from pathlib import Path

import pytest
from listing import Listing

pytestmark = [pytest.mark.gpu, pytest.mark.usefixtures("cuda_gpu")]

SOURCE = Path(__file__).with_name("gpu") / "features.cu"
WINDOW = ("--trigger", "api")
STEPS, BYTES = 20, 64 << 20


@pytest.fixture(scope="module")
def features(cuda_gpu, need, tmp_path_factory):
    program = tmp_path_factory.mktemp("cuda") / "features"
    subprocess.run([need("nvcc"), "-O2", "-g", "-arch=native", "-o", program, SOURCE], check=True)
    return program


@pytest.fixture
def record(kerntime, build, features):
    def run(case, *options, **variables):
        result = kerntime("record", *options, "--", features, case, env=variables, timeout=60)
        trace = Listing(build, kerntime.folder / "kerntime.ktrace", result)
        print(trace.counts(), trace.notes())
        return trace

    return run


def uploaded(trace, cause):
    return sum(copy["bytes"] for copy in trace.of("copy", "Page migration HtoD") if copy["migration"] == cause)


def test_every_migration_is_there_with_its_cause_and_inside_its_kernel(record):
    trace = record("faults")
    assert uploaded(trace, "fault") == (STEPS + 2) * BYTES and trace.is_lossless()
    kernels = trace.of("kernel")
    moves = trace.of("copy", "Page migration HtoD")
    inside = sum(any(kernel["start"] <= move["start"] < kernel["end"] for kernel in kernels) for move in moves)
    assert inside > 0.98 * len(moves)


def test_page_faults_predicts_the_gain_of_a_prefetch(record, kerntime, features):
    slow, fast = (
        statistics.median(int(subprocess.check_output([features, case])) for _ in range(3))
        for case in ("faults", "prefetch")
    )
    record("faults", *WINDOW)
    first = kerntime.report("kerntime.ktrace")["findings"][0]
    print(f"{slow} ns with faults and {fast} ns with a prefetch; {first}")
    assert first["id"] == "page_faults"
    assert "// the faults" in SOURCE.read_text().splitlines()[first["source"]["line"] - 1]
    assert first["recoverable_ns"] == pytest.approx(slow - fast, rel=0.25)

    assert uploaded(record("prefetch", *WINDOW), "prefetch") == STEPS * BYTES
    assert "page_faults" not in {finding["id"] for finding in kerntime.report("kerntime.ktrace")["findings"]}


@pytest.mark.parametrize("options", [(), WINDOW], ids=["whole", "in a later window"])
def test_each_round_of_a_graphs_loop_is_there(record, options):
    trace = record("loop", *options)
    assert trace.counts() == {"body": 70} and trace.stdout.startswith("70\n") and trace.is_lossless()


def test_a_graph_that_a_kernel_launches_runs_and_is_noted_as_missing(record):
    trace = record("device")
    assert trace.stdout.startswith("10\n") and "child" not in trace.counts()
    assert "a graph that kernels may launch" in trace.notes()


def test_every_installed_cupti_records_the_same(kerntime, build, need, tmp_path):
    """MORE_CUPTIS names a folder that has others below it, such as `pip install --target` makes."""
    found = list(Path(os.environ.get("MORE_CUPTIS", tmp_path)).rglob("libcupti.so.1*"))
    if not found:
        pytest.skip("MORE_CUPTIS names no other CUPTI")
    source = SOURCE.with_name("driver_only.c")
    subprocess.run([need("nvcc"), "-cudart=none", "-o", tmp_path / "program", source, "-lcuda"], check=True)
    for path in found:
        result = kerntime("record", "./program", env={"KERNTIME_CUPTI": str(path.resolve())})
        trace = Listing(build, tmp_path / "kerntime.ktrace", result)
        print(trace.devices[0]["driver"])
        assert trace.counts() == {"nothing": 1000} and trace.is_lossless()
        assert {(kernel["groups_x"], kernel["launch"]) for kernel in trace.of("kernel")} == {(1024, "cuLaunchKernel")}
        assert [copy["bytes"] for copy in trace.of("copy")] == [1 << 20]


def test_a_tool_that_traces_before_cuda_starts_keeps_its_records(kerntime, need, tmp_path):
    found = list(Path(os.environ.get("MORE_CUPTIS", tmp_path)).rglob("libcupti.so.1*"))
    if not found:
        pytest.skip("MORE_CUPTIS names no other CUPTI")
    source = SOURCE.with_name("early_tracer.c")
    subprocess.run([need("nvcc"), "-cudart=none", "-o", tmp_path / "program", source, "-lcuda"], check=True)
    for path in found:
        result = kerntime("record", "./program", path.resolve(), status=3)
        assert result.stdout == "10 fills\n" and "took CUPTI first" in result.stderr


def test_a_mig_instance_has_its_memory_and_its_cards_clock(record):
    trace = record("faults")
    if "MIG" not in trace.devices[0]["name"]:
        pytest.skip("this GPU is no MIG instance")
    assert trace.of("counter", "multiprocessor_clock_hz")
    assert 0 < trace.of("counter", "memory_used_bytes")[0]["value"] <= trace.devices[0]["memory_bytes"]
