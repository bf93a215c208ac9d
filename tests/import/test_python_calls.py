"""The Python calls that PyTorch and JAX trace become stacks, and a graph's replay is joined to its capture."""

import csv
import json

import pytest
from support.pytorch_traces import call, kernel, span, write


def frame(name, start, length, **more):
    return span("python_function", name, start, length, **more)


def flow(phase, start, tid):
    return {"ph": phase, "cat": "fwdbwd", "name": "fwdbwd", "id": 1, "ts": 1e6 + start, "pid": 100, "tid": tid}


def kernels(kerntime, *paths):
    kerntime("export", *paths, "-o", "events.csv")
    with (kerntime.folder / "events.csv").open() as file:
        return [row for row in csv.DictReader(file) if row["kind"] == "kernel"]


def places(rows):
    return [(row["name"], row["operator"], row["module"], row["file"], row["line"]) for row in rows]


def test_backward_work_has_its_forward_line_or_else_the_one_that_waits(kerntime):
    node = "autograd::engine::evaluate_function: "
    events = [
        frame("train.py(9): step", 0, 1000),
        frame("nn.Module: My_Block_12", 10, 90),
        frame("torch/nn/modules/module.py(1779): _call_impl", 11, 88),
        frame("model (old)/net.py(30): forward", 12, 80),
        frame("transformers/activations.py(5): act", 15, 60),
        span("cpu_op", "aten::mm", 20, 40),
        flow("s", 20, 100),
        call("cudaLaunchKernel", 30, 1),
        frame("torch/autograd/graph.py(8): _engine_run_backward", 200, 700),
        frame("<built-in method run_backward of torch._C._EngineBase object at 0x7f00>", 201, 690),
        span("cpu_op", node + "MmBackward0", 300, 100, tid=101),
        span("cpu_op", "MmBackward0", 310, 40, tid=101),
        flow("f", 310, 101),
        call("cudaLaunchKernel", 320, 2, tid=101),
        span("cpu_op", "aten::add_", 360, 20, tid=101),
        call("cudaLaunchKernel", 365, 3, tid=101),
        span("cpu_op", node + "AccumulateGrad", 500, 100, tid=101),
        call("cudaLaunchKernel", 510, 4, tid=101),
        *(kernel(name, 600 + 60 * i, i + 1) for i, name in enumerate("abcd")),
    ]
    forward = ("My_Block", "model (old)/net.py", "30")
    assert places(kernels(kerntime, write(kerntime, events))) == [
        ("a", "aten::mm", *forward),
        ("b", "MmBackward0", *forward),
        ("c", "aten::add_", *forward),
        ("d", node + "AccumulateGrad", "", "train.py", "9"),
    ]


def test_host_code_is_named_by_the_calls_that_ran(kerntime):
    events = [frame("train.py(1): <module>", 0, 50_000)]
    for step in range(10):
        start = 5000 * step
        events += [
            frame("data.py(7): load", start + 100, 4000),
            frame("<built-in function sleep>", start + 110, 3900),
            frame("train.py(20): step", start + 4200, 700),
            call("cudaLaunchKernel", start + 4300, step + 1),
            kernel("k", start + 4305, step + 1),
        ]
    found = kerntime.report(write(kerntime, events))["findings"][0]
    assert found["summary"].startswith("data.py:7, in `load`: Host code, mostly in `sleep`, keeps the GPU waiting")


def depth_of(scopes):
    depth = 0
    while scopes:
        [scope] = scopes
        scopes, depth = scope["children"], depth + 1
    return depth, scope["name"]


@pytest.mark.parametrize(("depth", "tree_depth"), [(150, 151), (900, 369)])
def test_any_depth(kerntime, depth, tree_depth):
    events = [frame(f"deep.py({i + 1}): f", i, 2 * (depth - i) + 100) for i in range(depth)]
    events += [span("cpu_op", "aten::mm", depth, 20), call("cudaLaunchKernel", depth + 1, 1), kernel("k", depth + 6, 1)]
    report = kerntime.report(write(kerntime, events))
    assert (report["lines"][0]["line"], report["lines"][0]["gpu_ns"]) == (depth, 50_000)
    assert report["operators"][0]["name"] == "aten::mm"
    assert depth_of(report["scopes"]) == (tree_depth, "aten::mm")
    [line] = kerntime("export", "trace.json", "--format", "folded", "-o", "-").stdout.splitlines()
    assert line.endswith(f";f (deep.py:{depth});aten::mm;k 50000") and line.count(";") == depth + 2
    assert '"omitted_count":0' in kerntime("report", "trace.json", "--format", "html", "-o", "-").stdout


