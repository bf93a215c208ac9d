"""Random programs, each run with a fault and without it: the saving that is predicted must be the real one."""

import json
import random

import pytest
from analysis.simulator import MULTIPROCESSORS, Machine, Thread

STEPS = 16
PINNED_BYTES_PER_US = 20_000
STREAMS = (7, 8, 9)


def narrow_kernel(thread, stream, size, is_fixed):
    groups = 4 + size % 17
    length = (200 + size) // MULTIPROCESSORS * MULTIPROCESSORS
    if is_fixed:
        thread.launch(stream, "scan", length * groups // MULTIPROCESSORS)
    else:
        thread.launch(stream, "scan", length, groups)
    yield []


def host_code(thread, _stream, size, is_fixed):
    if not is_fixed:
        thread.host(400 + 2 * size, "prepare")
    yield []


def read_back(thread, stream, size, is_fixed):
    for _ in range(2 + size % 3):
        thread.host(40)
        thread.launch(stream, "reduce", 30 + size // 40, groups=60)
        if not is_fixed:
            thread.copy(stream, "Memcpy DtoH (Device -> Pinned)", 4, 2)
            yield from thread.wait_for_stream(stream)


def allocation(thread, _stream, size, is_fixed):
    if not is_fixed:
        thread.call("cudaMalloc", 100 + size // 4)
        yield from thread.wait_for_device("cudaFree", 100 + size // 2)


def compilation(thread, _stream, size, is_fixed):
    if not is_fixed:
        thread.call("cuModuleLoadData", 500 + 2 * size)
    yield []


def pageable_upload(thread, stream, size, is_fixed):
    length = 100 + size // 4
    thread.copy(stream, "Memcpy HtoD (Pinned -> Device)", 20 * PINNED_BYTES_PER_US, 20)
    if is_fixed:
        thread.copy(stream, "Memcpy HtoD (Pinned -> Device)", length * PINNED_BYTES_PER_US, length)
    else:
        name = "Memcpy HtoD (Pageable -> Device)"
        yield from thread.blocking_copy(stream, name, length * PINNED_BYTES_PER_US, 4 * length)


FAULTS = {
    "small_grid": narrow_kernel,
    "host_bound": host_code,
    "sync_stall": read_back,
    "allocation": allocation,
    "compilation": compilation,
    "pageable_copy": pageable_upload,
}


def write_step(rng, faults, collectives):
    """Wide kernels stay on the first stream: this machine, unlike a real one, would let two of them overlap freely."""
    streams = STREAMS[: rng.randint(1, 3)]
    kinds = rng.choices(["kernel", "order", "wait for event"], [8, 3, 0.4], k=rng.randint(6, 20))
    kinds += ["all-reduce"] * collectives + [fault for fault in faults for _ in range(rng.randint(1, 2))]
    rng.shuffle(kinds)
    return [(kind, rng.choice(streams), rng.choice(streams), rng.randint(0, 1500)) for kind in ["kernel", *kinds]]


def perform(thread, step, fixed):
    for number in range(STEPS):
        start = thread.now
        for index, (kind, stream, other, size) in enumerate(step):
            thread.host(size % 13)
            if kind == "kernel":
                thread.launch(stream, f"kernel_{index}", 60 + size // 3, 1000 if stream == STREAMS[0] else 60)
            elif kind == "order":
                thread.wait_on_stream(stream, thread.record(other))
            elif kind == "wait for event":
                event = thread.record(stream)
                if "sync_stall" not in fixed:
                    yield from thread.wait_for_event(event)
            elif kind == "all-reduce":
                thread.all_reduce(stream, 100 + size // 3)
            else:
                yield from FAULTS[kind](thread, stream, size, kind in fixed)
        thread.launch(STREAMS[0], "update", 60)
        if thread.machine.ranks > 1:
            for stream in STREAMS[1:]:
                thread.wait_on_stream(STREAMS[0], thread.record(stream))
            thread.all_reduce(STREAMS[0], 20)
        yield from thread.wait_for_device()
        if thread.device == 0:
            thread.span("user_annotation", f"ProfilerStep#{number}", start)


def run(steps, fixed):
    machine = Machine(len(steps))
    machine.run([perform(Thread(machine, device), step, fixed) for device, step in enumerate(steps)])
    return machine


def write_program(seed, faults):
    rng = random.Random(seed)
    threads = rng.randint(1, 3)
    collectives = rng.randint(1, 3) if threads > 1 else 0
    return [write_step(rng, faults, collectives) for _ in range(threads)]


def report_on(kerntime, machine):
    (kerntime.folder / "trace.json").write_text(json.dumps(machine.trace()))
    report = kerntime.report("trace.json")
    assert abs(report["trust"]["replay_error"]) < 0.001
    assert sum(report["critical_path"]["by_kind_ns"].values()) == report["critical_path"]["length_ns"]
    return report


@pytest.mark.parametrize("fault", FAULTS)
def test_a_predicted_saving_is_the_real_one(kerntime, fault):
    worth_fixing = 0
    for seed in range(25):
        steps = write_program(f"{fault} {seed}", [fault])
        slow = run(steps, ())
        real_ns = 1000 * (slow.end - run(steps, (fault,)).end)
        findings = report_on(kerntime, slow)["findings"]
        predicted_ns = sum(found["recoverable_ns"] for found in findings if found["id"] == fault)
        if real_ns > 0.05 * 1000 * slow.end:
            worth_fixing += 1
            assert predicted_ns == pytest.approx(real_ns, rel=0.05), seed
        else:
            assert predicted_ns < 0.055 * 1000 * slow.end, seed
    assert worth_fixing >= 10


def test_the_plan_prices_fixes_together(kerntime):
    combined = 0
    for seed in range(40):
        steps = write_program(seed, random.Random(seed).sample(sorted(set(FAULTS) - {"sync_stall"}), 2))
        slow = run(steps, ())
        for row in report_on(kerntime, slow)["plan"]:
            if len(row["fixes"]) > 1 and set(row["fixes"]) <= set(FAULTS):
                combined += 1
                real_ns = 1000 * (slow.end - run(steps, row["fixes"]).end)
                assert row["recoverable_ns"] == pytest.approx(real_ns, rel=0.05), (seed, row)
    assert combined >= 15
