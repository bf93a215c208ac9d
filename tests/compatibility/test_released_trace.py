"""released/trace-v1.ktrace opens, whole. Neither it nor these figures may ever change.

It is three recordings joined: a program with host scopes and metrics, the Vulkan example on lavapipe, and three steps
of PyTorch on an H100.
"""

import json
import subprocess
from pathlib import Path

import pytest

TRACE = Path(__file__).parent / "released/trace-v1.ktrace"

# Of each kind of event: how many, and their nanoseconds in all.
TOTALS = {
    "batch": (12, 1_821_150_067),
    "copy": (31, 94_836_275),
    "gpu_scope": (108, 4_749_082_752),
    "dispatch": (36, 1_068_778_442),
    "pass": (12, 642_882_009),
    "kernel": (10, 28_129),
    "fill": (3, 2_688),
    "host_scope": (21, 70_949_098),
    "sample": (1, 1_500_000),
    "startup_call": (2, 159_777_315),
    "allocation_call": (15, 2_290_324),
    "module_load_call": (14, 52_399_495),
    "compile_call": (4, 13_870_579),
    "sync_call": (19, 1_862_991_874),
    "recording": (108, 813_063),
    "launch_call": (37, 27_439_536),
    "shutdown_call": (1, 1_952_040),
    "overhead": (6, 13_311_327),
    "copy_call": (6, 515_962),
    "frame": (15, 1_542_962_128),
    "window": (1, 3_453_486),
    "metadata": (1, 0),
    "memory": (18, 0),
    "counter": (12, 0),
    "invalid": (1, 0),
    "calibration": (8, 0),
}

SOME_EVENTS = [
    {"kind": "kernel", "track": "stream 7", "launch": "cuLaunchKernel", "groups_x": 256, "occupancy": 1},
    {"kind": "copy", "name": "copy picture to stars", "bytes": 8192, "direction": "device_to_device"},
    {"kind": "gpu_scope", "name": "sky", "parent": "frame", "start": 11829818072512, "end": 11830140387324},
    {"kind": "host_scope", "name": "update", "track": "main", "type": "compile", "user.level": "3", "pool_hits": 3},
    {"kind": "metadata", "name": "scene", "value": 'café "1"'},
    {"kind": "counter", "name": "particles", "value": 1000.5},
    {"kind": "memory", "name": "staging", "memory": "pinned", "value": -4096},
    {"kind": "invalid", "name": "it was never ended", "value": 1},
]


@pytest.fixture(scope="module")
def events(build):
    return json.loads(subprocess.check_output([build / "tests/list_events", TRACE]))["events"]


def test_every_event_is_there(events):
    totals = {}
    for event in events:
        count, ns = totals.get(event["kind"], (0, 0))
        totals[event["kind"]] = (count + 1, ns + event.get("end", event["start"]) - event["start"])
    assert totals == TOTALS
    assert sum("launch" in event for event in events) == 212


@pytest.mark.parametrize("expected", SOME_EVENTS, ids=lambda event: event["kind"])
def test_events_keep_their_details(events, expected):
    assert any(expected.items() <= event.items() for event in events)


def test_its_report_is_complete(kerntime):
    report = kerntime.report(TRACE)
    assert {"complete": True, "valid": 212, "dropped": 0, "invalid": 1}.items() <= report["trust"].items()
    assert {(device["api"], device["software"], device["busy_ns"]) for device in report["devices"]} == {
        ("vulkan", True, 1_821_150_067),
        ("cuda", False, 110_241),
    }