def test_jax_names_only_base_files(kerntime):
    def host(name, start, length, **arguments):
        return {"ph": "X", "name": name, "pid": 701, "tid": 5, "ts": start, "dur": length, "args": arguments}

    events = [
        {"ph": "M", "pid": 1, "name": "process_name", "args": {"name": "/device:GPU:0"}},
        host("$train.py:12 step", 1, 100),
        host("$pjit.py:250 cache_miss", 2, 90),
        host("$contextlib.py:132 inner", 3, 80),
        host("$threefry2x32.py:9 bits", 4, 75),
        host("$builtins len", 5, 70),
        host("fusion", 10, 5, correlation_id="1"),
        {**host("fusion", 16, 50, correlation_id="1"), "pid": 1},
    ]
    [line] = kerntime.report(write(kerntime, events))["lines"]
    assert (line["file"], line["line"], line["function"], line["gpu_ns"]) == ("train.py", 12, "step", 50_000)


@pytest.mark.parametrize("home", ["/home/ada", "/Users/ada", "/scratch/ada"])
def test_no_output_shows_a_home_folder(kerntime, home):
    events = [frame(f"{home}/project/train.py(3): step", 0, 100), call("cudaLaunchKernel", 5, 1), kernel("k", 10, 1)]
    trace, env = write(kerntime, events), {"HOME": "/scratch/ada/"}
    for command, formats in [("report", "text json markdown html"), ("export", "perfetto chrome csv sqlite folded")]:
        for name in formats.split():
            kerntime(command, trace, "--format", name, "-o", name, env=env)
            written = (kerntime.folder / name).read_bytes()
            assert b"/ada" not in written and b"project/train.py" in written, name


def capture(start, names, first_line=10, size=8):
    events = [call("hipStreamBeginCapture", start, start + 1), call("hipStreamEndCapture", start + 900, start + 2)]
    for i, name in enumerate(names):
        at = start + 100 * (i + 1)
        events += [
            frame(f"model.py({first_line + i}): layer", at, 50),
            span("cpu_op", f"aten::op{i}", at + 1, 40, **{"Input Dims": [[size]]}),
            call("hipLaunchKernel", at + 2, at, **({"kernel": name} if name else {})),
        ]
    return events


def replay(start, names, streams=(7, 7, 7)):
    work = [kernel(name, start + 10 + 60 * i, start, streams[i]) for i, name in enumerate(names)]
    return [frame("serve.py(5): run", start - 1, 9), call("hipGraphLaunch", start, start), *work]


def joined(names, order):
    return [(name, f"aten::op{i}", "", "model.py", str(10 + i)) for name, i in zip(names, order, strict=True)]


def unjoined(names):
    return [(name, "", "", "serve.py", "5") for name in names]


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        (capture(0, "aba") + replay(5000, "baa", (8, 7, 7)), joined("baa", [1, 0, 2])),
        (capture(0, [None] * 3) + replay(5000, "abc"), joined("abc", [0, 1, 2])),
        (capture(0, [None] * 3) + replay(5000, "abc", (7, 8, 7)), unjoined("abc")),
        (capture(0, "abc") + replay(5000, "abd"), unjoined("abd")),
        (capture(0, [None] * 2) + replay(5000, "abc"), unjoined("abc")),
    ],
    ids=["by name", "by order", "no order", "other kernels", "other length"],
)
def test_a_replay_is_joined_to_its_capture(kerntime, events, expected):
    assert places(kernels(kerntime, write(kerntime, events))) == expected


def test_captures_that_a_replay_cannot_tell_apart_give_what_they_agree_on(kerntime):
    rows = kernels(kerntime, write(kerntime, capture(0, "ab") + capture(1000, "ab", size=16) + replay(5000, "ab")))
    assert places(rows) == joined("ab", [0, 1])
    assert not any("shapes" in json.loads(row["attributes"]) for row in rows)


def test_vllm_replays_get_operators_shapes_and_lines(kerntime, reference_traces):
    decode = reference_traces / "public" / "vllm_graph_decode.json.gz"
    alone, report = kerntime.report(decode), kerntime.report(decode, decode.with_name("vllm_graph_capture.json.gz"))
    assert report["devices"] == alone["devices"]
    assert sum(row["count"] for row in report["operators"]) == 434
    [product] = [row for row in report["operators"] if row["sizes"] and row["sizes"]["n"] == 5120]
    assert json.loads(product["shapes"])[:3] == [[5120], [32, 2880], [2880, 5120]]
    assert (product["name"], product["calls"]) == ("aten::addmm", 24)
    assert (report["lines"][0]["function"], report["lines"][0]["count"]) == ("triton_kernel_fused_experts", 72)


def test_a_note_hides_the_home_folder(kerntime, tmp_path):
    (tmp_path / "cut.json").write_text(json.dumps([kernel("k", 0, 1), kernel("k", 60, 2)])[:-20])
    result = kerntime("report", "--format", "json", tmp_path / "cut.json", env={"HOME": str(tmp_path)})
    assert json.loads(result.stdout)["trust"]["notes"][0].startswith("~/cut.json is cut short")
