"""kerntime compare, as a CI job would use it."""

import gzip
import json
import random
import subprocess
from pathlib import Path

import pytest

PLANTED = Path(__file__).resolve().parents[1] / "data" / "planted"
CAUSES = {
    "host_work": "host",
    "pageable_copy": "exposed_copy",
    "sync_per_op": "sync",
    "tiny_kernels": "launch",
    "alloc_churn": "allocation",
    "small_grid": "compute",
}
KERNELS = {"attention": 100, "matmul": 900}


def write_trace(path, kernels=None, steps=40, syncs=1, seed=0, device="GPU", marks_steps=True, has_gpu=True):
    """A PyTorch trace in which each step runs the kernels, whose times are in microseconds, with 1% noise."""
    noise = random.Random(seed)
    events = []
    now = 1000.0

    def add(category, name, start, length, **args):
        on_gpu = category == "kernel"
        where = {"pid": 0, "tid": 7} if on_gpu else {"pid": 1, "tid": 1}
        if has_gpu or not on_gpu:
            events.append({"ph": "X", "cat": category, "name": name, "ts": start, "dur": length, "args": args, **where})

    for step in range(steps):
        start, finished = now, now + 10
        for name, usual in (kernels or KERNELS).items():
            link, length = len(events) + 1, round(usual * noise.gauss(1, 0.01), 3)
            add("cuda_runtime", "cudaLaunchKernel", now, 2, correlation=link)
            add("kernel", name, finished, length, correlation=link, device=0, stream=7)
            now, finished = now + 3, finished + length
        for _ in range(syncs):
            add("cuda_runtime", "cudaDeviceSynchronize", now, max(finished - now, 0) + 1)
            now = max(now, finished) + 2
        if marks_steps:
            add("user_annotation", f"ProfilerStep#{step}", start, now - start)
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({"deviceProperties": [{"id": 0, "name": device}], "traceEvents": events}))
    return path


def write_study(path, **dispatch_ms):
    def entry(name, ms):
        interval = ms and {"interval_low_ns": int(ms * 0.995e6), "interval_high_ns": int(ms * 1.005e6)}
        return {"scenario_id": name, "dispatch_ms": ms, "adapter_name": "GPU", "benchmark": interval}

    entries = [entry(name, ms) for name, ms in dispatch_ms.items()]
    path.write_text(json.dumps({"measurement_kind": "gpu_timestamps", "entries": entries}))
    return path


@pytest.fixture
def compare(kerntime):
    def run(*arguments, status):
        return json.loads(kerntime("compare", "--format", "json", *arguments, status=status).stdout)

    return run


@pytest.fixture
def base(tmp_path):
    return write_trace(tmp_path / "base.json")


@pytest.fixture
def new(tmp_path):
    return lambda *arguments, **options: write_trace(tmp_path / "new.json", *arguments, seed=1, **options)


@pytest.mark.parametrize("case", CAUSES)
def test_a_planted_fault_fails_the_gate_and_is_located(compare, case):
    fixed, slow = (PLANTED / f"{case}.{side}.json.gz" for side in ("fixed", "slow"))
    assert compare(fixed, slow, status=1)["leading_part"] == CAUSES[case]
    assert compare(slow, fixed, status=0)["gate"]["verdict"] == "faster"


def test_a_scope_inside_one_of_its_own_name_counts_once(kerntime, tmp_path):
    scope = {"ph": "X", "cat": "user_annotation", "name": "call", "pid": 1, "tid": 1}
    events = [scope | {"ts": 100 * run + depth, "dur": 50 - 2 * depth} for run in range(6) for depth in range(3)]
    (tmp_path / "run.json").write_text(json.dumps(events))
    result = json.loads(kerntime("compare", "run.json", "run.json", "--format", "json").stdout)
    assert [(row["name"], row["base"], row["unit"]) for row in result["scopes"]] == [("call", 300_000, "ns")]


def test_two_runs_of_one_workload_pass_both_ways(kerntime):
    one, two = PLANTED / "healthy.json.gz", PLANTED / "healthy.again.json.gz"
    kerntime("compare", one, two)
    text = kerntime("compare", two, one).stdout
    assert "smallest slowdown that this could detect" in text
    assert "One run a side cannot show run-to-run noise" in text


def test_the_number_of_steps_does_not_matter(compare, base, new):
    result = compare(base, new(steps=90), "--strict", status=0)
    assert (result["per"], result["gate"]["verdict"]) == ("step", "same")
    assert result["gate"]["change_low"] < 0 < result["gate"]["change_high"]


def test_a_filter_gates_on_what_it_names(compare, base, new):
    slower = new({"attention": 130, "matmul": 900})
    rows = compare(base, slower, status=0)["operations"]
    assert [(row["name"], row["verdict"]) for row in rows] == [("attention", "slower"), ("matmul", "same")]
    assert rows[0]["difference"] == pytest.approx(30_000, rel=0.05)
    compare(base, slower, "--filter", "att*", status=1)
    compare(base, slower, "--filter", "matmul", status=0)
    compare(base, slower, "--threshold", "1%", status=1)
    compare(base, slower, "--filter", "mistyped", status=3)


