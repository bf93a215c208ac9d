"""Programs of common kinds that resemble a fault and have none, or whose fix is not the usual one."""

import pytest
from support.pytorch_traces import call, span, write

PRODUCT = "ampere_fp16_s16816gemm_fp16_128x128_ldg8_f2f_stages_32x5_tn"
SOFTMAX = "void (anonymous namespace)::softmax_warp_forward<float, float, float, 10, false, false>(float*)"
ADAM = "void at::native::multi_tensor_apply_kernel<at::native::FusedAdamMathFunctor<float> >(int)"
RELU = "void at::native::vectorized_elementwise_kernel<4, at::native::clamp_min<float> >(int)"
A100 = {"id": 0, "name": "NVIDIA A100-SXM4-80GB", "computeMajor": 8, "computeMinor": 0, "numSms": 108}


class Program:
    """One thread, with times in microseconds."""

    def __init__(self):
        self.events, self.now, self.ends, self.calls = [], 0, {}, 0

    def enqueue(self, category, name, length, stream, **more):
        self.calls += 1
        start = max(self.now + 6, self.ends.get(stream, 0) + 1)
        self.ends[stream] = start + length
        self.events.append(
            span(category, name, start, length, 0, stream, device=0, stream=stream, correlation=self.calls, **more)
        )

    def launch(self, name, length, groups=4096, stream=7):
        self.enqueue("kernel", name, length, stream, grid=[groups, 1, 1], block=[256, 1, 1])
        self.events.append(call("cudaLaunchKernel", self.now, self.calls))
        self.now += 8

    def download(self, length, size):
        self.enqueue("gpu_memcpy", "Memcpy DtoH (Device -> Pinned)", length, 7, bytes=size)
        self.events.append(call("cudaMemcpyAsync", self.now, self.calls))
        self.now += 5

    def wait(self, name="cudaDeviceSynchronize"):
        self.calls += 1
        end = max(self.now, *self.ends.values()) + 3
        self.events.append(call(name, self.now, self.calls, end - self.now))
        self.now = end + 1

    def read_back(self):
        self.download(2, 4)
        self.wait("cudaStreamSynchronize")

    def layers(self, count=10):
        for _ in range(count):
            self.launch(PRODUCT, 400)
            self.launch(RELU, 30)


def record(kerntime, step, count=12):
    program = Program()
    for number in range(count):
        start = program.now
        program.now += 1
        step(program, number)
        program.events.append(span("user_annotation", f"ProfilerStep#{number}", start, program.now - start))
    program.wait()
    return write(kerntime, program.events, deviceProperties=[A100])


def diagnose(kerntime, step, count=12):
    return {found["id"]: found for found in kerntime.report(record(kerntime, step, count))["findings"]}


def alone(kerntime, name, groups=4096):
    return diagnose(kerntime, lambda program, _: program.launch(name, 1000, groups))


@pytest.mark.parametrize(
    ("period", "more"),
    [(4, lambda program: program.launch(ADAM, 6000)), (16, lambda program: program.layers(60))],
    ids=["gradient accumulation", "evaluation"],
)
def test_a_step_with_more_work_is_no_time_to_recover(kerntime, period, more):
    def step(program, number):
        program.layers()
        if number % period == period - 2:
            more(program)
        program.read_back()

    found = diagnose(kerntime, step, 32)
    assert next(iter(found)) == "gpu_bound"
    assert not found["spikes"]["recoverable_ns"]
    assert "no fault" in found["spikes"]["advice"]


def test_nor_is_a_step_with_a_longer_input(kerntime):
    def step(program, number):
        size = 20 if number in (10, 20) else 1
        for name in (PRODUCT, RELU):
            program.launch(name, 500 * size, 1000 * size)
        program.read_back()

    assert not diagnose(kerntime, step, 32)["spikes"]["recoverable_ns"]


def test_a_stall_that_is_left_out_promises_no_saving(kerntime):
    def step(program, number):
        if number == 16:
            program.events.append(span("user_annotation", "checkpoint", program.now, 2e6))
            program.now += 2e6
        program.layers()
        program.wait()

    assert diagnose(kerntime, step, 32)["spikes"]["recoverable_ns"] is None


