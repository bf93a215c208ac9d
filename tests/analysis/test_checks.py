"""The checks of the input, and what one vocabulary makes of events."""

import json

import pytest
from support.pytorch_traces import CASES, call, kernel, span, write

MS = 1_000_000


def case(kerntime, name):
    return kerntime.report(CASES / f"{name}.json.gz")


def ids(report):
    return [finding["id"] for finding in report["findings"]]


def has_note(report, text):
    return any(text in note for note in report["trust"]["notes"])


def losses(report):
    return {key: report["trust"][key] for key in ("complete", "dropped", "invalid")}


WHOLE = {"complete": True, "dropped": 0, "invalid": 0}


def steps(count, without_work=(), waits=True):
    """Each launches one kernel from an operator."""
    events = []
    for step in range(count):
        start, link = 100 * step, 2 * step + 1
        events += [span("cpu_op", "aten::mm", start, 8), call("cudaLaunchKernel", start + 1, link)]
        events += [] if step in without_work else [kernel("gemm", start + 10, link)]
        events += [call("cudaDeviceSynchronize", start + 12, link + 1, length=50)] if waits else []
    return events


def test_launches_whose_work_was_lost(kerntime):
    report = case(kerntime, "lost_kernels")
    assert losses(report) == {"complete": False, "dropped": 12, "invalid": 0}
    assert has_note(report, "12 launches have no record of the work")


@pytest.mark.parametrize(
    ("without_work", "waits", "dropped"),
    [
        (range(10, 20), True, 10),
        (range(3), True, 3),
        (range(8, 12), False, 4),
        (range(5, 20), False, 13),  # the work of the last two may lie after the end
        ([0, 19], False, 0),
    ],
)
def test_only_work_that_ran_during_the_recording_is_missed(kerntime, without_work, waits, dropped):
    assert kerntime.report(write(kerntime, steps(20, without_work, waits)))["trust"]["dropped"] == dropped


@pytest.mark.parametrize("name", ["healthy", "sync_per_op.slow", "small_grid.slow"])
def test_a_cut_or_a_shard_loses_no_work(kerntime, name):
    source = CASES.parent / "planted" / f"{name}.json.gz"
    length_ns = kerntime.report(source)["devices"][0]["span_ns"]
    for tenth in range(1, 10, 2):
        cut = ("--from", f"{length_ns * tenth // 20}ns", "--to", f"{length_ns * tenth // 10}ns")
        kerntime("export", source, *cut, "-o", "part.ktrace")
        assert losses(kerntime.report("part.ktrace")) == WHOLE
    kerntime("export", source, "-o", "whole.ktrace")
    sharded = kerntime("report", "--format", "json", "whole.ktrace", env={"KERNTIME_SHARD_EVENTS": "64"})
    assert losses(json.loads(sharded.stdout)) == WHOLE


def test_a_rare_launch_with_no_work_has_failed(kerntime):
    report = kerntime.report(write(kerntime, steps(1200, [600])))
    assert losses(report) == WHOLE
    assert has_note(report, "1 lone launch has no work")


@pytest.mark.parametrize(
    "around",
    [
        [call("cudaStreamBeginCapture", 490, 900), call("cudaStreamEndCapture", 990, 901)],
        [call("cudaGraphInstantiateWithFlags", 990, 902)],
    ],
)
def test_captured_launches_owe_no_work(kerntime, around):
    assert losses(kerntime.report(write(kerntime, steps(20, range(5, 10), waits=False) + around))) == WHOLE


def test_work_that_lacks_only_its_link_is_not_lost(kerntime):
    events = steps(10, [4, 5]) + [kernel("gemm", 410, 0), kernel("gemm", 510, 0)]
    report = kerntime.report(write(kerntime, events))
    assert (losses(report), report["trust"]["unlinked"]) == (WHOLE, 2)


def test_pytorch_at_its_buffer_limit(kerntime):
    silent = [span("cpu_op", "aten::mm", 1000 + 100 * step, 8) for step in range(10)]
    report = kerntime.report(write(kerntime, steps(10) + silent))
    assert losses(report) == {"complete": False, "dropped": None, "invalid": 0}
    assert has_note(report, "buffer limit")

    on_the_host = [{**event, "name": "aten::sort"} for event in silent]
    assert losses(kerntime.report(write(kerntime, steps(10) + on_the_host))) == WHOLE

    warned = kerntime.report(write(kerntime, steps(10), WARNING=["Exceeded max GPU buffer count (33 > 33)"]))
    assert not warned["trust"]["complete"]


