"""The CUDA recorder on a real GPU."""

import collections
import importlib.util
import json
import signal
import statistics
import subprocess
import sys
from pathlib import Path

import pytest
from listing import Listing

pytestmark = [pytest.mark.gpu, pytest.mark.usefixtures("cuda_gpu")]

PROGRAMS = Path(__file__).with_name("gpu")


@pytest.fixture(scope="module")
def scenarios(cuda_gpu, need, tmp_path_factory):
    program = tmp_path_factory.mktemp("cuda") / "scenarios"
    subprocess.run([need("nvcc"), "-O2", "-arch=native", "-o", program, PROGRAMS / "scenarios.cu"], check=True)
    return program


@pytest.fixture
def nsys(need):
    bundled = sorted(Path("/opt/nvidia").glob("nsight-*/*/**/target-linux-*/nsys"))
    return [bundled[-1] if bundled else need("nsys"), "profile", "-t", "cuda,nvtx", "-s", "none", "--cpuctxsw=none"]


@pytest.fixture
def record(kerntime, build, tmp_path):
    def run(*command, options=(), status=0):
        result = kerntime("record", *options, "--", *command, status=status, env={"CUPY_CACHE_IN_MEMORY": "1"})
        return Listing(build, tmp_path / "kerntime.ktrace", result)

    return run


def python(script, case, *modules):
    for module in modules:
        if not importlib.util.find_spec(module):
            pytest.skip(f"{module} is not installed")
    return [sys.executable, PROGRAMS / script, case]


def duration(event):
    return event["end"] - event["start"]


def test_every_kernel_of_threads_streams_and_graphs_is_there_once(record, scenarios):
    trace = record(scenarios, "counted")
    assert trace.counts() == {"direct": 20000, "graphed": 500, "spin": 1}
    assert trace.is_lossless()
    assert {kernel["launch"] for kernel in trace.of("kernel", "direct")} == {"cuLaunchKernel"}
    assert {(kernel["launch"], kernel["graph"]) for kernel in trace.of("kernel", "graphed")} == {("cuGraphLaunch", 1)}
    assert {kernel["track"] for kernel in trace.of("kernel", "direct")} == {f"worker {i}" for i in range(4)}
    assert min(kernel["start"] - kernel["launch_start"] for kernel in trace.of("kernel")) > -20_000
    assert duration(trace.of("kernel", "spin")[0]) == pytest.approx(300e6, rel=0.05)
    assert trace.counts("host_scope") == {"work": 4}
    assert {"multiprocessor_clock_hz", "power_watts", "memory_used_bytes", "throttled"} <= set(trace.counts("counter"))


def test_copies_fills_and_memory(record, scenarios):
    trace = record(scenarios, "copies")
    assert [(copy["direction"], copy["bytes"], copy.get("pageable"), copy["launch"]) for copy in trace.of("copy")] == [
        ("host_to_device", 8 << 20, 1, "cudaMemcpy"),
        ("device_to_host", 4 << 20, 0, "cudaMemcpyAsync"),
        ("device_to_device", 2 << 20, None, "cudaMemcpyAsync"),
        ("device_to_device", 1 << 20, None, "cudaMemcpyPeer"),
    ]
    assert [fill["bytes"] for fill in trace.of("fill")] == [1 << 20]
    assert trace.counts("allocation_call") == {"cudaHostAlloc": 1, "cudaMalloc": 1, "cudaFree": 1, "cudaFreeHost": 1}
    assert [(change["memory"], change["value"] >> 20) for change in trace.of("memory")] == [
        ("pinned", 8),
        ("device", 16),
        ("device", -16),
        ("pinned", -8),
    ]


def test_occupancy_is_what_the_runtime_computes(record, scenarios):
    trace = record(scenarios, "occupancy")
    expected = [float(line) for line in trace.stdout.split()]
    assert len(expected) == 12
    assert [kernel["occupancy"] for kernel in trace.of("kernel")] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(("scenario", "trigger"), [("api", "api"), ("range", "request")])
