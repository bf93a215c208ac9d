"""The steps and the steady state of real programs, whose right values are known."""

import gzip
import json
from pathlib import Path

import pytest

CASES = Path(__file__).resolve().parents[1] / "data" / "cases"
MS = 1_000_000


@pytest.mark.parametrize(
    ("program", "count"),
    [("gpt2_healthy", 36), ("resnet_defaults", 36), ("image_loader", 36), ("vit_latency", 360), ("jax_lengths", 18)],
)
def test_unmarked_programs_have_their_steps(kerntime, reference_traces, program, count):
    frames = kerntime.report(reference_traces / "programs" / f"{program}.ktrace")["frames"]
    assert (frames["count"], frames["guessed"]) == (count, True)


def test_a_prefill_has_no_steps_and_is_not_start_up(kerntime, reference_traces):
    report = kerntime.report(reference_traces / "public" / "sglang_prefill.json.gz")
    assert report["frames"]["count"] == 0
    assert report["devices"][0]["steady"]["busy_ns"] == pytest.approx(493 * MS, rel=0.01)


@pytest.mark.parametrize("hidden", [("user_annotation",), ("user_annotation", "python_function", "cpu_op")])
@pytest.mark.parametrize("model", ["bert_h100", "qwen_mi300"])
def test_the_layers_of_one_pass_are_no_steps(kerntime, reference_traces, tmp_path, model, hidden):
    trace = json.loads(gzip.decompress((reference_traces / "public" / f"{model}.json.gz").read_bytes()))
    events = trace["traceEvents"]
    trace["traceEvents"] = [e for e in events if e.get("cat") not in hidden and "ProfilerStep" not in e.get("name", "")]
    (tmp_path / "pass.json").write_text(json.dumps(trace))
    assert kerntime.report("pass.json")["frames"]["count"] == 0


def test_the_rate_is_the_gpus_when_the_host_runs_ahead(kerntime, reference_traces):
    frames = kerntime.report(reference_traces / "public" / "resnet_ddp_mi300.json.gz")["frames"]
    assert frames["paced_by_gpu"]
    assert frames["per_second"] == pytest.approx(53, abs=0.5)


def test_the_steps_can_be_named_and_the_report_names_them(kerntime, reference_traces):
    trace = reference_traces / "public" / "sglang_prefill.json.gz"
    assert '1 step of "step[EXTEND' in kerntime("report", trace, "--step", "step[*").stdout
    assert "mistyped" in kerntime("report", trace, "--step", "mistyped", status=2).stderr


def test_host_time_in_a_step_counts_outside_the_span(kerntime):
    [device] = kerntime.report(CASES / "one_step_of_host_code.json.gz")["devices"]
    assert device["span_ns"] == pytest.approx(0.9 * MS, rel=0.05)
    assert device["steady"]["idle_ns"] == pytest.approx(99 * MS, rel=0.01)


def test_a_stated_range_has_the_critical_path_that_holistic_trace_analysis_finds(kerntime, reference_traces):
    second_pass = ("--from", "43.313521s", "--to", "43.349877s")
    path = kerntime.report(reference_traces / "public" / "alexnet_streams.json.gz", *second_pass)["critical_path"]
    assert path["by_kind_ns"]["host"] / path["length_ns"] == pytest.approx(0.894, abs=0.005)
    assert path["by_kind_ns"]["compute"] / path["length_ns"] == pytest.approx(0.104, abs=0.005)


def test_nothing_is_concluded_from_a_stretch_that_lost_data(kerntime):
    report = kerntime.report(CASES / "lost_kernels.json.gz")
    assert report["devices"][0]["steady"]["idle_ns"] < 0.1 * MS
    assert "sync_stall" not in [finding["id"] for finding in report["findings"]]


def test_offloaded_layers_are_no_steps_though_each_has_an_upload(kerntime, reference_traces):
    report = kerntime.report(reference_traces / "public" / "other_formats" / "nsys_two_h100.sqlite.gz")
    assert report["frames"]["count"] == 0
    assert report["findings"][0]["id"] == "exposed_copy"
