"""Unchanged programs on the software drivers: each recorder's calls have their lines."""

import importlib.util
import os
import sys
from pathlib import Path

import pytest
from listing import Listing
from places import line_of

TESTS = Path(__file__).resolve().parent.parent


@pytest.fixture
def record(kerntime, build, tmp_path):
    def run(program):
        command = [sys.executable, program] if program.suffix == ".py" else [program]
        result = kerntime("record", "--allow-empty", "--", *command, env={"HOME": tmp_path / "home"})
        return Listing(build, tmp_path / "kerntime.ktrace", result)

    return run


def lines_of(events):
    """The text of the script's line that each event came from."""
    frames = [event["stack"][-1] for event in events]
    return [Path(frame["file"]).read_text().splitlines()[frame["line"] - 1].strip() for frame in frames]


@pytest.fixture
def pyopencl():
    if not importlib.util.find_spec("pyopencl"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("pyopencl is absent")


def check_report(report, source, host_lines):
    """The kernel's time is on its launch's line, and the finding names the host's code."""
    lines = {row["line"]: row for row in report["lines"] if row["file"].endswith(source.name)}
    assert lines[line_of(source, "launch")]["gpu_ns"] > 0
    found = next(finding["source"] for finding in report["findings"] if finding["id"] == "host_bound")
    assert (found["file"], found["function"]) == (str(source), "prepare") and found["line"] in host_lines
    assert lines[found["line"]]["idle_ns"] > 0


def test_a_report_names_the_lines_of_a_c_program(record, compiled, kerntime):
    source = TESTS / "stacks" / "native" / "opencl_loop.c"
    record(compiled(source.name, "-O2", "-g", library="OpenCL"))
    check_report(kerntime.report("kerntime.ktrace"), source, [line_of(source, "host"), line_of(source, "host too")])


def test_a_report_names_the_lines_of_a_python_program(record, pyopencl, kerntime):
    source = TESTS / "stacks" / "opencl_loop.py"
    record(source)
    check_report(kerntime.report("kerntime.ktrace"), source, [line_of(source, "host")])


def test_opencl(record, pyopencl):
    trace = record(TESTS / "opencl" / "pyopencl_sum.py")
    assert lines_of(trace.of("kernel")) == ["add(queue, values.shape, (64,), sums, terms)"] * 5
    assert lines_of(trace.of("copy")) == ["pyopencl.enqueue_copy(queue, values, sums)"]
    assert [line[:11] for line in lines_of(trace.of("allocation_call", "clCreateBuffer"))] == ["sums, terms"] * 2


def test_vulkan(record, build, need):
    need(build / "lib" / "kerntime" / "libkerntime_vulkan.so")
    trace = record(TESTS / "stacks" / "vulkan_device.py")
    assert lines_of(trace.of("sync_call") + trace.of("shutdown_call")) == [
        "vulkan.vkDeviceWaitIdle(device)",
        "vulkan.vkDestroyDevice(device, None)",
    ]


def test_opengl(record, build, need, tmp_path):
    plugin = need(build / "tests" / "libopengl_known_plugin.so")
    script = tmp_path / "draw.py"
    script.write_text(f"import ctypes\nplugin = ctypes.CDLL('{plugin}')\nplugin.run(b'linked')\n")
    trace = record(script)
    assert set(lines_of(trace.of("launch_call") + trace.of("sync_call"))) == {"plugin.run(b'linked')"}
