"""Workers of multiprocessing, which run no exit handler."""

import sys
from pathlib import Path

import pytest

PROGRAM = Path(__file__).with_name("workers.py")


@pytest.mark.parametrize("python", ["3.10", "3.11", "3.12", "3.13", "3.14"])
@pytest.mark.parametrize(("method", "when"), [("fork", "working"), ("forkserver", "importing")])
def test_a_worker_that_returns_loses_nothing(record, kerntime, build, need, python, method, when):
    trace = record(need(build / "pythons" / python / "bin" / "python3"), PROGRAM, method, when, options=["--no-stacks"])
    assert trace.stdout == "7 7\n" and trace.counts() == {"work": 20}
    assert kerntime.report("kerntime.ktrace")["trust"]["complete"]


@pytest.mark.parametrize(("python", "method"), [("3.10", "fork"), ("3.12", "spawn"), ("3.14", "forkserver")])
def test_a_pools_worker_has_written_its_work_when_it_is_killed(record, build, need, python, method):
    trace = record(need(build / "pythons" / python / "bin" / "python3"), PROGRAM, method, "in a pool")
    assert trace.stdout == "7 7\n" and trace.counts() == {"work": 20}


def test_a_workers_own_exit_waits_for_nothing(record, kerntime):
    assert record(sys.executable, PROGRAM, "fork", "giving up", options=["--allow-empty"]).stdout == "7 7\n"
    assert not kerntime.report("kerntime.ktrace")["trust"]["complete"]


def test_no_other_process_is_changed(record):
    text = "import ctypes, multiprocessing, os, posix; ctypes.CDLL('libcuda.so.1').fake_start_cuda()\n"
    text += "for _ in range(100): pass\nprint(os._exit is posix._exit)"
    assert record(sys.executable, "-c", text, options=["--allow-empty"]).stdout == "True\n"
