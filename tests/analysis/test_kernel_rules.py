"""The rules about the GPU's own work, against measured fixes and against traces made to fit or to mislead them.

data/kernels holds one step of each program in cuda_recorder/gpu/busy_programs.py on an H200: its kernels alone, with no
shapes. busy_ms.json has the GPU's time for that step with each fix.
"""

import json
from pathlib import Path

import pytest
from support.pytorch_traces import call, span, write

KERNELS = Path(__file__).resolve().parent.parent / "data" / "kernels"
BUSY_MS = json.loads((KERNELS / "busy_ms.json").read_text())
RULES = {"slow_precision", "misaligned_matmul", "layout_conversion", "unfused_attention", "unfused_elementwise"}

MEASURED = [
    *(
        (name, "sdpa", "unfused_attention")
        for name in ("attention_197", "attention_2048", "bert_masked", "llama_prefill")
    ),
    *((name, "pad", "misaligned_matmul") for name in ("bert_masked", "mlp_by_four", "mlp_odd", "mlp_odd_tf32")),
    *((name, "tf32", "slow_precision") for name in ("bert_serving", "llama_fp32", "mlp_narrow", "mlp_wide")),
    ("vgg16", "amp", "slow_precision"),
    *(
        (name, "channels_last", "layout_conversion")
        for name in ("mobilenet_v2", "resnet18", "resnet50", "resnet101_serving", "resnext_serving", "vgg16")
    ),
    ("black_scholes", "compile", "unfused_elementwise"),
    ("gated_layers", "compile", "unfused_elementwise"),
    ("gpt2_gelu", "fused_gelu+fused_optimizer", "unfused_elementwise"),
]

SGEMM = "ampere_sgemm_128x64_tn"
FAST_GEMM = "nvjet_tst_256x128_64x4_1x2_h_bz_coopA_TNT"
NARROW_GEMM = "cutlass::Kernel2<cutlass_75_tensorop_bf16_s1688gemm_bf16_128x128_tn_align1>(Params)"
SOFTMAX = "void (anonymous namespace)::softmax_warp_forward<float, float, float, 10, false, false>(float*)"
TENSILE = "Cijk_Alik_Bljk_{}_BH_Bias_UserArgs_MT256x128x64_MI16x16x1_GRVWA{}_GRVWB8_ISA942"
DEVICES = {
    "H100": ("NVIDIA H100 80GB HBM3", 9, 0, 132),
    "A100": ("NVIDIA A100-SXM4-80GB", 8, 0, 108),
    "V100": ("Tesla V100-SXM2-32GB", 7, 0, 80),
    "4090": ("NVIDIA GeForce RTX 4090", 8, 9, 128),
    "1080": ("NVIDIA GeForce GTX 1080", 6, 1, 20),
    "MI300": ("AMD Instinct MI300X", 9, 4, 304),
}


def element_wise(functor):
    return f"void at::native::vectorized_elementwise_kernel<4, at::native::{functor}<float> >(int)"


def findings_of(report):
    return {found["id"]: found for found in report["findings"] if found["id"] in RULES}


def diagnose(kerntime, kernels, device="H100"):
    """Each kernel is (name, microseconds), and may add its workgroups and its operator's (name, shapes)."""
    events, now = [], 15
    for number, (name, length, *more) in enumerate(kernels):
        groups, operator = (*more, *(4096, None)[len(more) :])
        if operator:
            inputs = {"Input Dims": operator[1], "Input type": ["c10::BFloat16"] * len(operator[1])}
            events.append(span("cpu_op", operator[0], 10 * number, 8, **inputs))
        events.append(call("hipLaunchKernel" if device == "MI300" else "cudaLaunchKernel", 10 * number + 1, number + 1))
        shape = {"grid": [groups, 1, 1], "block": [128, 1, 1]}
        events.append(span("kernel", name, now, length, 0, 7, device=0, stream=7, correlation=number + 1, **shape))
        now += length
    name, major, minor, count = DEVICES[device]
    properties = {"id": 0, "name": name, "computeMajor": major, "computeMinor": minor, "numSms": count}
    return findings_of(kerntime.report(write(kerntime, events, deviceProperties=[properties])))


@pytest.mark.parametrize(("program", "fix", "rule"), MEASURED)
def test_kernels_alone_predict_a_measured_fix(kerntime, program, fix, rule):
    found = findings_of(kerntime.report(KERNELS / f"{program}.json.gz"))[rule]
    assert found["recoverable_ns"] / 1e6 == pytest.approx(BUSY_MS[program][""] - BUSY_MS[program][fix], rel=0.25)
    assert found["evidence"]["least_saving_ns"] < found["recoverable_ns"] <= found["evidence"]["most_saving_ns"]
    assert found["evidence"]["assumption"] in found["advice"]


@pytest.mark.parametrize(
    ("program", "fix", "rule"),
    [("group_norm_net", "channels_last", "layout_conversion"), ("mobilenet_v2", "amp", "slow_precision")],
)
def test_a_fix_that_slows_a_program_is_not_proposed(kerntime, program, fix, rule):
    assert BUSY_MS[program][fix] > BUSY_MS[program][""]
    assert rule not in findings_of(kerntime.report(KERNELS / f"{program}.json.gz"))


