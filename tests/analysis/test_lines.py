"""Findings and the table of lines name the user's line."""

import json

import pytest
from support.sampled_traces import Program, native, python

SITE = "/venv/lib/python3.12/site-packages"
MAIN = python("train.py", 50, "<module>")
CALL = python(f"{SITE}/torch/nn/modules/module.py", 1700, "_call_impl")
BACKWARD = python(f"{SITE}/torch/autograd/graph.py", 800, "_engine_run_backward")


def at(line, *inner, function="step"):
    return [MAIN, python("train.py", line, function), *inner]


def finding(report, name):
    return next(found for found in report["findings"] if found["id"] == name)


def loading(state="running", is_sampled=True):
    program = Program()
    for _ in program.steps(10):
        program.run(3000, is_sampled and at(7, python(f"{SITE}/PIL/Image.py", 99, "resize"), function="load"), state)
        program.run(400, is_sampled and at(39))
        program.launch(at(41, CALL), 1000)
        program.wait(at(44))
    return program


def test_host_bound_names_the_code_that_ran_and_not_the_next_launch(kerntime):
    report = kerntime.report(loading().write(kerntime))
    found = finding(report, "host_bound")
    assert found["source"] == {"file": "train.py", "line": 7, "function": "load"}
    assert [frame["function"] for frame in found["stack"]] == ["resize", "load", "<module>"]
    assert found["summary"].startswith("train.py:7, in `load`: Host code, mostly in `resize` (Image.py:99), keeps")
    lines = {row["line"]: row for row in report["lines"]}
    assert (lines[41]["gpu_ns"], lines[41]["count"], lines[7]["gpu_ns"]) == (10_000_000, 10, 0)
    host_ns = report["devices"][0]["steady"]["idle_by_cause"]["host"]
    assert lines[7]["idle_ns"] + lines[39]["idle_ns"] == host_ns
    assert lines[7]["idle_ns"] / host_ns == pytest.approx(3000 / 3400, abs=0.01)


def test_every_format_has_the_line(kerntime):
    trace = loading("collecting garbage").write(kerntime)
    for options in ([], ["--full"], ["--format", "markdown"]):
        text = " ".join(kerntime("report", trace, *options).stdout.replace("\\", "").split())
        assert "train.py:7, in `load`: Host code, mostly collecting garbage in `resize`" in text
        assert "Lines" in text and "train.py:41" in text


def test_without_samples_the_calls_on_each_side_are_named(kerntime):
    report = kerntime.report(loading(is_sampled=False).write(kerntime))
    found = finding(report, "host_bound")
    assert (found["source"], found["stack"]) == (None, [])
    assert "Host code between train.py:44 and train.py:41 keeps" in found["summary"]
    assert "no samples" in found["advice"]
    assert sum(row["idle_ns"] for row in report["lines"]) < 200_000


def test_a_comprehension_is_part_of_its_line(kerntime):
    program = Program()
    for _ in program.steps(10):
        program.run(1500, at(7))
        program.run(1500, at(7, python("train.py", 7, "<genexpr>")))
        program.launch(at(41), 1000)
        program.wait(at(44))
    report = kerntime.report(program.write(kerntime))
    assert finding(report, "host_bound")["summary"].startswith("train.py:7, in `step`: ")
    assert [row["function"] for row in report["lines"] if row["line"] == 7] == ["step"]


@pytest.mark.parametrize("place", [(), ("main.c", 7)])
def test_a_binary_with_no_lines_is_told_how_to_get_them(kerntime, place):
    program, stack = Program(), [native("/opt/solver", "main", *place)]
    for _ in program.steps(10):
        program.run(3000, stack)
        program.launch(stack, 1000)
        program.wait(stack)
    advice = finding(kerntime.report(program.write(kerntime)), "host_bound")["advice"]
    assert ("a build with -g" in advice) == (not place)