def test_a_step_whose_kernel_is_slower_still_is(kerntime):
    def step(program, number):
        program.layers()
        program.launch(ADAM, 20_100 if number in (10, 20) else 100)
        program.read_back()

    assert diagnose(kerntime, step, 32)["spikes"]["recoverable_ns"] == pytest.approx(40e6, rel=0.02)


def test_the_read_back_of_a_loss_scaler_is_a_stall(kerntime):
    def step(program, _):
        program.layers()
        program.read_back()
        program.now += 900
        program.launch(RELU, 100)
        program.launch("at::native::amp_update_scale_cuda_kernel(float*, int*)", 2, 1)

    found = diagnose(kerntime, step)["sync_stall"]
    assert found["recoverable_ns"] == pytest.approx(12 * 900e3, rel=0.1)
    assert "GradScaler" in found["advice"]


@pytest.mark.parametrize(("product", "downloads"), [(900, False), (60, True)], ids=["wide layers", "a download"])
def test_a_classifiers_softmax_is_no_attention(kerntime, product, downloads):
    def step(program, _):
        program.launch(PRODUCT, product)
        program.launch(SOFTMAX, 20)
        if downloads:
            program.download(20, 400_000)

    assert "unfused_attention" not in diagnose(kerntime, step)


def test_work_that_fills_the_device_gains_nothing_from_more_overlap(kerntime):
    def step(program, _):
        for stream in range(7, 11):
            program.now += 700
            program.launch("stencil", 1000, stream=stream)
        program.wait()

    assert diagnose(kerntime, step)["host_bound"]["recoverable_ns"] == pytest.approx(12 * 700e3, rel=0.05)


def test_host_code_between_launches_is_not_taken_for_a_loader(kerntime):
    def step(program, _):
        for _ in range(8):
            program.now += 600
            program.launch(RELU, 100)

    assert "CUDA graph" in diagnose(kerntime, step)["host_bound"]["advice"]


def test_no_library_setting_is_offered_for_a_programs_own_kernel(kerntime):
    assert "slow_precision" not in alone(kerntime, "convolution2D(float const*, float*, int)")
    assert "replace it" in alone(kerntime, "matmul(float const*, float const*, float*)")["slow_precision"]["advice"]
    assert "replace it" not in alone(kerntime, "ampere_sgemm_128x64_tn")["slow_precision"]["advice"]


def test_only_a_programs_own_grid_is_its_to_split(kerntime):
    assert "432 workgroups" in alone(kerntime, "scan", 4)["small_grid"]["advice"]
    assert "The library sizes this grid" in alone(kerntime, PRODUCT, 4)["small_grid"]["advice"]


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("void gemv2T_kernel_val<int, int, __half>(Params)", "reading the matrix"),
        ("void mul_mat_vec_q<(ggml_type)12, 1>(void const*)", "reading the matrix"),
        ("volta_fp16_s884cudnn_fp16_256x128_ldg8_relu_f2f_exp_small_nhwc_tn_v1", "Do less arithmetic"),
        ("ncclDevKernel_AllReduce_Sum_f32_RING_LL", "Send less"),
        ("triton_poi_fused_add_gelu_1", "cheaper"),
        (RELU, "torch.compile"),
    ],
)
def test_advice_for_a_busy_gpu_fits_its_work(kerntime, name, advice):
    assert advice in alone(kerntime, name)["gpu_bound"]["advice"]


def test_the_table_has_the_host_time_that_the_headline_counts(kerntime):
    def step(program, _):
        program.now += 9000
        program.launch(PRODUCT, 1000)
        program.wait()

    text = kerntime("report", record(kerntime, step, 1)).stdout
    assert text.startswith("The GPU was idle 90% of the time.")
    assert "keeps the GPU waiting once" in " ".join(text.split())
    assert next(line for line in text.splitlines() if "idle: host code" in line).endswith(" 90%")