@pytest.mark.parametrize(
    "trace",
    [
        "resnet_defaults.ktrace",
        "resnet_defaults.json.gz",
        "gpt2_in_fp32.ktrace",
        "gpt2_as_published.ktrace",
        "gpt2_as_published.json.gz",
    ],
)
def test_a_stock_models_fixes_and_their_plan_are_predicted(kerntime, reference_traces, trace):
    truth = json.loads((reference_traces / "programs" / "truth.json").read_text())[trace.split(".")[0]]
    shares = {fixes: 1 - time / truth["step_ms"][""] for fixes, time in truth["step_ms"].items()}
    report = kerntime.report(reference_traces / "programs" / trace)
    assert report["findings"][0]["id"] in truth["findings"].values()
    for fix, rule in truth["findings"].items():
        assert findings_of(report)[rule]["share"] == pytest.approx(shares[fix], rel=0.25)
        assert f" {rule} (" in kerntime("report", reference_traces / "programs" / trace).stdout
    assert report["plan"][-1]["share"] == pytest.approx(max(shares.values()), rel=0.25)


@pytest.mark.parametrize(
    "trace", ["resnet_defaults.fixed", "gpt2_in_fp32.fixed", "gpt2_as_published.fixed", "gpt2_healthy"]
)
def test_what_was_fixed_is_not_proposed_again(kerntime, reference_traces, trace):
    for found in findings_of(kerntime.report(reference_traces / "programs" / f"{trace}.ktrace")).values():
        assert found["share"] < 0.05 or (trace, found["evidence"]["faster_format"]) == ("gpt2_in_fp32.fixed", "BF16")


@pytest.mark.parametrize(
    ("device", "name", "target", "speed_up", "advice"),
    [
        ("H100", SGEMM, "TF32", 0.6 * 494.7 / (0.75 * 66.9), "CUBLAS_TF32_TENSOR_OP_MATH"),
        ("A100", SGEMM, "TF32", 0.6 * 156 / (0.75 * 19.5), "This changes results"),
        ("V100", "volta_sgemm_128x64_tn", "FP16", 0.7 * 125 / (0.75 * 15.7), "CUDA_R_16F"),
        ("4090", SGEMM, "BF16", 0.7 * 165.2 / (0.75 * 82.6), "CUDA_R_16BF"),
        ("4090", "cutlass_80_simt_dgemm_128x128_8x3_nn_align1", "FP32", 64, "24 bits"),
        ("MI300", TENSILE.format("S_B", 4), "TF32", 0.6 * 653.7 / (0.75 * 163.4), "TF32"),
    ],
)
def test_the_faster_format_and_its_rate_are_the_devices(kerntime, device, name, target, speed_up, advice):
    found = diagnose(kerntime, [(name, 10_000)], device)["slow_precision"]
    assert found["evidence"]["faster_format"] == target
    assert found["recoverable_ns"] == pytest.approx(1e7 * (1 - 1 / speed_up), rel=0.01)
    assert advice in found["advice"]
    assert "the maker's figure" in found["advice"]


@pytest.mark.parametrize(
    ("device", "name"),
    [
        ("1080", SGEMM),
        ("H100", "gemv2T_kernel_val<float, float>(Params)"),
        ("H100", "sm90_xmma_gemm_f64f64_f64f64_f64_nn_n"),
        ("H100", FAST_GEMM),
    ],
)
def test_no_format_is_proposed_where_none_is_much_faster(kerntime, device, name):
    assert diagnose(kerntime, [(name, 10_000)], device) == {}


def test_shapes_name_the_size_to_pad_and_show_where_memory_is_the_limit(kerntime):
    found = diagnose(kerntime, [(NARROW_GEMM, 10_000, 4096, ("aten::mm", [[16384, 768], [768, 50257]]))])[
        "misaligned_matmul"
    ]
    assert (found["evidence"]["size"], found["evidence"]["padded_size"]) == (50257, 50264)
    assert "the size 50,257 is no multiple of 8" in found["summary"]
    assert "pad_to_multiple_of" in found["advice"]

    thin = diagnose(kerntime, [(NARROW_GEMM, 1000, 4096, ("aten::mm", [[1 << 20, 64], [64, 1001]]))])[
        "misaligned_matmul"
    ]
    assert thin["recoverable_ns"] == pytest.approx(1e6 - 1e9 * 2 * 1065 * 2**20 / (0.8 * 3.35e12), rel=0.02)


def test_narrow_loads_on_rocm_count_only_with_an_odd_size(kerntime):
    def product(columns):
        return [(TENSILE.format("B_BS", 1), 10_000, 4096, ("aten::mm", [[16384, 768], [768, columns]]))]

    assert diagnose(kerntime, product(50257), "MI300").keys() == {"misaligned_matmul"}
    assert diagnose(kerntime, product(50304), "MI300") == {}