def test_a_sample_now_and_then_speaks_for_the_like_gaps(kerntime):
    program = Program()
    for number in program.steps(50):
        program.run(200, number % 5 == 3 and at(7))
        program.launch(at(41), 100)
        program.wait(at(44))
    assert finding(kerntime.report(program.write(kerntime)), "host_bound")["summary"].startswith(
        "train.py:7, in `step`:"
    )


def test_spikes_name_what_the_slow_steps_alone_ran(kerntime):
    program = Program()
    for number in program.steps(40):
        program.run(3000, at(7))
        if number in (15, 30):
            program.run(2900, at(60, function="save"), "writing")
            program.run(2800, at(60, function="save"), "writing")
        program.launch(at(41), 300)
        program.wait(at(44))
    report = kerntime.report(program.write(kerntime))
    assert finding(report, "spikes")["source"]["line"] == 60
    assert "more in host code, mostly writing" in finding(report, "spikes")["summary"]
    assert finding(report, "host_bound")["source"]["line"] == 7


def test_waits_are_counted_by_line(kerntime):
    program = Program()
    item = native(f"{SITE}/torch/lib/libtorch_python.so", "torch::autograd::THPVariable_item(_object*, _object*)")
    for _ in program.steps(10):
        for _ in range(20):
            program.launch(at(40), 10)
            program.wait(at(41, item))
        program.launch(at(43), 10)
        program.wait(at(44))
    found = finding(kerntime.report(program.write(kerntime)), "sync_stall")
    assert found["summary"].startswith("train.py:41, in `step`: 200 calls of `.item()`")


@pytest.mark.parametrize(("forward", "line"), [("bn_fw_tr_1C11_kernel", 41), ("ampere_sgemm_128x64_nn", 42)])
def test_backward_work_points_to_its_forward_instances(kerntime, forward, line):
    program = Program()
    for _ in program.steps(10):
        program.launch(at(41), 500, forward)
        program.launch(at(42, BACKWARD), 2000, "bn_bw_1C11_kernel_new")
        program.wait(at(44))
    report = kerntime.report(program.write(kerntime))
    assert finding(report, "gpu_bound")["source"]["line"] == line
    assert (report["lines"][0]["line"], report["lines"][0]["gpu_ns"]) == (42, 20_000_000)


def test_a_runtimes_own_thread_works_for_the_users(kerntime):
    program = Program()
    for _ in program.steps(10):
        program.launch(at(41), 100)
        program.add(
            "compile_call", "cuLinkComplete", program.now + 200, 5000, [native(f"{SITE}/libxla.so", "compile")], tid=3
        )
        program.run(5300, at(42), "waiting for a lock")
        program.launch([native(f"{SITE}/jaxlib/libxla.so", "run")], 100, tid=3)
    assert finding(kerntime.report(program.write(kerntime)), "compilation")["source"]["line"] == 42


APP = "~/game/app"
STACKS = {
    "inlined library code": (
        [native(APP, "main", "a.cpp", 5), native(APP, "for_each", "/usr/include/c++/12/algo.h", 9)],
        ("a.cpp", 5),
    ),
    "a driver": ([native(APP, "main", "a.c", 5), native("/usr/lib/libcuda.so.1", "cuLaunchKernel")], ("a.c", 5)),
    "nvcc's stubs": (
        [
            native(APP, "main", "a.cu", 20),
            native(APP, "scale(float*)", "a.cu", 3),
            native(APP, "__device_stub__Z5scalePf(float*)", "/tmp/tmpxft_1.cudafe1.stub.c", 13),
            native(APP, "cudaLaunchKernel"),
        ],
        ("a.cu", 20),
    ),
    "a crate": (
        [native(APP, "main", "main.rs", 5), native(APP, "submit", "~/.cargo/registry/src/wgpu/lib.rs", 9)],
        ("main.rs", 5),
    ),
    "no lines": ([native("/lib/libc.so.6", "__libc_start_main"), native(APP, "draw")], (APP, None)),
    "an extension": ([MAIN, native("~/ext.so", "forward", "ext.cu", 8)], ("train.py", 50)),
    "generated code": (
        [MAIN, python("<string>", 2, "launcher"), python("/tmp/torchinductor_a/c.py", 3, "call")],
        ("train.py", 50),
    ),
    "a scope of the library": ([python("queue.c", 9, "")], ("queue.c", 9)),
    "python -c": ([python("<string>", 2, "<module>"), CALL], ("<string>", 2)),
    "the standard library": ([MAIN, python("/usr/lib/python3.12/queue.py", 9, "get")], ("train.py", 50)),
    "only libraries": ([python("<frozen runpy>", 1, "run"), CALL], None),
}


