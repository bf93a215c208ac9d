"""What a short run spends on starting and on finishing is no fault of its steps. Times are in microseconds."""

import pytest
from support.pytorch_traces import call, span, write

STEP = 100_000


def launch(events, name, launch_at, start, length, thread=100):
    number = len(events) + 1
    events.append(call("cudaLaunchKernel", launch_at, number, tid=thread))
    events.append(span("kernel", name, start, length, 0, 7, device=0, stream=7, correlation=number))


def test_a_compilers_trials_are_start_up_however_long_they_take(kerntime):
    events = [span("user_annotation", "XlaCompile", 0, 30 * STEP)]
    for trial in range(29):
        launch(events, f"candidate_{trial}", trial * STEP + 10, trial * STEP + 20, STEP - 1000, thread=101)
    for step in range(8):
        start = (31 + step) * STEP
        events.append(span("user_annotation", "train_step", start, STEP))
        launch(events, "work", start + 10, start + 20, STEP - 30)
    report = kerntime.report(write(kerntime, events))
    assert report["critical_path"]["length_ns"] == pytest.approx(8 * STEP * 1000, rel=0.01)


def test_neither_loading_kernels_nor_draining_the_queue_is_a_finding(kerntime):
    """The host gets three steps ahead, is then held to the GPU's pace, and waits for all of them in its last step."""
    lengths = [STEP, 100, 100, 100, *[STEP] * 7, 5 * STEP]
    events, now = [call("cuModuleLoadData", 100, 1000, length=STEP - 200)], 0
    launch(events, "first", 10, 20, 10)
    for step, length in enumerate(lengths):
        events.append(span("user_annotation", "train_step", now, length))
        launch(events, "work", now + (length - 50 if step == 0 else 10), (step + 1) * STEP, STEP)
        now += length
    events.append(call("cudaDeviceSynchronize", now - 5 * STEP + 100, 1001, length=5 * STEP - 200))
    report = kerntime.report(write(kerntime, events))
    assert report["frames"]["slow_count"] == 0
    assert [found["id"] for found in report["findings"]] == ["gpu_bound"]
