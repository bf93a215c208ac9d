"""Time in the program's own terms: operators and their arithmetic, peaks, modules, phases, collectives and holders."""

import json

import pytest
from report_schema import validate
from support.pytorch_traces import call, span, write

H100 = {"id": 0, "name": "NVIDIA H100 80GB HBM3", "numSms": 132, "computeMajor": 9, "computeMinor": 0}
BF16 = "c10::BFloat16"


class Program:
    """Builds a PyTorch trace in which the host waits for each kernel. Times are in microseconds."""

    def __init__(self):
        self.events, self.now, self.thread, self.open = [], 0, 100, []

    def scope(self, name, category="user_annotation", **arguments):
        self.open.append((category, name, self.now, arguments))
        self.now += 1
        return self

    def operator(self, name, shapes=None, element="float", values=None):
        inputs = {"Input Dims": shapes, "Input type": [element] * len(shapes)} if shapes else {}
        return self.scope(name, "cpu_op", **inputs, **({"Concrete Inputs": values} if values else {}))

    def python(self, name):
        return self.scope(name, "python_function")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        category, name, start, arguments = self.open.pop()
        self.now += 1
        self.events.append(span(category, name, start, self.now - start, tid=self.thread, **arguments))
        self.now += 1

    def launch(self, length, name="work", **arguments):
        number = len(self.events) + 1
        self.events.append(call("cudaLaunchKernel", self.now, number, length=1, tid=self.thread))
        self.events.append(
            span("kernel", name, self.now + 1, length, 0, 7, device=0, stream=7, correlation=number, **arguments)
        )
        self.now += length + 1

    def allocate(self, address, size):
        entry = span("cpu_instant_event", "[memory]", self.now, 0, tid=self.thread, Addr=address, Bytes=size)
        entry["args"] |= {"Device Type": 1, "Device Id": 0}
        self.events.append(entry | {"ph": "i"})
        self.now += 1

    def report(self, kerntime, *arguments, device=H100):
        return kerntime.report(write(kerntime, self.events, deviceProperties=[device]), *arguments)


def named(rows, name):
    return next(row for row in rows if row["name"] == name)


def one_operator(kerntime, *operator, kernel="work", **more):
    with Program().operator(*operator, **more) as program:
        program.launch(1000, kernel)
    return program.report(kerntime)["operators"][0]


def test_the_known_values_of_qwen(kerntime, reference_traces):
    report = kerntime.report(reference_traces / "public/qwen_h100.json.gz")
    validate(report)
    assert named(report["operators"], "aten::mm")["calls"] == 48
    for name, count, time in [("Qwen2Attention", 24, 15.55e6), ("Qwen2MLP", 24, 8.04e6), ("Qwen2RMSNorm", 49, 7.38e6)]:
        module = named(report["modules"], name)
        assert (module["count"], module["gpu_ns"]) == (count, pytest.approx(time, rel=0.02))
    attention = named(report["operators"], "aten::_flash_attention_forward")
    assert attention["operations_per_second"] == pytest.approx(90.3e12, rel=0.02)
    [memory] = report["memory"]
    assert sum(holder["bytes"] for holder in memory["holders"]) == memory["peak_bytes"] == 2_088_508_416


def test_the_known_bus_bandwidth(kerntime, reference_traces):
    report = kerntime.report(reference_traces / "public/resnet_ddp_mi300.json.gz")
    row = report["collectives"][0]
    assert (row["name"], row["bytes"], row["ranks"], row["count"]) == ("allreduce", 17_632_384, 8, 3)
    assert row["bus_bytes_per_second"] == pytest.approx(3.45e9, rel=0.02)
    assert row["wait_ns"] is None
    relu = named(report["modules"], "ReLU")  # in whose backward pass the checkpoints are computed again
    assert relu["gpu_ns"] == relu["self_ns"]


@pytest.mark.parametrize(("name", "phase"), [("sglang_prefill", "prefill_ns"), ("vllm_graph_decode", "decode_ns")])
def test_real_servers(kerntime, reference_traces, name, phase):
    phases = kerntime.report(reference_traces / f"public/{name}.json.gz")["phases"]
    assert phases[phase] > 0.9 * sum(phases.values())


