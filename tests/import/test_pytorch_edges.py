"""What PyTorch's traces say about waits, collectives, processes and other accelerators."""

import csv
import gzip
import json

import pytest
from support.pytorch_traces import CASES, call, kernel, span, sync, write


def rows(kerntime, path, *kinds):
    kerntime("export", path, "-o", "events.csv")
    with (kerntime.folder / "events.csv").open() as file:
        return [row for row in csv.DictReader(file) if row["kind"] in kinds]


def edges(kerntime, path):
    """Each as (kind, microseconds, track, its signal's place among the signals)."""
    kerntime("export", path, "-o", "again.json")
    events = json.loads((kerntime.folder / "again.json").read_text())
    tracks = events["kerntime"]["tracks"]
    marks = [event for event in events["traceEvents"] if event.get("cat") in ("kerntime.signal", "kerntime.wait")]
    signals = [mark["kerntime"]["value"] for mark in marks if mark["cat"] == "kerntime.signal"]
    return [
        (
            mark["cat"].removeprefix("kerntime."),
            int(mark["ts"]),
            tracks[(mark["tid"] - 1) % len(tracks)]["id"],
            signals.index(mark["kerntime"]["value"]),
        )
        for mark in marks
    ]


def test_sync_records_become_signals_and_waits(kerntime):
    recorded = {"wait_on_stream": 7, "wait_on_cuda_event_record_corr_id": 2}
    events = [
        sync("Stream Wait Event", 3, 20, **recorded),
        sync("Event Sync", 6, -1, **recorded),
        sync("Stream Sync", 7, 20),
        sync("Context Sync", 8, -1),
        sync("Stream Wait Event", 9, 20, wait_on_stream=-1, wait_on_cuda_event_record_corr_id=-1),
        call("cudaLaunchKernel", 0, 1),
        kernel("first", 5, 1),
        call("cudaEventRecord", 10, 2),
        call("cudaStreamWaitEvent", 20, 3),
        call("cudaLaunchKernel", 30, 4),
        kernel("second", 56, 4, stream=20),
        call("cudaEventQuery", 40, 5),
        call("cudaEventQuery", 60, 6),
        call("cudaStreamSynchronize", 70, 7, length=40),
        call("cudaDeviceSynchronize", 120, 8),
        call("cudaStreamWaitEvent", 130, 9),
    ]
    expected = [
        ("signal", 10, 7, 0),
        ("wait", 20, 20, 0),
        ("wait", 63, 100, 0),
        ("signal", 70, 20, 1),
        ("wait", 109, 100, 1),
    ]
    assert edges(kerntime, write(kerntime, events)) == expected
    for own in ("own.json", "own.ktrace"):
        kerntime("export", "trace.json", "-o", own)
        assert edges(kerntime, own) == expected


def test_a_flow_joins_a_backward_operator_to_its_forward_one(kerntime):
    flow = {"cat": "fwdbwd", "name": "fwdbwd", "id": 1, "pid": 100}
    events = [
        span("cpu_op", "aten::mm", 0, 10),
        span("cpu_op", "MmBackward0", 50, 10, tid=101),
        {**flow, "ph": "f", "tid": 101, "ts": 1e6 + 50},
        {**flow, "ph": "s", "tid": 100, "ts": 1e6},
    ]
    assert edges(kerntime, write(kerntime, events)) == [("signal", 0, 100, 0), ("wait", 50, 101, 0)]


def test_real_waits_between_streams(kerntime, reference_traces):
    found = edges(kerntime, reference_traces / "public" / "alexnet_streams.json.gz")
    assert sum(kind == "wait" and track < 1000 for kind, _, track, _ in found) == 20


COLLECTIVE = {
    "Collective name": "_allgather_base",
    "dtype": "BFloat16",
    "In msg nelems": 100,
    "Out msg nelems": 800,
    "Group size": 8,
    "Process Group Name": "3",
}


@pytest.mark.parametrize("on_kernel", [True, False])
def test_a_collective_has_its_size_and_ranks(kerntime, on_kernel):
    events = [
        span("cpu_op", "record_param_comms", 0, 20, **({} if on_kernel else COLLECTIVE)),
        call("cudaLaunchKernel", 5, 1),
        kernel("ncclDevKernel_Generic(x)", 10, 1, **(COLLECTIVE if on_kernel else {})),
        call("cudaLaunchKernel", 25, 2),
        kernel("ncclDevKernel_Generic(x)", 70, 2),
    ]
    inside, after = rows(kerntime, write(kerntime, events), "communication")
    assert json.loads(inside["attributes"]) == {
        "bytes": 1600,
        "ranks": 8,
        "communicator": "3",
        "collective": "allgather",
    }
    assert not after["attributes"]