def test_twenty_triggered_captures_each_hold_all_their_kernels(record, scenarios, scenario, trigger):
    trace = record(scenarios, scenario, options=["--trigger", trigger])
    assert trace.counts() == {"spin": 20, "direct": 1000, "graphed": 200}
    assert trace.is_lossless()


def test_sampling_windows_leave_a_busy_program_running(record, scenarios):
    trace = record(scenarios, "server", options=["--sample", "50ms/500ms"])
    linked = [kernel for kernel in trace.of("kernel") if "launch" in kernel]
    assert len({kernel["start"] // 500_000_000 for kernel in linked}) >= 6
    assert all(-20e3 < kernel["start"] - kernel["launch_start"] < 200e6 for kernel in linked)
    launches = [(kernel["track"], kernel["launch_start"]) for kernel in linked if kernel["name"] == "direct"]
    assert len(set(launches)) == len(launches)
    assert len(linked) > 0.98 * len(trace.of("kernel"))
    assert trace.is_lossless()


def test_forked_children_add_nothing(record, scenarios):
    trace = record(scenarios, "forks")
    assert trace.counts() == {"direct": 400}
    assert trace.is_lossless() and not trace.of("host_scope")


@pytest.mark.parametrize(
    ("ending", "status"),
    [("_exit", 0), ("exec", 0), ("sigterm", 128 + signal.SIGTERM), ("sigkill", 128 + signal.SIGKILL)],
)
@pytest.mark.last
def test_a_sudden_end_keeps_all_but_the_last_second(record, scenarios, ending, status):
    assert record(scenarios, ending, status=status).counts() == {"direct": 100}


def test_a_program_that_closes_its_files_keeps_the_new_ones_to_itself(record, scenarios, tmp_path):
    trace = record(scenarios, "descriptors")
    assert [path.read_bytes() for path in tmp_path.glob("own*")] == [b"mine"] * 8
    assert trace.counts() == {"direct": 200} and trace.is_lossless()


@pytest.mark.last
def test_a_kernel_that_faults_is_counted(record, scenarios):
    trace = record(scenarios, "fault", status=9)
    assert trace.counts() == {"direct": 100}
    assert trace.total("invalid") + trace.total("dropped") == 1
    assert "CUDA_ERROR_ILLEGAL_ADDRESS" in trace.notes()


@pytest.mark.last
def test_a_kernel_still_running_at_exit_is_counted(record, scenarios):
    trace = record(scenarios, "unfinished")
    assert trace.counts()["direct"] == 100
    assert len(trace.of("kernel", "spin")) + trace.total("invalid") == 1


@pytest.mark.last
def test_a_device_reset_loses_nothing(record, scenarios):
    assert record(scenarios, "reset").counts() == {"direct": 200}


def test_counters_give_a_copy_kernels_bandwidth(record, scenarios):
    trace = record(scenarios, "bandwidth", options=["--counters"])
    if "may not read the GPU's counters" in trace.notes():
        pytest.skip("this user may not read the GPU's counters")
    samples = trace.of("counter", "dram_bytes_per_second")
    ratios = [
        statistics.mean(
            sample["value"] for sample in samples if kernel["start"] <= sample["start"] < kernel["end"] - 1e5
        )
        / ((4 << 30) / duration(kernel) * 1e9)
        for kernel in trace.of("kernel", "stream_copy")
    ]
    print("sampled bandwidth over bytes by time:", min(ratios), statistics.median(ratios), max(ratios))
    assert ratios == pytest.approx([1] * 20, rel=0.1)


def test_counters_start_and_stop_with_each_capture(record, scenarios):
    trace = record(scenarios, "api", options=["--counters", "--trigger", "api"])
    if "may not read the GPU's counters" in trace.notes():
        pytest.skip("this user may not read the GPU's counters")
    assert trace.counts() == {"spin": 20, "direct": 1000, "graphed": 200}
    assert sum(sample["value"] is None for sample in trace.of("counter", "tensor_activity")) >= 10


def test_pytorch_kernels_agree_with_torch_profiler(record):
    command = python("frameworks.py", "pytorch_profiler", "torch")
    theirs = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    trace = record(*python("frameworks.py", "pytorch"), options=["--trigger", "api"])
    mangled = trace.counts()
    names = subprocess.run(["c++filt", "-i"], input="\n".join(mangled), stdout=subprocess.PIPE, text=True, check=True)
    assert dict(zip(names.stdout.splitlines(), mangled.values(), strict=True)) == {
        name: count for name, (count, _) in theirs.items()
    }
    ratio = sum(map(duration, trace.of("kernel"))) / sum(total for _, total in theirs.values())
    print(f"{sum(mangled.values())} kernels of {len(mangled)} names; time over torch.profiler's: {ratio}")
    assert ratio == pytest.approx(1, rel=0.03)
    assert trace.counts("host_scope")["step"] == 20
    assert trace.is_lossless() and all("launch" in kernel for kernel in trace.of("kernel"))


def check_profiles(printed):
    """They must say what they say with no kerntime."""
    alone = subprocess.check_output(python("frameworks.py", "pytorch_profiles", "torch"), text=True)
    print(printed, alone)
    for ours, theirs in zip(*(map(json.loads, text.splitlines()) for text in (printed, alone)), strict=True):
        assert 0 < ours.pop("least_delay_us") < theirs.pop("least_delay_us") + 20
        assert ours.pop("kernel_us") == pytest.approx(theirs.pop("kernel_us"), rel=0.05)
        assert ours == theirs and ours["kernels"] > 1000


def test_torch_profiler_and_the_recorder_both_see_all_their_work(record):
    trace = record(*python("frameworks.py", "pytorch_profiles", "torch"))
    check_profiles(trace.stdout)
    assert trace.counts("host_scope")["step"] == 27 and trace.is_lossless()
    assert all("launch" in kernel for kernel in trace.of("kernel"))


def test_torch_profiler_adds_nothing_outside_a_window(record):
    trace = record(*python("frameworks.py", "pytorch_profiles", "torch"), options=["--delay", "1h", "--allow-empty"])
    check_profiles(trace.stdout)
    assert not trace.of("kernel")


def test_torch_profiler_works_after_a_visit(build, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(build / "python"))
    command = [*python("frameworks.py", "pytorch_profiles", "torch"), "after a visit"]
    check_profiles(subprocess.check_output(command, text=True))


def test_jax_profiler_and_the_recorder_both_see_all_their_work(record):
    trace = record(*python("frameworks.py", "jax_profiler", "jax"))
    assert json.loads(trace.stdout) == [50, 50]
    assert sum(count for name, count in trace.counts().items() if "tanh" in name) >= 200 and trace.is_lossless()


@pytest.mark.parametrize("mode", ["tracing", "sampling"])
def test_proton_and_the_recorder_both_see_all_their_work(record, mode):
    """Triton's profiler has a CUPTI of its own."""
    trace = record(*python("frameworks.py", "proton", "triton"), mode)
    assert json.loads(trace.stdout) == [50, 50, 50]
    assert sum(count for name, count in trace.counts().items() if "tanh" in name) == 250 and trace.is_lossless()


@pytest.mark.parametrize(
    ("case", "module", "visit"),
    [
        ("proton", "triton", "after a visit"),
        ("proton", "triton", "and a visit"),
        ("jax_profiler", "jax", "and a visit"),
    ],
)
def test_a_profiler_works_whether_or_not_it_ran_before_a_visit(build, monkeypatch, case, module, visit):
    monkeypatch.setenv("PYTHONPATH", str(build / "python"))
    assert set(json.loads(subprocess.check_output([*python("frameworks.py", case, module), visit]))) == {50}


def test_nsys_inside_the_recording_is_named(kerntime, nsys, scenarios):
    result = kerntime("record", "--", *nsys, scenarios, "occupancy", status=3)
    assert "1.000000" in result.stdout and "nsys takes CUDA's one place for a tool" in result.stderr


def test_nsys_around_the_recording_is_named(build, nsys, scenarios, tmp_path):
    command = [*nsys, build / "bin" / "kerntime", "record", "--allow-empty", "--", scenarios, "occupancy"]
    said = subprocess.check_output(command, cwd=tmp_path, stderr=subprocess.STDOUT, text=True)
    assert "1.000000" in said and "only one tool can have it, so CUDA work will not be recorded" in said


def test_nccl_kernels_have_their_communicator(record, kerntime):
    trace = record(*python("frameworks.py", "nccl", "torch"))
    kernels = [kernel for kernel in trace.of("kernel") if "nccl" in kernel["name"]]
    assert [(kernel["ranks"], "launch" in kernel) for kernel in kernels] == [(1, True)] * 10
    assert len({kernel["communicator"] for kernel in kernels}) == 1
    assert trace.is_lossless() and not any(scope["partial"] for scope in trace.of("host_scope"))
    rows = kerntime.report("kerntime.ktrace")["operations"]
    assert sum(row["count"] for row in rows if row["kind"] == "communication") == 10


def test_waits_name_the_work_that_they_waited_for(record, need, tmp_path):
    subprocess.run([need("nvcc"), "-arch=native", "-o", tmp_path / "streams", PROGRAMS / "streams.cu"], check=True)
    trace = record(tmp_path / "streams")
    signals = {mark["value"]: mark for mark in trace.of("signal")}
    awaited = collections.Counter()
    for wait in trace.of("wait"):
        mark = signals[wait["value"]]
        given = [work for work in trace.of("kernel") if work["track"] == mark["track"]]
        last = [work for work in given if work["launch_start"] < mark["start"]][-1]
        held = [work for work in trace.of("kernel") if work["track"] == wait["track"]]
        held = next((work for work in held if work["launch_start"] >= wait["start"]), {**wait, "name": "host"})
        assert held["start"] > last["end"] - 20_000
        awaited[wait["name"], held["name"], last["name"]] += 1
    assert awaited == {
        ("cudaStreamWaitEvent", "consume", "produce"): 50,
        ("cudaEventQuery", "host", "consume"): 50,
        ("cudaStreamQuery", "host", "summarize"): 25,
        ("cudaStreamSynchronize", "host", "summarize"): 25,
        ("cuLaunchKernel", "on_blocking", "on_legacy"): 1,
        ("cuLaunchKernel", "on_legacy", "on_blocking"): 1,
        ("cudaEventSynchronize", "host", "on_legacy"): 1,
    }
    polls = trace.of("other_call", "cudaEventQuery")
    assert len(polls) < 1000 < sum(poll.get("polls", 1) for poll in polls)
    assert trace.is_lossless()


def lines_of(events):
    """How many of the events came from each line of frameworks.py, by the comment on it."""
    source = (PROGRAMS / "frameworks.py").read_text().splitlines()
    stacks = [event.get("stack", []) for event in events]
    lines = [next((frame["line"] for frame in stack if frame["function"] == "lines"), 1) for stack in stacks]
    return collections.Counter(source[line - 1].partition("  # ")[2] for line in lines)


def test_recorded_operators_have_their_exact_arithmetic(record, kerntime):
    record(*python("frameworks.py", "arithmetic", "torch"), options=["--operators"])
    report = kerntime.report("kerntime.ktrace")
    rows = [row for row in report["operators"] if row["efficiency"]]
    convolution, attention = 2 * 8 * 32 * 32 * 64 * 32 * 9, 4 * 8 * 2 * 1024 * 1024 * 64
    counts = sorted(row["efficiency"]["operations"] / row["calls"] for row in rows)
    assert counts == [convolution] * 2 + [attention] * 3 + [2.5 * attention] * 3
    assert all(0 < row["efficiency"]["compute_efficiency"] < 1 and not row["upper_bound"] for row in rows)
    assert all(report["phases"][phase] > 0 for phase in ("forward_ns", "backward_ns", "optimizer_ns"))
    own, used = (
        next(counter["max"] for counter in report["counters"] if counter["name"] == name)
        for name in ("process_memory_bytes", "memory_used_bytes")
    )
    assert report["memory"][0]["peak_bytes"] <= own <= used


def test_pytorchs_work_has_its_line_module_and_operator(record):
    trace = record(*python("frameworks.py", "lines", "torch"), options=["--operators"])

    def kernels(part):
        return [kernel for kernel in trace.of("kernel") if part in kernel["name"]]

    assert lines_of(kernels("tanh_kernel")) == {"forward": 6}
    assert [frame["class"] for frame in kernels("tanh_kernel")[0]["stack"] if "class" in frame] == [
        "Tanh",
        "Sequential",
    ]
    assert lines_of(kernels("tanh_backward")) == {"first backward": 3, "second backward": 3}
    assert lines_of(kernels("sigmoid_backward")) == {"second backward": 3}
    assert lines_of(trace.of("sync_call"))["item"] == 3
    assert lines_of(kernels("sin_kernel")) == {"captured first": 3}
    assert lines_of(kernels("cos_kernel")) == {"captured second": 3}
    products = trace.of("operator", "aten::addmm")
    assert [product["shapes"] for product in products] == ["[[32], [8, 64], [64, 32], [], []]"] * 6
    assert json.loads(products[0]["input_types"])[:3] == ["float"] * 3
    assert trace.counts("operator")["TanhBackward0"] == 6 and trace.is_lossless()


def test_a_cuda_program_has_the_lines_of_its_calls_and_its_host_code(record, need, tmp_path):
    source = PROGRAMS / "lines.cu"
    subprocess.run([need("nvcc"), "-O2", "-g", "-arch=native", "-o", tmp_path / "lines", source], check=True)
    trace = record(tmp_path / "lines")
    marks = [line.partition(" // ")[2] for line in source.read_text().splitlines()]

    def marked(events, depth=1):
        frames = [frame for event in events for frame in event.get("stack", [])[:depth]]
        return collections.Counter(marks[frame["line"] - 1] for frame in frames if frame["function"] == "main")

    assert marked(trace.of("kernel")) == {"plain": 20, "scaled": 20, "captured": 20}
    assert marked(trace.of("launch_call", "cuGraphLaunch")) == {"replay": 20}
    assert marked(trace.of("copy")) == {"copy": 20} and marked(trace.of("allocation_call")) == {"allocate": 1}
    assert marked(trace.of("stack_sample", "running"), depth=None)["prepare"] >= 10


def test_emit_nvtx_gives_operators(record):
    trace = record(*python("frameworks.py", "emit_nvtx", "torch"))
    assert len(trace.of("operator", "aten::square")) == 5
    assert trace.of("operator", "aten::square")[0]["shapes"] == "[[16, 512, 1024]]"


def test_forked_data_loader_workers(record):
    trace = record(*python("frameworks.py", "data_loader", "torch"))
    assert sum(copy["direction"] == "host_to_device" for copy in trace.of("copy")) == 50
    assert trace.is_lossless()


def test_multiprocessing_workers_keep_their_last_work(record):
    trace = record(*python("frameworks.py", "workers", "torch"))
    assert sum(count for name, count in trace.counts().items() if "tanh" in name) == 40


@pytest.mark.parametrize(("framework", "kernel"), [("jax", "tanh"), ("cupy", "cupy_sqrt"), ("triton", "double")])
def test_other_frameworks_give_a_report(record, kerntime, framework, kernel):
    trace = record(*python("triton_kernel.py" if framework == "triton" else "frameworks.py", framework, framework))
    launches = sum(count for name, count in trace.counts().items() if kernel in name)
    assert launches == 50 or (framework == "jax" and launches > 50)  # XLA also runs kernels to tune them
    assert trace.is_lossless() and all("launch" in kernel for kernel in trace.of("kernel"))
    assert kerntime.report("kerntime.ktrace")["findings"]


@pytest.mark.parametrize(
    ("case", "finding"),
    [
        ("healthy", "gpu_bound"),
        ("host_work", "host_bound"),
        ("pageable_copy", "pageable_copy"),
        ("sync_per_op", "sync_stall"),
        ("tiny_kernels", "launch_bound"),
        ("alloc_churn", "allocation"),
        ("small_grid", "small_grid"),
        ("compiled_each_step", "compilation"),
    ],
)
def test_a_planted_bottleneck_comes_first(record, kerntime, case, finding):
    record(*python("planted.py", case, "torch", "cupy"))
    assert kerntime.report("kerntime.ktrace")["findings"][0]["id"] == finding