@pytest.mark.parametrize("name", STACKS)
def test_the_users_line(kerntime, name):
    frames, expected = STACKS[name]
    program = Program()
    program.launch(frames)
    [found] = kerntime.report(program.write(kerntime))["findings"]
    assert (found["source"] and (found["source"]["file"], found["source"]["line"])) == expected
    assert len(found["stack"]) == len(frames)


def test_shards_give_the_same_lines(kerntime):
    kerntime("export", loading().write(kerntime), "-o", "long.ktrace")
    whole = kerntime.report("long.ktrace")
    sharded = json.loads(
        kerntime("report", "--format", "json", "long.ktrace", env={"KERNTIME_SHARD_EVENTS": "16"}).stdout
    )
    assert [(row["line"], row["gpu_ns"]) for row in sharded["lines"]] == [
        (row["line"], row["gpu_ns"]) for row in whole["lines"]
    ]
    assert sharded["lines"][0]["idle_ns"] == pytest.approx(whole["lines"][0]["idle_ns"], rel=0.15)
    assert finding(sharded, "host_bound")["stack"] == finding(whole, "host_bound")["stack"]


@pytest.mark.parametrize(("program", "line"), [("gpt2_as_published", 27), ("resnet_defaults", 37)])
def test_stock_models_point_to_their_forward_line(kerntime, reference_traces, program, line):
    findings = kerntime.report(reference_traces / "programs" / f"{program}.json.gz")["findings"]
    assert {(found["source"]["file"], found["source"]["line"]) for found in findings} == {
        ("shared/workloads/slow_programs.py", line)
    }


def test_a_rank_that_is_late_on_its_host_has_its_line(kerntime):
    for rank in range(4):
        program, delay = Program(rank), 3000 * (rank == 2)
        for _ in program.steps(12):
            program.run(delay, delay and at(70, function="log"))
            program.launch(at(41), 2000)
            program.launch(at(42), 3500 - delay, "ncclDevKernel_AllReduce_Sum_f32_RING_LL")
            program.wait(at(44))
        program.write(kerntime, f"rank{rank}.json")
    found = finding(kerntime.report(*(f"rank{rank}.json" for rank in range(4))), "straggler")
    assert (found["responsible"], found["source"]["line"], found["stack"][0]["function"]) == ("rank 2", 70, "log")


@pytest.mark.parametrize(
    ("library", "advice"),
    [
        ("torch/nn/modules/linear.py", ".item()"),
        ("jax/_src/pjit.py", "block_until_ready"),
        ("other/core.py", "cudaEventQuery"),
    ],
)
def test_stacks_tell_the_framework_where_kernels_do_not(kerntime, library, advice):
    program = Program()
    frames = [python("/src/train.py", 3, "step"), python(f"/env/site-packages/{library}", 9, "call")]
    for _ in program.steps(10):
        for _ in range(20):
            program.launch(frames, 100)
            program.run(80)
            program.wait(frames)
            program.run(80)
    findings = kerntime.report(program.write(kerntime))["findings"]
    assert advice in next(found["advice"] for found in findings if found["id"] == "sync_stall")