def test_a_replayed_kernel_has_the_shapes_of_its_capture(kerntime):
    name = "cutlass::Kernel2<cutlass_75_tensorop_bf16_s1688gemm_bf16_128x128_tn_align1>(Params)"
    inputs = {"Input Dims": [[16384, 768], [768, 50257]], "Input type": ["c10::BFloat16"] * 2}
    events = [
        call("cudaStreamBeginCapture", 0, 1),
        span("cpu_op", "aten::mm", 10, 20, **inputs),
        call("cudaLaunchKernel", 12, 2),
        call("cudaStreamEndCapture", 40, 3),
        call("cudaGraphLaunch", 50, 4),
        span("kernel", name, 60, 20_000, 0, 7, device=0, stream=7, correlation=4),
    ]
    found = kerntime.report(write(kerntime, events, deviceProperties=[A100]))["findings"][0]
    assert (found["id"], found["evidence"]["size"]) == ("misaligned_matmul", 50257)


def test_a_wait_that_submits_the_work_itself_is_a_stall(kerntime):
    def step(program, _):
        for _ in range(3):
            program.enqueue("kernel", "draw", 100, 7)
            program.events.append(call("cudaDeviceSynchronize", program.now, program.calls, 140))
            program.now += 142

    assert diagnose(kerntime, step)["sync_stall"]["recoverable_ns"] > 12 * 2 * 30e3


def test_advice_is_on_the_family_that_outweighs_the_largest_kernel(kerntime):
    def step(program, _):
        program.launch("scan", 500)
        for variant in "abcd":
            program.launch(f"{PRODUCT}_{variant}", 400)

    assert "Do less arithmetic" in diagnose(kerntime, step)["gpu_bound"]["advice"]


def test_only_the_launches_that_were_late_are_said_to_be(kerntime):
    def step(program, _):
        for _ in range(8):
            program.launch(RELU, 2)
            program.now += 40
        for _ in range(100):
            program.launch(PRODUCT, 40)
        program.wait()

    found = diagnose(kerntime, step, 1)["launch_bound"]
    late = found["evidence"]["launches_into_empty_queue"]
    assert 7 <= late <= 9
    assert f"Of 108 operations, {late} are launched into an empty queue" in found["summary"]


@pytest.mark.parametrize(("start", "device"), [(30_000, 1), (80_000, 0), (80_000, 1)])
def test_a_process_that_starts_late_or_ends_early_is_not_in_host_code(kerntime, start, device):
    for pid, (now, ordinal) in enumerate([(0, 0), (start, device)], 100):
        program = Program()
        program.now = now
        for number in range(12):
            began = program.now
            program.layers()
            program.wait()
            program.events.append(span("user_annotation", f"ProfilerStep#{number}", began, program.now - began))
        for event in program.events:
            if event["cat"] == "kernel":
                event["pid"] = event["args"]["device"] = ordinal
            else:
                event["pid"] = event["tid"] = pid
        (kerntime.folder / write(kerntime, program.events)).rename(kerntime.folder / f"{pid}.json")
    findings = kerntime.report("100.json", "101.json")["findings"]
    assert findings[0]["id"] == "gpu_bound"
    assert not any(found["recoverable_ns"] for found in findings if found["id"] == "host_bound")


def pauses(program, number, ends_with):
    program.now += 20_000 + 37_000 * (number * 5 % 7)
    program.layers()
    program.launch(ends_with, 500)
    program.read_back()


def test_a_training_loop_waits_for_its_input_and_not_for_clients(kerntime):
    found = diagnose(kerntime, lambda program, number: pauses(program, number, ADAM), 14)
    assert found["host_bound"]["recoverable_ns"] == pytest.approx(14 * 131e6, rel=0.01)


def test_rests_that_outweigh_the_work_are_called_a_guess(kerntime):
    report = kerntime.report(record(kerntime, lambda program, number: pauses(program, number, RELU), 14))
    assert "with no work offered" in report["verdict"]
    assert "If the program was not waiting for requests" in report["verdict"]


def test_a_prefill_after_a_rest_is_no_spike(kerntime):
    def step(program, number):
        if number % 12 == 6:
            program.now += 1000 * number**1.5
            program.layers(20)
        program.launch("decode", 1000)
        program.read_back()

    assert not diagnose(kerntime, step, 60)["spikes"]["recoverable_ns"]


def test_only_the_stalls_of_an_evaluation_can_be_evened_out(kerntime):
    def step(program, number):
        program.layers()
        for _ in range(10 * (number % 16 == 14)):
            program.wait()
            program.events.append(span("user_annotation", "load", program.now, 3000))
            program.now += 3000
            program.layers(4)

    found = diagnose(kerntime, step, 48)["spikes"]
    assert found["recoverable_ns"] == pytest.approx(3 * 10 * 3e6, rel=0.05)
    assert found["responsible"] == "load"