def test_vanishing_is_no_pass(compare, base, new):
    result = compare(base, new({"matmul": 900}), "--filter", "attention", status=3)
    assert result["operations"][0]["verdict"] == "vanished"


def test_an_edited_kernel_is_matched_by_its_place(compare, base, new):
    row = compare(base, new({"attention_v2": 200, "matmul": 900}), "--filter", "attention", status=1)["operations"][0]
    assert (row["base_name"], row["name"], row["verdict"]) == ("attention", "attention_v2", "slower")


def test_counts_gate_with_no_gpu(compare, tmp_path):
    few = write_trace(tmp_path / "few.json", has_gpu=False)
    many = write_trace(tmp_path / "many.json", has_gpu=False, syncs=3)
    assert compare(few, many, "--gate", "syncs", status=1)["gate"]["difference"] == 2
    compare(few, many, "--gate", "launches", "--strict", status=0)
    assert "not recorded" in compare(few, many, "--gate", "memory", status=3)["problem"]


def test_p99_needs_enough_steps(compare, base, new, tmp_path):
    slow = {"attention": 100, "matmul": 1500}
    assert compare(base, new(slow), "--gate", "p99", status=0)["result"] == "unclear"
    compare(write_trace(tmp_path / "long.json", steps=150), new(slow, steps=150), "--gate", "p99", status=1)


def test_with_no_steps_the_span_is_compared(compare, tmp_path):
    names = [f"kernel {number}" for number in range(60)]
    fast = write_trace(tmp_path / "fast.json", dict.fromkeys(names, 100), steps=1, marks_steps=False)
    slow = write_trace(tmp_path / "slow.json", dict.fromkeys(names, 120), steps=1, marks_steps=False)
    result = compare(fast, slow, status=1)
    assert result["per"] == "run"
    assert "needs frames or steps" in compare(fast, slow, "--gate", "p99", status=3)["problem"]
    assert result["gate"]["base"] == pytest.approx(6e6, rel=0.01)


def test_an_unclear_verdict_is_a_warning_and_fails_only_when_strict(kerntime, base, new):
    assert "too few samples" in kerntime("compare", base, new(steps=3)).stderr
    kerntime("compare", base, new(steps=3), "--strict", status=3)


@pytest.mark.parametrize("device", ["Other", "GPU 2"])
def test_different_devices_are_refused_unless_allowed(kerntime, compare, base, new, device):
    other = new(device=device)
    assert "--allow-different-devices" in kerntime("compare", base, other, status=3).stdout
    result = compare(base, other, "--allow-different-devices", "--strict", status=0)
    assert result["warnings"] == [f"The devices differ: GPU, and {device}."]
    compare(base, new({"attention": 100, "matmul": 1800}, device=device), "--allow-different-devices", status=1)


def test_a_cut_trace_is_refused(compare, base, new):
    cut = new()
    cut.write_bytes(cut.read_bytes()[:-500])
    assert "new side is incomplete" in compare(base, cut, status=3)["problem"]
    assert "base is incomplete" in compare(cut, base, "--allow-different-devices", status=3)["problem"]


@pytest.mark.parametrize("depth", ["", "run"], ids=["a folder of ranks", "a folder of jobs"])
def test_a_job_with_a_rank_cut_or_missing_or_of_another_size_is_refused(compare, build, tmp_path, depth):
    def job(name, ranks=4):
        (tmp_path / name / depth).mkdir(parents=True)
        arguments = [build / "tests" / "simulated_job", tmp_path / name / depth, ranks, 20, "allreduce", -1, "gpu"]
        subprocess.run(list(map(str, arguments)), check=True)
        return name

    compare(job("whole"), job("same"), status=0)
    assert "4 and 2 ranks" in compare("whole", job("smaller", ranks=2), status=3)["problem"]
    compare("whole", "smaller", "--allow-different-devices", status=0)
    (tmp_path / job("missing") / depth / "1.ktrace").unlink()
    assert "incomplete" in compare("whole", "missing", status=3)["problem"]
    cut = tmp_path / job("cut") / depth / "1.ktrace"
    cut.write_bytes(cut.read_bytes()[:-20])
    compare("whole", "cut", status=3)


def test_guessed_steps_that_differ_in_number_are_not_trusted(compare, tmp_path):
    once = write_trace(tmp_path / "once.json", marks_steps=False)
    assert compare(once, write_trace(tmp_path / "same.json", marks_steps=False, seed=1), status=0)["per"] == "step"
    twice = write_trace(tmp_path / "twice.json", marks_steps=False, steps=80)
    for gate in ("time", "launches"):
        result = compare(once, twice, "--gate", gate, status=1)
        assert (result["per"], result["series"]) == ("run", None)
        assert "--step" in result["warnings"][0]
    result = compare(once, twice, "--step", "attention", status=0)
    assert (result["per"], result["series"], result["gate"]["verdict"]) == ("step", "attention", "same")


