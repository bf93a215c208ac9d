"""Memory levels of PyTorch's traces follow time order across threads, and start from what was held before."""

import json

import pytest

MIB = 1 << 20


def entry(time, thread, address, size, total):
    arguments = {"Device Type": 1, "Device Id": 0, "Addr": address, "Bytes": size * MIB, "Total Allocated": total * MIB}
    place = {"pid": 100, "tid": thread, "ts": time}
    return {"ph": "i", "cat": "cpu_instant_event", "name": "[memory]", **place, "args": arguments}


def write(path, entries):
    path.write_text(json.dumps({"traceEvents": entries}))
    return path


def test_frees_on_another_thread_count_when_they_happen(kerntime, tmp_path):
    allocations = [entry(100 * step + i, 1, i, 256, 1024 + 256 * i) for step in range(4) for i in (1, 2)]
    frees = [entry(100 * step + 10 + i, 2, i, -256, 1536 - 256 * i) for step in range(4) for i in (1, 2)]
    (memory,) = kerntime.report(write(tmp_path / "trace.json", allocations + frees))["memory"]
    assert (memory["peak_bytes"], memory["current_bytes"]) == (1536 * MIB, 1024 * MIB)
    assert memory["frees"] == 8


def test_freeing_what_was_held_before_lowers_the_level(kerntime, tmp_path):
    entries = [entry(1, 1, 7, -100, 900), entry(2, 1, 8, 30, 930)]
    (memory,) = kerntime.report(write(tmp_path / "trace.json", entries))["memory"]
    assert (memory["peak_bytes"], memory["current_bytes"]) == (1000 * MIB, 930 * MIB)
    assert [(live["tag"], live["bytes"] // MIB) for live in memory["live"]] == [
        ("held before the trace", 900),
        ("tensor", 30),
    ]


@pytest.mark.parametrize(("name", "peak"), [("compiled_training", 6_629_508_096), ("qwen_h100", 2_088_508_416)])
def test_real_peaks_are_the_allocators_own(kerntime, reference_traces, name, peak):
    (memory,) = kerntime.report(reference_traces / "public" / f"{name}.json.gz")["memory"]
    assert memory["peak_bytes"] == peak
