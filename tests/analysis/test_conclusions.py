"""Savings against known values, and the verdict against the tables under it."""

import json
import re
from pathlib import Path

import pytest

DATA = Path(__file__).resolve().parent.parent / "data"
MS = 1_000_000
SECOND_PASS = ("--from", "43.313521s", "--to", "43.349877s")

# The part of the device's table that a finding's fix works on.
PARTS = {
    "host_bound": ["host"],
    "launch_bound": ["launch", "host"],
    "sync_stall": ["sync"],
    "allocation": ["allocation"],
    "compilation": ["compilation"],
    "present_bound": ["present"],
    "pageable_copy": ["exposed_copy_ns", "copy"],
    "exposed_copy": ["exposed_copy_ns", "copy"],
    "exposed_communication": ["exposed_communication_ns"],
    "unfused_attention": ["compute_ns"],
    "layout_conversion": ["compute_ns"],
    "misaligned_matmul": ["compute_ns"],
    "unfused_elementwise": ["compute_ns"],
    "slow_precision": ["compute_ns"],
    "page_faults": ["compute_ns"],
    "small_grid": ["compute_ns"],
    "low_occupancy": ["compute_ns"],
}
IDLE_LABELS = {"host": "host code", "launch": "launch overhead", "dependency": "another device", "unknown": "not show"}


def saving(report, finding):
    return sum(found["recoverable_ns"] or 0 for found in report["findings"] if found["id"] == finding)


def case(kerntime, name):
    return kerntime.report(DATA / "cases" / f"{name}.json.gz")


@pytest.mark.parametrize(
    ("name", "finding", "saved_ms"),
    [
        ("host_becomes_the_limit", "small_grid", 9.24),
        ("communication_is_the_limit", "exposed_communication", 88.1),
        ("waits_by_polling", "small_grid", 125),
        ("one_step_of_host_code", "host_bound", 99),
    ],
)
def test_a_fix_gains_until_something_else_sets_the_pace(kerntime, name, finding, saved_ms):
    first = case(kerntime, name)["findings"][0]
    assert (first["id"], first["recoverable_ns"]) == (finding, pytest.approx(saved_ms * MS, rel=0.01))


def test_two_fixes_gain_only_together(kerntime):
    report = case(kerntime, "two_fixes_together")
    assert max(saving(report, "host_bound"), saving(report, "small_grid")) < 3 * MS
    assert report["plan"][-1]["fixes"] == ["host_bound", "small_grid"]
    assert report["plan"][-1]["recoverable_ns"] == pytest.approx(59.6 * MS, rel=0.01)
    assert "host_bound and small_grid together should save about 59." in report["verdict"]
    assert "then small_grid" in kerntime("report", DATA / "cases" / "two_fixes_together.json.gz").stdout


def test_overlap_gains_nothing_while_the_host_sets_the_pace(kerntime, reference_traces):
    for report in (
        case(kerntime, "host_paces_communication"),
        kerntime.report(reference_traces / "public" / "compiled_training.json.gz"),
    ):
        assert report["devices"][0]["exposed_communication_ns"] > 0.2 * report["devices"][0]["span_ns"]
        assert saving(report, "exposed_communication") < 0.02 * report["critical_path"]["length_ns"]


def test_overlap_gains_no_more_than_the_collectives_leave(kerntime, reference_traces):
    first = kerntime.report(reference_traces / "public" / "resnet_ddp_mi300.json.gz")["findings"][0]
    assert first["id"] == "exposed_communication"
    assert 0.1 < first["share"] <= 0.17


@pytest.mark.parametrize(
    ("program", "fix"),
    [
        ("bert_logging", "fused_optimizer"),
        ("image_loader", "workers"),
        ("vit_latency", "graph"),
        ("jax_lengths", "pad_length"),
    ],
)
def test_a_stock_models_fix_is_predicted(kerntime, reference_traces, program, fix):
    truth = json.loads((reference_traces / "programs" / "truth.json").read_text())[program]
    first = kerntime.report(reference_traces / "programs" / f"{program}.ktrace")["findings"][0]
    assert first["id"] == truth["findings"][fix]
    assert first["share"] == pytest.approx(1 - truth["step_ms"][fix] / truth["step_ms"][""], rel=0.15)