def test_a_plain_recording_has_the_phases_that_the_profiler_shows(kerntime, reference_traces):
    plain, full = (
        kerntime.report(reference_traces / f"programs/resnet_defaults.{ending}")["phases"]
        for ending in ("ktrace", "json.gz")
    )
    for phase in ("forward_ns", "backward_ns", "optimizer_ns"):
        assert plain[phase] / sum(plain.values()) == pytest.approx(full[phase] / sum(full.values()), rel=0.15)


CONVOLUTION = ["", "", "", "[2, 2]", "[1, 1]", "[1, 1]", "False", "[0, 0]", "2"]
TRANSPOSED = ["", "", "", "[2, 2]", "[1, 1]", "[1, 1]", "True", "[1, 1]", "1"]
ONLY_WEIGHTS = ["", "", "", "[0]", "[2, 2]", "[1, 1]", "[1, 1]", "False", "[0, 0]", "2", "[False, True, False]"]
HEADS = [[2, 128, 4, 64], [2, 128, 2, 64], [2, 128, 2, 64]]


@pytest.mark.parametrize(
    ("name", "shapes", "values", "sizes", "operations", "elements"),
    [
        ("aten::mm", [[8, 16], [16, 32]], None, [1, 8, 32, 16], 8192, 128 + 512 + 256),
        ("aten::addmm", [[32], [8, 16], [16, 32], [], []], None, [1, 8, 32, 16], 8192, 32 + 128 + 512 + 256),
        ("aten::bmm", [[3, 8, 16], [3, 16, 32]], None, [3, 8, 32, 16], 24576, 3 * (128 + 512 + 256)),
        ("aten::mv", [[8, 16], [16]], None, [1, 8, 1, 16], 256, 128 + 16 + 8),
        ("aten::convolution", [[2, 8, 9, 9], [6, 4, 3, 3]], CONVOLUTION, [2, 50, 3, 36], 21600, 1296 + 216 + 300),
        ("aten::convolution", [[2, 8, 9, 9], [6, 4, 1, 1]], CONVOLUTION, [2, 72, 3, 4], 3456, 576 + 24 + 432),
        ("aten::convolution", [[2, 8, 5, 5], [8, 4, 3, 3]], TRANSPOSED, [1, 50, 8, 36], 28800, 400 + 288 + 800),
        (
            "aten::convolution_backward",
            [[2, 6, 5, 5], [2, 8, 9, 9], [6, 4, 3, 3]],
            ONLY_WEIGHTS,
            [2, 50, 3, 36],
            21600,
            1296 + 216 + 300,
        ),
        ("aten::_flash_attention_forward", HEADS, [""] * 8 + ["False"], [8, 128, 128, 64], 2**25, 3 * 2**16),
        ("aten::_flash_attention_forward", HEADS, [""] * 8 + ["True"], [8, 128, 128, 64], 2**24, 3 * 2**16),
        (
            "aten::_flash_attention_backward",
            [HEADS[0], *HEADS],
            [""] * 11 + ["True"],
            [8, 128, 128, 64],
            2.5 * 2**24,
            6 * 2**16,
        ),
    ],
)
def test_arithmetic_from_shapes(kerntime, name, shapes, values, sizes, operations, elements):
    row = one_operator(kerntime, name, shapes, BF16, values)
    assert list(row["sizes"].values()) == sizes
    assert (row["efficiency"]["operations"], row["efficiency"]["bytes"]) == (operations, 2 * elements)
    assert row["efficiency"]["compute_efficiency"] == pytest.approx(operations / 1e-3 / 989.4e12)
    assert (row["precision"], row["peak_source"], row["upper_bound"]) == ("bf16", "maker", False)


@pytest.mark.parametrize(
    "shapes",
    [[[8, 16], [17, 32]], [[8, 16]], [[8, -1], [-1, 8]], [[0, 16], [16, 32]], [[2**62, 4], [4, 2]], [["a"], [[1]]]],
)
def test_shapes_that_make_no_product_give_no_rate(kerntime, shapes):
    row = one_operator(kerntime, "aten::mm", shapes)
    assert (row["calls"], row["efficiency"], row["operations_per_second"]) == (1, None, None)