@pytest.mark.parametrize(
    ("function", "state", "is_host_code"),
    [("parse", "running", True), ("parse", "sleeping", False), ("poll_queue", "running", False)],
)
def test_samples_tell_irregular_host_code_from_waiting_for_requests(kerntime, function, state, is_host_code):
    program = Program()
    launching = [python("serve.py", 9, "main")]
    for pause_ms in (40, 15, 90, 25, 70, 12, 55, 99, 20, 33):
        program.launch(launching, 1000)
        program.wait(launching)
        program.run(1000 * pause_ms, [python("serve.py", 7, "main"), python("serve.py", 3, function)], state)
    report = kerntime.report(program.write(kerntime))
    assert report["verdict"].startswith("The GPU was idle 9") == is_host_code
    assert ("no work" in report["verdict"]) != is_host_code
    assert not is_host_code or report["findings"][0]["source"]["line"] == 3


@pytest.mark.parametrize(
    ("function", "told"),
    [
        ("app::Loader<std::vector<int> >::Page<4>::load", "app::Loader::Page::load"),
        ("void app::Loader<int>::load<float>(int)", "load"),
        ("app::load<int>", "load"),
    ],
)
def test_a_method_of_a_template_is_not_called_by_its_class(kerntime, function, told):
    program = Program()
    frames = [native("/src/app", function, "/src/app.cpp", 7)]
    for _ in program.steps(10):
        program.run(3000, frames)
        program.launch(frames, 1000)
        program.wait(frames)
    assert f"app.cpp:7, in `{told}`" in kerntime.report(program.write(kerntime))["verdict"]


@pytest.mark.parametrize(("scale", "is_host_code"), [(1, True), (10, False)])
def test_the_end_of_a_short_pause_need_not_be_sampled(kerntime, scale, is_host_code):
    program = Program()
    frames = [native("/src/app", "prepare", "/src/app.c", 7)]
    for pause_ms in (24, 11, 19, 14, 22, 12, 17, 23, 11, 20):
        program.launch(frames, 100)
        program.wait(frames)
        program.run(5000, frames)
        program.run(1000 * pause_ms * scale - 5000)
    assert ("no work" not in kerntime.report(program.write(kerntime))["verdict"]) == is_host_code


def test_a_pass_is_not_counted_beside_its_draws(kerntime):
    program = Program()
    for _ in program.steps(10):
        program.launch(at(41), 1000)
        program.add("pass", "shadows", program.free - 1000, 1001, tid=2, link=program.links)
        program.wait(at(44))
    lines = {row["line"]: row for row in kerntime.report(program.write(kerntime))["lines"]}
    assert (lines[41]["count"], lines[41]["gpu_ns"]) == (10, 10_010_000)


@pytest.mark.parametrize(("line", "devices"), [(7, "0, 1"), (20, None)])
def test_a_line_is_blamed_only_on_its_own_devices(kerntime, line, devices):
    program = Program()
    for device, own_line, count in ((0, line, 6), (1, 7, 24)):
        for _ in program.steps(count):
            program.run(3000, at(own_line))
            program.launch(at(41), 1000, device=device)
            program.wait(at(44))
    found = finding(kerntime.report(program.write(kerntime)), "host_bound")
    assert (found["source"]["line"], found["evidence"].get("devices")) == (7, devices)
    assert ("on GPUs" in found["summary"]) == bool(devices)


@pytest.mark.parametrize(
    ("outer", "named"),
    [
        ([native("/app", "main", "app.c", 7)], "`pthread_join`"),
        (at(7, python("/usr/lib/python3.12/threading.py", 9, "join")), "`join` (threading.py:9)"),
    ],
)
def test_a_native_wait_is_named_by_the_call_that_led_to_it(kerntime, outer, named):
    inner = [native("/lib/libc.so.6", name) for name in ("pthread_join", "__futex_wait", "__futex_wait64")]
    program = Program()
    for _ in program.steps(10):
        program.run(3000, [*outer, *inner], "waiting for a lock")
        program.launch(outer[:1], 1000)
        program.wait(outer[:1])
    summary = finding(kerntime.report(program.write(kerntime)), "host_bound")["summary"]
    assert f"mostly waiting for a lock in {named}" in summary