def test_guessed_steps_that_hold_other_work_are_not_trusted(compare, tmp_path):
    before = write_trace(tmp_path / "before.json", marks_steps=False)
    after = write_trace(tmp_path / "after.json", {"matmul": 900}, marks_steps=False)
    assert compare(before, after, status=0)["per"] == "run"


def test_a_step_that_a_side_lacks_is_wrong_usage(kerntime, base, tmp_path):
    write_trace(tmp_path / "runs" / "0.json")
    assert "mistyped" in kerntime("compare", "runs", base, "--step", "mistyped", status=2).stderr


def test_nothing_to_compare_never_passes(kerntime, base, new, tmp_path):
    assert "in common" in kerntime("compare", base, new({"sort": 100, "scan": 900}), status=3).stdout
    (tmp_path / "folder").mkdir()
    (tmp_path / "none.json").write_text('{"traceEvents": []}')
    for empty in ("folder", "none.json"):
        assert "empty" in kerntime("compare", base, empty, status=3).stdout
        kerntime("compare", empty, empty, status=3)
    assert "absent.json" in kerntime("compare", base, "absent.json", status=2).stderr
    assert "no HTML" in kerntime("compare", base, base, "-o", "change.html", status=2).stderr


def test_folders_show_noise_between_runs(kerntime, compare, tmp_path):
    for side, times in {"a": (800, 900, 1000), "b": (870, 970, 1070)}.items():
        for number, length in enumerate(times):
            write_trace(tmp_path / side / f"{number}.json", {"matmul": length}, seed=number)
    (tmp_path / "a" / "README").write_text("notes")
    compare("a/0.json", "b/0.json", status=1)
    result = compare("a", "b", status=0)
    assert (result["base_runs"], result["result"]) == (3, "unclear")
    assert "README" in kerntime("compare", "a", "b").stderr


def test_a_run_that_cannot_be_read_is_refused(compare, base, tmp_path):
    write_trace(tmp_path / "runs" / "0.json")
    (tmp_path / "runs" / "README").write_text("notes")
    compare(base, "runs", "--strict", status=0)
    (tmp_path / "runs" / "1.ktrace").write_text("damaged throughout")
    assert "cannot be read" in compare(base, "runs", status=3)["problem"]


def test_each_scenario_of_a_study_is_gated(compare, tmp_path):
    before = write_study(tmp_path / "before.json", small=0.1, large=10)
    compare(before, write_study(tmp_path / "same.json", small=0.101, large=10, extra=50), "--strict", status=0)
    compare(before, write_study(tmp_path / "slower.json", small=0.12, large=10), status=1)
    compare(before, write_study(tmp_path / "failed.json", small=0.1, large=None), status=3)


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: gzip.compress(text.encode()),
    ],
)
def test_a_study_is_read_in_every_form_that_a_trace_is(compare, tmp_path, encode):
    slower = write_study(tmp_path / "slower.json", small=0.12)
    slower.write_bytes(encode(slower.read_text()))
    assert compare(write_study(tmp_path / "before.json", small=0.1), slower, status=1)["gate"]["new"] == 120_000


def test_the_name_of_the_output_chooses_the_format(kerntime, base, tmp_path):
    kerntime("compare", base, base, "-o", "out.json")
    assert json.loads((tmp_path / "out.json").read_text())["result"] == "passed"
    kerntime("compare", base, base, "-o", "out.md")
    assert "| matmul |" in (tmp_path / "out.md").read_text()


def test_no_interval_reaches_below_nothing(compare, tmp_path):
    for number, length in enumerate((10, 5000)):
        write_trace(tmp_path / "wild" / f"{number}.json", {"matmul": length})
    gate = compare("wild", "wild", status=0)["gate"]
    assert gate["change_low"] == -1
    assert gate["change_high"] > 1


def test_a_dash_stands_for_stdin(kerntime, base):
    assert kerntime("compare", base, "-", input=base.read_text()).stdout.startswith("No regression")


def test_names_stay_text_in_markdown(kerntime, tmp_path):
    trace = write_trace(tmp_path / "odd.json", {"a|<b>\x1b[31m": 100, "matmul": 900})
    text = kerntime("compare", trace, trace, "--format", "markdown").stdout
    assert "| matmul |" in text
    assert not any(part in text for part in ("a|", "<b>", "\x1b"))


def test_equally_many_steps_decide_where_start_up_drowns_the_change(compare, reference_traces):
    slow, fixed = (reference_traces / "programs" / f"resnet_defaults{side}.ktrace" for side in ("", ".fixed"))
    assert compare(fixed, slow, "--allow-different-devices", status=1)["per"] == "step"
    assert compare(slow, fixed, "--allow-different-devices", status=0)["gate"]["verdict"] == "faster"