def test_a_loader_that_stalls_now_and_then_gets_a_loaders_advice(kerntime):
    def step(program, number):
        if number % 8 == 7:
            name = "enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__"
            program.events.append(span("user_annotation", name, program.now, 20_000))
            program.now += 20_000
        program.layers()
        program.wait()

    assert "num_workers" in diagnose(kerntime, step, 34)["spikes"]["advice"]


@pytest.mark.parametrize(("length", "pacer"), [(4200, PRODUCT), (6000, "Memcpy HtoD (Pinned -> Device)")])
def test_a_prefetch_sets_the_pace_only_if_compute_does_not_hide_it(kerntime, length, pacer):
    def step(program, _):
        program.enqueue("gpu_memcpy", "Memcpy HtoD (Pinned -> Device)", length, 8, bytes=length * 24_000)
        program.events.append(call("cudaMemcpyAsync", program.now, program.calls))
        program.now += 5
        program.layers()
        program.wait()

    assert diagnose(kerntime, step)["gpu_bound"]["evidence"]["operation"] == pacer


def test_overlapping_a_download_does_not_hide_the_code_that_needs_it(kerntime):
    def step(program, _):
        program.layers()
        program.download(400, 10_000_000)
        program.wait("cudaStreamSynchronize")
        program.now += 3000

    found = diagnose(kerntime, step)
    assert next(iter(found)) == "host_bound"
    assert found["exposed_copy"]["recoverable_ns"] == pytest.approx(12 * 400e3, rel=0.1)


def test_a_pipelines_bubble_is_not_a_matter_of_buckets(kerntime):
    def step(program, _):
        program.launch("ncclDevKernel_SendRecv", 2000)
        program.layers()

    assert "micro-batches" in diagnose(kerntime, step)["exposed_communication"]["advice"]


def compare(kerntime, base, new, count, *options, status):
    (kerntime.folder / record(kerntime, base, count)).rename(kerntime.folder / "base.json")
    sides = "base.json", record(kerntime, new, count)
    return " ".join(kerntime("compare", *sides, *options, status=status).stdout.split())


def uneven(factor):
    def step(program, number):
        for _ in range(10):
            program.launch(PRODUCT, factor * (100 + 90 * (number * 7 % 11)))
        program.wait()

    return step


@pytest.mark.parametrize(("factor", "status"), [(1.01, 0), (1.1, 1)])
@pytest.mark.parametrize("options", [(), ("--filter", "*gemm*")], ids=["time", "filter"])
def test_inputs_of_uneven_length_are_no_noise_if_both_runs_have_them(kerntime, factor, status, options):
    compare(kerntime, uneven(1), uneven(factor), 11, "--strict", *options, status=status)


@pytest.mark.parametrize("count", [1, 2, 3, 5])
@pytest.mark.parametrize(("length", "status"), [(410, 0), (800, 1)])
def test_a_few_steps_show_a_twofold_regression(kerntime, count, length, status):
    def running(length):
        def step(program, number):
            for layer in range(20):
                program.launch(PRODUCT, length + (3 * number + layer) % 7)
            program.wait()

        return step

    text = compare(kerntime, running(400), running(length), count, status=status)
    assert text.startswith("Regression" if status else "Unclear")


def test_compare_does_not_charge_rests_to_the_kernels(kerntime):
    def busy(program, _):
        program.layers()
        program.launch(RELU, 500)
        program.read_back()

    text = compare(kerntime, busy, lambda program, number: pauses(program, number, RELU), 28, status=1)
    assert "is in idle time from no work offered" in text