def test_real_collectives_on_rocm(kerntime, reference_traces):
    found = rows(kerntime, reference_traces / "public" / "resnet_ddp_mi300.json.gz", "communication")
    largest = {"bytes": 17_632_384, "ranks": 8, "communicator": "0", "collective": "allreduce"}
    assert sum(largest.items() <= json.loads(row["attributes"] or "{}").items() for row in found) == 3


def launchers(kerntime, path):
    """The process that launched each kernel, in order of start."""
    found = rows(kerntime, path, "launch_call", "kernel")
    pids = {row["id"]: row["pid"] for row in found}
    return [(row["name"], row["pid"], pids.get(row["launch_id"])) for row in found if row["kind"] == "kernel"]


def test_colliding_ids_of_whole_traces_put_end_to_end(kerntime):
    events = [
        call("cudaLaunchKernel", 0, 1, pid=100),
        kernel("of_100", 30, 1, device=0),
        call("cudaLaunchKernel", 10, 1, pid=200),
        kernel("of_200", 40, 1, device=1),
    ]
    assert launchers(kerntime, write(kerntime, events)) == [("of_100", "100", "100"), ("of_200", "200", "200")]


def test_colliding_ids_that_nothing_tells_apart_link_nothing(kerntime):
    calls = [call("cudaLaunchKernel", start, 1 + start // 2, pid=100 + start % 2) for start in range(4)]
    kernels = [kernel("work", 50 * number, number, device=device) for number in (1, 2) for device in (0, 1)]
    trust = kerntime.report(write(kerntime, calls + kernels))["trust"]
    assert trust["unlinked"] == 4
    assert any("ids collide, and 4 of its operations" in note for note in trust["notes"])


def test_labelled_ranks_may_have_the_same_device_number(kerntime):
    document = json.loads(gzip.decompress((CASES / "ranks_in_one_file.json.gz").read_bytes()))
    for event in document["traceEvents"]:
        if "device" in event["args"]:
            event["args"]["device"] = 0
    found = rows(kerntime, write(kerntime, document["traceEvents"]), "communication")
    assert {(row["rank"], row["pid"], row["duration_ns"]) for row in found} == {
        ("0", "100", "7000000"),
        ("1", "100", "1000000"),
    }


def test_mtia(kerntime, reference_traces):
    (device,) = kerntime.report(reference_traces / "public" / "mtia_inference.json.gz")["devices"]
    assert (device["name"], device["api"], device["operations"]) == ("ARTEMIS", "mtia", 974)
    assert device["busy_ns"] == pytest.approx(421.7e6, abs=0.05e6)


def test_xpu(kerntime):
    events = [
        span("xpu_runtime", "urEnqueueKernelLaunch", 0, 4, correlation=1),
        kernel("gemm_kernel", 10, 1),
        span("xpu_runtime", "urEnqueueUSMMemcpy", 6, 4, correlation=2),
        span("gpu_memcpy", "Memcpy D2M (DEVICE -> MEMORY(Unknown))", 70, 5, 0, 7, correlation=2),
        span("xpu_driver", "zeEventHostSynchronize", 12, 70, correlation=3),
    ]
    assert kerntime.report(write(kerntime, events))["devices"][0]["api"] == "xpu"
    found = rows(kerntime, "trace.json", "launch_call", "copy_call", "sync_call", "copy")
    assert [row["kind"] for row in found] == ["launch_call", "copy_call", "sync_call", "copy"]
    assert json.loads(found[-1]["attributes"]) == {"direction": "device_to_host"}


def test_device_events_that_are_not_understood(kerntime):
    events = [span("cpu_op", "aten::mm", 0, 10), span("npu_task", "MatMul", 20, 500, 0, 3, stream=3)]
    report = kerntime.report(write(kerntime, events))
    assert report["trust"]["unsupported"] == 1
    assert any('the category "npu_task"' in note for note in report["trust"]["notes"])


def test_no_conclusion_is_drawn_from_the_few_events_that_are_understood(kerntime):
    strangers = [{**kernel("task", 100 * i, 10 + i), "cat": "npu_task", "tid": 99} for i in range(1, 4)]
    events = [call("cudaLaunchKernel", 0, 1), kernel("known", 5, 1), *strangers]
    verdict = kerntime.report(write(kerntime, events))["verdict"]
    assert verdict.startswith("The trace has 3 events on a device that could not be timed or understood")


def test_queues_that_took_turns_are_not_promised_to_overlap(kerntime, reference_traces):
    report = kerntime.report(reference_traces / "public" / "mtia_inference.json.gz")
    (device,) = report["devices"]
    assert 0 < report["findings"][0]["recoverable_ns"] < device["span_ns"] - 414_000_000  # the time that it computes
