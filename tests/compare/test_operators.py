"""`compare` matches by operator and shape, which stay the same where kernels' names do not."""

import json

import pytest
from support.pytorch_traces import call, span

IMAGE, WEIGHT = [8, 4, 16, 16], [4, 4, 3, 3]


def write_run(kerntime, name, library, product_us, has_operators=True):
    """Ten steps of a convolution in one library's terms, and of two products."""
    events = []
    own_shapes = {"cudnn": [IMAGE, WEIGHT, [], []], "miopen": [IMAGE, WEIGHT, [4], [], []]}[library]
    work = [
        ([("aten::convolution", [IMAGE, WEIGHT, []]), (f"aten::{library}_convolution", own_shapes)], 300),
        ([("aten::mm", [[8, 16], [16, 32]])], product_us),
        ([("aten::mm", [[8, 32], [32, 16]])], 100),
    ]
    for step in range(10):
        events.append(span("user_annotation", f"ProfilerStep#{step}", 3000 * step, 3000))
        for place, (operators, length) in enumerate(work):
            start, number = 3000 * step + 1000 * place + 10, len(events)
            for depth, (operator, shapes) in enumerate(operators if has_operators else []):
                events.append(span("cpu_op", operator, start + depth, 20 - 2 * depth, **{"Input Dims": shapes}))
            events.append(call("cudaLaunchKernel", start + 5, number))
            kernel = f"{library}_kernel_{min(place, 1)}"
            events.append(span("kernel", kernel, start + 10, length, 0, 7, device=0, stream=7, correlation=number))
    (kerntime.folder / name).write_text(json.dumps({"traceEvents": events}))
    return name


def compare(kerntime, *arguments, status=0):
    return json.loads(kerntime("compare", "--format", "json", *arguments, status=status).stdout)


def test_operators_match_across_libraries(kerntime):
    sides = write_run(kerntime, "a.json", "cudnn", 200), write_run(kerntime, "b.json", "miopen", 260)
    rows = [
        [row[key] for key in ("name", "shapes", "base", "new", "verdict")]
        for row in compare(kerntime, *sides)["operators"]
    ]
    assert rows == [
        ["aten::mm", "[8,16] [16,32]", 200e3, 260e3, "slower"],
        ["aten::convolution", "[8,4,16,16] [4,4,3,3]", 300e3, 300e3, "same"],
        ["aten::mm", "[8,32] [32,16]", 100e3, 100e3, "same"],
    ]
    assert "aten::mm [8,16] [16,32]" in kerntime("compare", *sides).stdout


def test_a_filter_that_names_only_operators_gates_on_them(kerntime):
    sides = write_run(kerntime, "a.json", "cudnn", 200), write_run(kerntime, "b.json", "miopen", 260)
    assert compare(kerntime, *sides, "--filter", "aten::mm", status=1)["gate"]["change"] == pytest.approx(0.2)
    assert compare(kerntime, *sides, "--filter", "aten::convolution")["result"] == "passed"


def test_a_run_without_operators_has_lost_none(kerntime):
    sides = write_run(kerntime, "a.json", "cudnn", 200), write_run(kerntime, "b.json", "cudnn", 200, False)
    result = compare(kerntime, *sides)
    assert (result["result"], result["operators"]) == ("passed", [])


def test_one_model_on_two_makers_cards(kerntime, reference_traces):
    sides = [reference_traces / f"public/qwen_{card}.json.gz" for card in ("h100", "mi300")]
    rows = compare(kerntime, *sides, "--allow-different-devices")["operators"]
    assert not {"appeared", "vanished"} & {row["verdict"] for row in rows}
    assert [(row["name"], row["verdict"]) for row in rows[:3]] == [
        ("aten::scaled_dot_product_attention", "slower"),
        ("aten::mm", "slower"),
        ("aten::copy_", "faster"),
    ]