def test_attention_that_may_be_causal_is_an_upper_bound(kerntime):
    row = one_operator(kerntime, "aten::_flash_attention_forward", HEADS, BF16)
    assert (row["efficiency"]["operations"], row["upper_bound"]) == (2**25, True)


def test_a_convolution_without_its_strides_takes_the_next_input_for_its_output(kerntime):
    program = Program()
    shapes = [[2, 8, 9, 9], [6, 8, 3, 3]]
    with program.operator("aten::convolution", shapes), program.operator("aten::cudnn_convolution", shapes):
        program.launch(100)
    with program.operator("aten::relu_", [[2, 6, 5, 5]]):
        program.launch(10)
    assert program.report(kerntime)["operators"][0]["sizes"] == {"batch": 1, "m": 50, "n": 6, "k": 72}


@pytest.mark.parametrize(
    ("kernel", "precision", "peak"),
    [
        ("sm90_xmma_gemm_f32f32_tf32f32_f32_nn_n", "tf32", 494.7e12),
        ("sm80_xmma_gemm_f32f32_f32f32_f32_nn_n_ffma", "fp32", 66.9e12),
    ],
)
def test_the_kernel_says_whether_floats_were_rounded(kerntime, kernel, precision, peak):
    row = one_operator(kerntime, "aten::mm", [[2048, 2048], [2048, 2048]], kernel=kernel)
    assert (row["precision"], row["efficiency"]["bound"]) == (precision, "compute")
    assert row["efficiency"]["attainable_operations_per_second"] == pytest.approx(peak)


def test_a_call_with_any_rounded_kernel_is_held_against_tf32(kerntime):
    with Program().operator("aten::mm", [[2048, 2048], [2048, 2048]]) as program:
        program.launch(100, "nchwToNhwcKernel<float, float>")
        program.launch(50, "sm90_xmma_gemm_f32f32_tf32f32_f32_nn_n")
    assert program.report(kerntime)["operators"][0]["precision"] == "tf32"


def test_utilisation_holds_each_precision_against_its_own_peak_and_counts_idle_time(kerntime):
    program = Program()
    for _ in range(8):
        for element in (BF16, "float"):
            with program.operator("aten::mm", [[2048, 2048], [2048, 2048]], element):
                program.launch(500, "ampere_sgemm")
                program.launch(100, "splitKreduce_kernel")
        program.launch(1200, "gemm_of_a_graph")
        program.now += 800
    report = program.report(kerntime)
    row, steady = report["operators"][0], report["arithmetic"]
    assert (row["calls"], row["count"]) == (16, 32)
    step_seconds = program.now / 8 * 1e-6
    assert steady["utilisation"] == pytest.approx(2**34 * (1 / 989.4e12 + 1 / 66.9e12) / step_seconds, rel=0.05)
    assert steady["counted_share"] == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize(
    ("name", "multiprocessors", "capability", "source", "bf16", "bandwidth"),
    [
        ("NVIDIA A100-SXM4-80GB", 108, 80, "maker", 312e12, 2039e9),
        ("NVIDIA A100-PCIE-40GB", 108, 80, "maker", 312e12, 1555e9),
        ("NVIDIA A10", 72, 86, "maker", 125e12, 600e9),
        ("NVIDIA H100 PCIe", 114, 90, "maker", 756e12, 2000e9),
        ("NVIDIA GeForce RTX 4090", 128, 89, "maker", 165.2e12, 1008e9),
        ("AMD Instinct MI250X/MI250", 104, 90, "maker", 181e12, 1638e9),
        ("AMD Instinct MI300X VF", 304, 94, "maker", 1307.4e12, 5300e9),
        ("NVIDIA A100-SXM4-40GB MIG 3g.20gb", 42, 80, "derived", 312e12 * 42 / 108, 1555e9 * 42 / 108),
        ("NVIDIA GeForce RTX 4090 Laptop GPU", 76, 89, "derived", 76 * 512 * 2.4e9, None),
        ("NVIDIA RTX A2000", 26, 86, "derived", 26 * 1024 * 1.7e9, None),
        ("Tesla V100-SXM2-32GB", 80, 70, "maker", None, 900e9),
        ("A card of the future", 80, 990, None, None, None),
    ],
)
def test_peaks(kerntime, name, multiprocessors, capability, source, bf16, bandwidth):
    program = Program()
    program.launch(10)
    major, minor = divmod(capability, 10)
    device = {"id": 0, "name": name, "numSms": multiprocessors, "computeMajor": major, "computeMinor": minor}
    peaks = program.report(kerntime, device=device)["devices"][0]["peaks"]
    for key, rate in (("bf16", bf16), ("bytes", bandwidth)):
        assert peaks.get(key) == (rate and {"per_second": pytest.approx(rate), "source": source})