def test_xla_at_its_event_limit(kerntime):
    name = '{"ph":"M","name":"process_name","pid":1,"args":{"name":"/host:CPU"}}'
    entries = "".join(f',{{"ph":"X","name":"f","pid":1,"tid":9,"ts":{time},"dur":1}}' for time in range(1_000_000))
    (kerntime.folder / "trace.json").write_text(f"[{name}{entries}]")
    report = kerntime.report("trace.json")
    assert not report["trust"]["complete"]
    assert has_note(report, "TF_PROFILER_TRACE_VIEWER_MAX_EVENTS")


def test_a_clock_that_runs_early_is_moved(kerntime):
    report = case(kerntime, "gpu_clock_early")
    assert ids(report)[0] == "host_bound"
    assert 28 * MS <= report["findings"][0]["recoverable_ns"] <= 32 * MS
    assert has_note(report, "moved 2.99 ms later")


def test_one_early_record_moves_no_clock(kerntime):
    events = steps(10)
    next(event for event in events if event["cat"] == "kernel")["ts"] -= 500
    report = kerntime.report(write(kerntime, events))
    assert has_note(report, "1 operation starts up to 491")
    assert not has_note(report, "moved")


def test_a_record_that_contains_later_ones_is_invalid(kerntime):
    report = case(kerntime, "impossible_duration")
    assert losses(report) == {"complete": True, "dropped": 0, "invalid": 1}
    assert report["devices"][0]["busy_ns"] == 46_700_000


def test_the_branches_of_a_graph_may_overlap(kerntime):
    events = [call("cudaGraphLaunch", 0, 1), {**kernel("long", 10, 1), "dur": 5000}, kernel("short", 20, 1)]
    assert losses(kerntime.report(write(kerntime, events))) == WHOLE


@pytest.mark.parametrize("name", ["gpu_clock_early", "impossible_duration", "lost_kernels"])
@pytest.mark.parametrize("own", ["own.ktrace", "own.json"])
def test_a_conversion_is_trusted_as_its_source(kerntime, name, own):
    kerntime("export", CASES / f"{name}.json.gz", "-o", own)
    assert kerntime.report(own)["trust"] == case(kerntime, name)["trust"]


def test_an_inference_server_s_own_collective(kerntime):
    report = case(kerntime, "own_collective")
    assert report["devices"][0]["exposed_communication_ns"] == 6 * MS
    assert "small_grid" not in ids(report)


def test_a_stored_trace_gains_from_the_vocabulary(kerntime):
    kerntime("export", CASES / "own_collective.json.gz", "-o", "own.json")
    stored = kerntime.folder / "own.json"
    stored.write_text(stored.read_text().replace("kerntime.communication", "kerntime.kernel"))
    assert kerntime.report(stored)["devices"][0]["exposed_communication_ns"] == 6 * MS


def test_a_read_back_on_rocm(kerntime):
    assert ids(case(kerntime, "rocm_read_back"))[0] == "sync_stall"


def test_overhead_that_is_the_compiler(kerntime):
    report = case(kerntime, "module_loading")
    assert ids(report)[0] == "compilation"
    assert report["findings"][0]["recoverable_ns"] == pytest.approx(330 * MS, rel=0.1)


def test_ranks_in_one_file(kerntime):
    report = case(kerntime, "ranks_in_one_file")
    assert len(report["devices"]) == 2
    assert ids(report)[0] == "straggler"
    assert report["findings"][0]["recoverable_ns"] == pytest.approx(36 * MS, rel=0.1)


def test_copies_that_onnx_runtime_files_as_kernels(kerntime):
    (device,) = case(kerntime, "onnxruntime_copies")["devices"]
    assert (device["compute_ns"], device["exposed_copy_ns"]) == (2 * MS, 3 * MS)


def test_no_real_trace_raises_a_false_alarm(kerntime, reference_traces):
    paths = [path for path in reference_traces.glob("*/*") if path.suffix in (".gz", ".ktrace")]
    assert len(paths) > 40
    for path in paths:
        report = kerntime.report(path)
        assert losses(report) == WHOLE, path
        assert not any(has_note(report, text) for text in ("lone launch", "before the launch", "was moved")), path
