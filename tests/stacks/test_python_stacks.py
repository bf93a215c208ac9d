"""The frame walker against each version of CPython, which is asked where each launch was."""

import json
import sys
from pathlib import Path

import pytest

PROGRAM = Path(__file__).with_name("program.py")
DEPTH_LIMIT = 1024


@pytest.mark.parametrize("python", ["3.10", "3.11", "3.12", "3.13", "3.14", "shared"])
def test_each_launch_has_the_stack_that_python_gives(record, build, need, python):
    folder = build / "pythons" / python / "bin"
    trace = record(need(build / "tests" / "shared_python" if python == "shared" else folder / "python3"), PROGRAM)
    stacks = {kernel["name"]: kernel.get("stack", []) for kernel in trace.of("kernel")}
    expected = json.loads(trace.stdout)
    assert set(stacks) == set(expected) and len(expected["too deep"]) > DEPTH_LIMIT
    for name, frames in expected.items():
        found = [[frame["function"], frame["file"], frame["line"]] for frame in stacks[name]]
        assert found == frames[:DEPTH_LIMIT], name
    classes = {name: frame["class"] for name, stack in stacks.items() for frame in stack if "class" in frame}
    assert classes == {"Block": "Block", "Attention": "Attention", "closure": "Closed"}


ONE_LAUNCH = "import ctypes; cuda = ctypes.CDLL('libcuda.so.1'); cuda.fake_start_cuda(); cuda.fake_launch(b'k')"


def test_no_stacks_turns_them_off(record):
    assert record(sys.executable, "-c", ONE_LAUNCH).of("kernel")[0]["stack"][0]["function"] == "<module>"
    assert "stack" not in record(sys.executable, "-c", ONE_LAUNCH, options=["--no-stacks"]).of("kernel")[0]


@pytest.mark.parametrize("version", ["3.9.20", "3.15.0", "3.14.0b1", "4.10.0", "3.13.1"])
def test_an_unknown_python_gives_a_message_and_no_frames(record, build, version):
    """The program has Python's version and nothing else of it, so even a known one is of an unknown build."""
    trace = record(
        build / "tests" / "fake_cuda_program", "start", "work", LD_PRELOAD="libversion_only.so.1", FAKE_PYTHON=version
    )
    assert trace.counts() == {"work": 100} and all("binary" in frame for frame in trace.of("kernel")[0]["stack"])
    said = "a layout of its own" if version == "3.13.1" else f"this is Python {version},"
    assert said in trace.notes() and said in trace.stderr