def test_a_count_is_of_the_call_that_it_names(kerntime):
    report = kerntime.report(DATA / "planted" / "sync_per_op.slow.json.gz")
    assert "1,200 read-backs in aten::item drain" in report["verdict"]
    report = kerntime.report(DATA / "planted" / "alloc_churn.slow.json.gz")
    (frees,) = (row["count"] for row in report["calls"] if row["name"] == "cudaFree")
    assert f"{frees} calls of cudaFree and " in report["verdict"]


def test_times_that_contradict_an_edge_show_as_the_replays_error(kerntime):
    def event(category, name, thread, start, length, **args):
        return {
            "ph": "X",
            "cat": category,
            "name": name,
            "pid": 0,
            "tid": thread,
            "ts": start,
            "dur": length,
            "args": args,
        }

    waits = {"cuda_sync_kind": "Stream Wait Event", "wait_on_stream": 7, "wait_on_cuda_event_record_corr_id": 2}
    events = [
        event("cuda_runtime", "cudaLaunchKernel", 100, 0, 5, correlation=1),
        event("cuda_runtime", "cudaEventRecord", 100, 6, 1, correlation=2),
        event("cuda_runtime", "cudaStreamWaitEvent", 100, 8, 1, correlation=3),
        event("cuda_sync", "Stream Wait Event", 8, 8, 1, correlation=3, device=0, stream=8, **waits),
        event("cuda_runtime", "cudaLaunchKernel", 100, 10, 5, correlation=4),
        event("kernel", "first", 7, 10, 1000, correlation=1, device=0, stream=7),
        event("kernel", "second", 8, 510, 1500, correlation=4, device=0, stream=8),
    ]
    (kerntime.folder / "trace.json").write_text(json.dumps({"traceEvents": events}))
    trust = kerntime.report("trace.json")["trust"]
    assert trust["replay_error"] == pytest.approx(0.25, abs=0.01)
    assert any("misses the measured time by 2" in note for note in trust["notes"])


def check_verdict(report):
    first = report["findings"][0] if report["findings"] else {"device": None, "share": None}
    busiest = max(report["devices"], key=lambda device: device["busy_ns"])
    steady = next((device for device in report["devices"] if device["id"] == first["device"]), busiest)["steady"]
    parts = {**steady, **steady["idle_by_cause"]}
    state, percent = re.search(r"was (idle|busy) (?:over |under )?(\d+)% of the time", report["verdict"]).groups()
    assert int(percent) == pytest.approx(100 * steady[f"{state}_ns"] / steady["span_ns"], abs=1)

    is_led = (first["share"] or 0) >= 0.05
    assert not is_led or first["summary"] in report["verdict"]
    if is_led and first["id"] in PARTS:
        assert sum(parts[part] for part in PARTS[first["id"]]) >= 0.2 * first["recoverable_ns"]
        assert report["plan"][0] == {key: first[key] for key in ("recoverable_ns", "share")} | {"fixes": [first["id"]]}
    cause, idle_ns = max(steady["idle_by_cause"].items(), key=lambda item: item[1])
    if idle_ns >= 0.2 * steady["span_ns"] and not (is_led and PARTS.get(first["id"], [None])[0] == cause):
        assert IDLE_LABELS.get(cause, cause) in report["verdict"]


def test_every_verdict_follows_from_its_tables(kerntime, reference_traces):
    traces = [*reference_traces.glob("*/*.json.gz"), *reference_traces.glob("*/*.ktrace"), *DATA.glob("cases/*.gz")]
    checked = 0
    for path in traces:
        report = kerntime.report(path)
        if report["devices"] and not report["job"]:
            assert abs(report["trust"]["replay_error"]) <= 0.01, path.name
            try:
                check_verdict(report)
            except AssertionError as error:
                raise AssertionError(f"{path.name}: {report['verdict']}") from error
            checked += 1
    assert checked > 50