def server(factor, period_us=60_000, order=5):
    def step(program, number):
        program.now = max(program.now, sum(period_us * (1 + each * order % 7) // 4 for each in range(number)))
        program.launch(PRODUCT, 1000 * factor)
        program.launch(RELU, 100)
        program.read_back()

    return step


@pytest.mark.parametrize(
    ("new", "status"),
    [(server(2), 1), (server(1.1, order=3), 1), (server(1, order=3), 0), (server(1, 180_000), 1)],
    ids=["slower", "slower with other clients", "other clients", "pauses three times as long"],
)
def test_a_server_is_compared_without_its_rests(kerntime, new, status):
    assert "Unclear" not in compare(kerntime, server(1), new, 30, status=status)


def test_uploads_and_downloads_overlap_each_other_too(kerntime):
    def step(program, _):
        program.enqueue("gpu_memcpy", "Memcpy HtoD (Pinned -> Device)", 2000, 7, bytes=48_000_000)
        program.events.append(call("cudaMemcpyAsync", program.now, program.calls))
        program.now += 5
        program.launch("process", 2000)
        program.download(2000, 48_000_000)

    # Three stages take two more steps than the longest alone.
    assert diagnose(kerntime, step, 50)["exposed_copy"]["recoverable_ns"] == pytest.approx((150 - 52) * 2e6, rel=0.03)


def test_a_wait_is_not_blamed_for_many_slower_kernels(kerntime):
    def step(program, number):
        for variant in "abcd":
            program.launch(f"{PRODUCT}_{variant}", 4000 if number in (10, 20) else 1000)
        program.read_back()

    found = diagnose(kerntime, step, 32)["spikes"]
    assert found["responsible"].startswith("ampere")
    assert "throttling" in found["advice"]


def test_a_short_runs_second_step_may_still_be_start_up(kerntime):
    def step(program, number):
        program.layers()
        if number < 2:
            program.calls += 1
            length = 5500 if number else 500_000
            program.events.append(call("cuLibraryLoadData", program.now + 1, program.calls, length))
            program.now += length + 2
        program.launch(ADAM, 100)
        program.wait()

    assert "compilation" not in diagnose(kerntime, step, 5)


def test_a_range_that_begins_within_a_step_has_no_start_up(kerntime):
    path = record(kerntime, lambda program, _: program.layers())
    assert kerntime.report(path, "--from", "1ms")["devices"][0]["steady_reason"].endswith("before the first step")


def stalling(length, stall_us):
    def step(program, number):
        program.now += stall_us * (number == 15)
        program.launch(PRODUCT, length)
        program.launch(ADAM, 100)
        program.wait()

    return step


@pytest.mark.parametrize("stalls_us", [(2e6, 0), (2e6, 1e6), (0, 2e6)])
@pytest.mark.parametrize(("length", "status"), [(4000, 0), (5000, 1)])
def test_a_one_off_stall_hides_no_regression(kerntime, stalls_us, length, status):
    compare(kerntime, stalling(4000, stalls_us[0]), stalling(length, stalls_us[1]), 30, status=status)


@pytest.mark.parametrize(("length", "status"), [(400, 0), (1200, 1)])
def test_work_after_the_last_step_is_compared_too(kerntime, length, status):
    for name, own in (("base.json", 400), ("new.json", length)):
        program = Program()
        for number in range(40):
            start = program.now
            for _ in range(10):
                program.launch(PRODUCT, 400 if number < 24 else own)
            program.wait()
            if number < 24:
                program.events.append(span("user_annotation", f"ProfilerStep#{number}", start, program.now - start))
        (kerntime.folder / write(kerntime, program.events)).rename(kerntime.folder / name)
    kerntime("compare", "base.json", "new.json", status=status)


@pytest.mark.parametrize("devices", [[A100], []], ids=["a known device", "an unknown one"])
def test_host_code_saves_more_than_the_idle_time_only_by_an_overlap_that_is_stated(kerntime, devices):
    program = Program()
    for _ in range(40):
        program.launch(PRODUCT, 500, stream=8)
        program.now += 300
        program.download(400, 1 << 20)
        program.now += 500
    report = kerntime.report(write(kerntime, program.events, deviceProperties=devices))
    found = next(each for each in report["findings"] if each["id"] == "host_bound")
    exceeds = found["recoverable_ns"] > report["devices"][0]["steady"]["idle_ns"]
    assert exceeds == ("overlap more" in found["summary"]) == bool(devices)


def test_launches_with_no_work_at_all_are_no_complete_trace(kerntime):
    program = Program()
    program.layers()
    program.wait()
    calls = [event for event in program.events if event["cat"] != "kernel"]
    trust = kerntime.report(write(kerntime, calls))["trust"]
    assert (trust["complete"], trust["dropped"]) == (False, None)
    assert "no GPU work at all" in " ".join(trust["notes"])
