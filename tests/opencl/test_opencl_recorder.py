"""`kerntime record` on unchanged OpenCL programs."""

import importlib.util
import os
import re
import sys
from pathlib import Path

import pytest
from recording import TRACE, assert_whole, attributes, call_counts, counts, output_of, record_unchanged, tree


def test_known_counts_and_nothing_that_the_program_can_see(kerntime, build, need):
    report = record_unchanged(kerntime, need(build / "tests" / "opencl_known"))
    copies = {"write buffer": 100, "copy buffer": 2048, "map buffer": 512, "read image": 128, "read buffer": 256}
    fills = {"fill buffer": 4096, "fill image": 1024}
    assert counts(report) == {
        ("kernel", "spin"): 12,
        ("copy", "unmap"): 1,
        **{("copy", name): 1 for name in copies},
        **{("fill", name): 1 for name in fills},
    }
    assert_whole(report)
    assert {name: attributes(report, name)["bytes"] for name in copies | fills} == copies | fills
    assert attributes(report, "write buffer")["direction"] == "host_to_device"
    assert [attributes(report, "spin")[key] for key in ("groups_x", "group_size_x", "work_items")] == [4, 16, 64]
    calls = call_counts(report)
    assert calls["compile", "clBuildProgram"] == 1
    assert calls["allocation", "clCreateBuffer"] == 3
    assert calls["sync", "clFinish"] == 4
    memory = report["memory"][0]
    assert [memory[key] for key in ("allocations", "frees", "allocated_bytes", "peak_bytes")] == [4, 4, 9472, 8448]
    assert report["devices"][0]["launch_delay"]["min_ns"] >= 0


def test_the_time_follows_the_work(kerntime, build, need):
    def shortest_ns(amount):
        kerntime("record", "--", need(build / "tests" / "opencl_steps"), 9, amount)
        return kerntime.report(TRACE)["operations"][0]["min_ns"]

    assert shortest_ns(100_000) > 10 * shortest_ns(1000)


def test_a_release_that_is_not_the_last_looks_at_no_event(kerntime, build, need):
    below = need(build / "tests" / "libcounting_layer.so")
    script = f'OPENCL_LAYERS="{below}:$OPENCL_LAYERS" exec "$0"'
    result = kerntime("record", "--", "sh", "-c", script, need(build / "tests" / "opencl_wrapped"))
    assert result.stdout.splitlines()[0] == "0 questions"
    assert counts(kerntime.report(TRACE)) == {("kernel", "spin"): 1000}


def test_clpeak(kerntime, need):
    command = [need("clpeak"), "--kernel-latency"]
    recorded = kerntime("record", "--", *command).stdout
    assert re.sub(r"[\d.]+", "N", recorded) == re.sub(r"[\d.]+", "N", output_of(*command))
    assert re.search(r"Kernel launch latency : [\d.]+ us", recorded)
    report = kerntime.report(TRACE)
    assert sum(counts(report).values()) > 1000
    assert_whole(report)


def test_ffmpeg(kerntime, need):
    command = [need("ffmpeg"), "-nostdin", "-v", "error", "-init_hw_device", "opencl=cl:0.0", "-filter_hw_device", "cl"]
    command += ["-f", "lavfi", "-i", "testsrc=size=64x48:rate=5:duration=1", "-f", "framemd5"]
    command += ["-vf", "format=rgba,hwupload,avgblur_opencl=2,hwdownload,format=rgba", "-"]
    report = record_unchanged(kerntime, *command)
    assert counts(report) == {
        ("kernel", "avgblur_horiz"): 5,
        ("kernel", "avgblur_vert"): 5,
        ("copy", "write image"): 5,
        ("copy", "read image"): 5,
    }
    assert_whole(report)


def test_pyopencl(kerntime):
    if not importlib.util.find_spec("pyopencl"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("pyopencl is absent")
    report = record_unchanged(kerntime, sys.executable, Path(__file__).with_name("pyopencl_sum.py"))
    assert counts(report) == {("kernel", "add"): 5, ("copy", "read buffer"): 1}
    assert_whole(report)


def test_the_layer_does_nothing_outside_record(build, need):
    program = need(build / "tests" / "opencl_known")
    layer = need(build / "lib" / "kerntime" / "libkerntime_opencl.so")
    assert output_of(program, env={"OPENCL_LAYERS": str(layer)}) == output_of(program)


def test_the_example_traces_itself(kerntime, build, need, tmp_path):
    printed = output_of(need(build / "examples" / "scopes_opencl"), env={"KERNTIME_OUTPUT": str(tmp_path / TRACE)})
    assert "reached 37.5 degrees" in printed
    assert tree(kerntime.report(TRACE)["scopes"]) == {
        "simulate": (20, {"diffuse": (80, {})}),
        "measure": (20, {"average rows": (20, {}), "read back": (20, {})}),
    }