def test_miopens_transposes_are_conversions(kerntime):
    kernels = [
        ("batched_transpose_32x32_half", 400),
        ("igemm_fwd_gtcx3_nhwc_bf16_bx0", 1000),
        (element_wise("relu"), 100),
    ]
    found = diagnose(kerntime, kernels, "MI300")["layout_conversion"]
    assert found["recoverable_ns"] == pytest.approx(400_000, rel=0.03)
    assert "PYTORCH_MIOPEN_SUGGEST_NHWC" in found["advice"]


def test_attention_takes_its_passes_and_its_products_from_the_other_rules(kerntime):
    passes = [(element_wise(name), 300) for name in ("mul", "add", "div")]
    found = diagnose(kerntime, [(NARROW_GEMM, 550), *passes, (SOFTMAX, 400), (FAST_GEMM, 100)])
    assert found.keys() == {"unfused_attention"}
    assert found["unfused_attention"]["recoverable_ns"] == pytest.approx(1e3 * (1950 - 0.75 * 200), rel=0.01)


@pytest.mark.parametrize(
    "between",
    [
        [(SOFTMAX.replace("false, false", "true, false"), 400)],
        [(SOFTMAX, 400), (SOFTMAX.replace("forward", "backward"), 400)],
        [(SOFTMAX, 400), ("void at::native::sbtopk::gatherTopK<float>(int)", 50)],
        [(SOFTMAX, 10), (element_wise("copy_kernel"), 800)],
    ],
    ids=["log-softmax", "loss", "router", "other data"],
)
def test_not_every_softmax_between_products_is_attention(kerntime, between):
    assert diagnose(kerntime, [(FAST_GEMM, 100), *between, (FAST_GEMM, 100)]) == {}


def test_a_chain_is_of_arithmetic_on_data_of_one_size(kerntime):
    def chain(names, groups):
        return diagnose(kerntime, [(element_wise(name), 100, count) for name, count in zip(names, groups, strict=True)])

    found = chain(["mul", "tanh", "add"], [5001, 10001, 5001])["unfused_elementwise"]
    assert found["recoverable_ns"] == 180_000
    assert "torch.compile" in found["advice"]
    assert chain(["mul", "tanh", "add"], [5001, 7000, 5001]) == {}
    assert chain(["copy_kernel", "FillFunctor", "copy_kernel"], [5001] * 3) == {}
    assert chain(["mul"] * 6, [5001] * 6) == {}
    assert chain(["FillFunctor", "mul", "FillFunctor", "add"] * 2, [5001] * 8) == {}
    assert chain(["mul", "tanh"], [5001] * 2) == {}


def test_an_optimizers_passes_ask_for_the_fused_one(kerntime):
    passes = [(f"void at::native::multi_tensor_apply_kernel<{name}>()", 100, 320) for name in "ABCD" for _ in range(3)]
    found = diagnose(kerntime, passes)["unfused_elementwise"]
    assert found["recoverable_ns"] == 810_000
    assert found["advice"].startswith("Pass fused=True")


def test_advice_is_in_the_words_of_the_framework(kerntime):
    for other, advice in [
        (element_wise("relu"), "torch.set_float32_matmul_precision"),
        ("loop_add_fusion_2", "jax_default_matmul_precision"),
        ("input_transpose_fusion", "jax_default_matmul_precision"),
        ("cupy_add__float32_float32_float32", "CUPY_TF32"),
    ]:
        assert advice in diagnose(kerntime, [(SGEMM, 10_000), (other, 10)])["slow_precision"]["advice"]


def test_xlas_nameless_softmax_is_told_from_a_norm_by_its_time(kerntime):
    def between_products(length):
        return diagnose(kerntime, [("gemm_fusion_dot_4", 1000), ("fusion_57", length), (FAST_GEMM, 600)])

    assert "jax.nn.dot_product_attention" in between_products(1700)["unfused_attention"]["advice"]
    assert between_products(150) == {}


def test_tf32_is_not_proposed_to_a_library_that_may_use_it_already(kerntime):
    scalar = ("cudnn_ampere_scudnn_128x64_relu_xregs_large_nn_v1", 10_000)
    tensor = ("sm80_xmma_fprop_implicit_gemm_tf32f32_tf32f32_f32_nhwckrsc_nhwc", 1000)
    assert diagnose(kerntime, [scalar], "A100")["slow_precision"]["evidence"]["faster_format"] == "TF32"
    assert diagnose(kerntime, [scalar, tensor], "A100")["slow_precision"]["evidence"]["faster_format"] == "BF16"


def test_a_finding_names_the_module_inside_a_stock_model(kerntime, reference_traces):
    found = findings_of(kerntime.report(reference_traces / "programs" / "gpt2_as_published.json.gz"))
    assert "mostly in GPT2Block's GPT2Attention;" in found["unfused_attention"]["summary"]
    assert (
        "the size 50,257 is no multiple of 8, mostly in GPT2LMHeadModel's Linear;"
        in found["misaligned_matmul"]["summary"]
    )