def test_a_stated_peak_takes_the_place_of_the_makers(kerntime):
    program = Program()
    program.launch(10)
    peaks = program.report(kerntime, "--peak-bandwidth", "1TB/s")["devices"][0]["peaks"]
    assert (peaks["bytes"], peaks["fp32"]["source"]) == ({"per_second": 1e12, "source": "stated"}, "maker")


def test_a_class_inside_itself_counts_its_work_once(kerntime):
    program = Program()
    with program.python("train.py(3): step"), program.python("nn.Module: Sequential_0"):
        program.launch(10)
        for number in (1, 2):
            with program.python(f"nn.Module: Sequential_{number}"), program.python(f"nn.Module: My_Linear_{number}"):
                program.launch(100)
    program.launch(790)
    rows = [
        [row[key] for key in ("name", "count", "operations", "gpu_ns", "self_ns", "share")]
        for row in program.report(kerntime)["modules"]
    ]
    assert rows == [["Sequential", 3, 3, 210_000, 10_000, 0.21], ["My_Linear", 2, 2, 200_000, 200_000, 0.2]]


def phases_of(program, kerntime):
    return {key[:-3]: time // 1000 for key, time in program.report(kerntime)["phases"].items() if time}


def test_a_step_that_runs_inside_its_optimizer(kerntime):
    program = Program()
    with program.scope("Optimizer.step#LBFGS.step"):
        with program.python("nn.Module: Net_0"):
            program.launch(100)
        program.thread = 101
        with program.operator("autograd::engine::evaluate_function: MmBackward0"):
            program.launch(200)
        program.thread = 100
        program.launch(30)
    program.launch(5)
    assert phases_of(program, kerntime) == {"forward": 100, "backward": 200, "optimizer": 30, "other": 5}


def test_an_optimizer_that_nothing_names_lies_between_the_backward_pass_and_the_next_layer(kerntime):
    program = Program()
    for _ in range(2):
        program.launch(100, "sgemm")
        program.launch(10, "elementwise_kernel")
        with program.operator("autograd::engine::evaluate_function: MmBackward0"):
            program.launch(200, "sgemm")
        program.launch(30, "elementwise_kernel")
    assert phases_of(program, kerntime) == {"forward": 220, "backward": 400, "optimizer": 60}


@pytest.mark.parametrize(
    ("scopes", "expected"),
    [
        (["execute_context_2(512)_generation_0(0)", "execute_context_0(0)_generation_30(30)"], ["prefill", "decode"]),
        (["execute_context_10(512)_generation_20(20)", "sample"], ["mixed", "other"]),
        (
            ["_forward_step 1: 10 ctx reqs, 0 gen reqs", "_forward_step 2: 0 ctx reqs, 10 gen reqs"],
            ["prefill", "decode"],
        ),
        (["step[EXTEND bs=15 toks=15360]", "step[DECODE bs=15]"], ["prefill", "decode"]),
        (["Prefill", "decode 7"], ["prefill", "decode"]),
        (["prefill", "decoder"], ["prefill", "other"]),
        (["decode", "resize"], []),
    ],
)
def test_the_phases_of_a_server(kerntime, scopes, expected):
    program = Program()
    for length, name in zip((100, 20), scopes, strict=True):
        with program.scope(name):
            program.launch(length)
    assert phases_of(program, kerntime) == dict(zip(expected, (100, 20), strict=False))


def collective(program, name, length, ranks=4, group="0", count=1_000_000):
    arguments = {"Collective name": name, "Group size": ranks, "Process Group Name": group, "dtype": "Float"}
    program.launch(length, "ncclDevKernel", **arguments, **{"In msg nelems": count, "Out msg nelems": count})


def test_bus_bandwidth_by_kind(kerntime):
    factors = {"allreduce": 1.5, "allgather": 0.75, "reducescatter": 0.75, "alltoall": 0.75, "broadcast": 1, "send": 1}
    program = Program()
    for name in factors:
        collective(program, name, 500)
        collective(program, name, 1500)
    rows = program.report(kerntime)["collectives"]
    assert {row["name"]: row["bus_bytes_per_second"] / 4e9 for row in rows} == pytest.approx(factors)


def write_job(kerntime, ranks):
    """Two pairs of ranks, with transfers of 100 and 300 µs. The first rank of each waits 400 µs for the second."""
    (kerntime.folder / "job").mkdir()
    for rank in ranks:
        program = Program()
        for _ in range(12):
            program.launch(1000 + 400 * (rank % 2) + 200 * (rank < 2))
            collective(program, "allreduce", (100 if rank < 2 else 300) + 400 * (1 - rank % 2), 2, str(rank // 2))
        document = {"distributedInfo": {"rank": rank, "world_size": 4}, "traceEvents": program.events}
        (kerntime.folder / "job" / f"{rank}.json").write_text(json.dumps(document))
    return "job"


def test_every_ranks_trace_sets_the_wait_apart(kerntime):
    report = kerntime.report(write_job(kerntime, range(4)))
    validate(report)
    [row] = report["collectives"]
    assert (row["count"], row["mean_ns"], row["wait_ns"], row["transfer_ns"]) == (12, 400_000, 200_000, 200_000)
    assert (row["bus_bytes_per_second"], row["transfer_bytes_per_second"]) == pytest.approx((10e9, 20e9))
    assert "50% of it waits for the last rank" in " ".join(kerntime("report", "job").stdout.split())


def test_the_last_rank_may_be_a_missing_one(kerntime):
    [row] = kerntime.report(write_job(kerntime, [0, 2]))["collectives"]
    assert (row["mean_ns"], row["wait_ns"], row["transfer_ns"]) == (600_000, None, None)


def test_holders_are_those_of_the_peak_and_not_of_the_end(kerntime):
    program = Program()
    with program.scope("load"):
        program.allocate(0x10, 300)
        program.allocate(0x20, 5000)
        program.allocate(0x20, -5000)
    with program.python("model.py(7): forward"), program.python("nn.Module: Net_0"):
        for address in (0x20, 0x30):
            with program.operator("aten::linear"), program.operator("aten::empty"):
                program.allocate(address, 4000)
        program.launch(10)
    program.allocate(0x20, -4000)
    with program.operator("aten::add"):
        program.allocate(0x40, 1000)
    [memory] = program.report(kerntime)["memory"]
    assert [(row["name"], row["bytes"], row["count"]) for row in memory["holders"]] == [
        ("aten::linear in Net at model.py:7", 8000, 2),
        ("load", 300, 1),
    ]
    assert memory["holders"][0]["source"] == {"file": "model.py", "line": 7, "function": "forward"}


def test_a_replayed_graph_has_the_operators_of_its_capture(kerntime, reference_traces):
    report = kerntime.report(
        *(reference_traces / f"public/vllm_graph_{part}.json.gz" for part in ("capture", "decode"))
    )
    layers = 24
    assert named(report["operators"], "vllm::moe_forward")["calls"] == layers
    product = named(report["operators"], "aten::addmm")
    assert (product["calls"], product["efficiency"]["operations"]) == (layers, layers * 2 * 32 * 5120 * 2880)
