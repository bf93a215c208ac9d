"""What a thread did between its calls."""

import array
import collections
import itertools
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest
from places import line_of, place, places

GAPS = Path(__file__).resolve().with_name("gaps.py")
REFUSAL = "Native code could not be sampled"


def samples_between_launches(trace):
    launches = trace.of("launch_call")
    return [
        sample for sample in trace.of("stack_sample") if launches[0]["end"] <= sample["start"] < launches[-1]["start"]
    ]


def by_line(trace, function):
    """For each line of the function, its samples by state, longest first."""
    lines = collections.defaultdict(lambda: collections.defaultdict(list))
    for sample in samples_between_launches(trace):
        for frame in sample.get("stack", []):
            if frame["function"] == function:
                lines[frame["line"]][sample["name"]].append(sample)
    return {line: dict(sorted(states.items(), key=lambda item: -span(item[1]))) for line, states in lines.items()}


def span(samples):
    return sum(sample["end"] - sample["start"] for sample in samples)


def has_perf_events():
    return int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) <= 2


@pytest.mark.parametrize("python", ["3.10", "3.11", "3.12", "3.13", "3.14"])
def test_python_code_has_its_line_and_state_with_no_privilege(record, build, need, python):
    trace = record(need(build / "pythons" / python / "bin" / "python3"), GAPS, refusing="perf ptrace")
    lines = by_line(trace, "work")
    expected = {
        "compute": "running",
        "sleep": "sleeping",
        "lock": "waiting for a lock",
        "child": "waiting for a child process",
        "gil": "waiting for the GIL",
        "collect": "collecting garbage",
    }
    assert {mark: next(iter(lines[line_of(GAPS, mark)])) for mark in expected} == expected
    assert {line for line, states in lines.items() if "collecting garbage" in states} == {line_of(GAPS, "collect")}
    running = lines[line_of(GAPS, "compute")]["running"]
    assert "transform" in {frame["function"] for sample in running for frame in sample["stack"]}
    assert REFUSAL not in trace.notes()


def test_the_summary_of_a_recording_names_a_line(record):
    assert re.search(r"gaps\.py:\d+, in `\w+`", " ".join(record(sys.executable, GAPS).stderr.split()))


def test_samples_lie_between_the_calls_and_cover_the_gaps(record):
    trace = record(sys.executable, GAPS)
    launches, samples = trace.of("launch_call"), samples_between_launches(trace)
    samples = [sample for sample in samples if "work" in [function for function, _, _ in places(sample)]]
    spans = sorted((event["start"], event["end"]) for event in launches + samples)
    assert all(before[1] <= after[0] + 1000 for before, after in itertools.pairwise(spans))
    assert span(samples) > 0.6 * (launches[-1]["start"] - launches[0]["end"])


def test_no_stacks_takes_no_samples(record):
    assert not record(sys.executable, GAPS, options=["--no-stacks"]).of("stack_sample")


@pytest.mark.parametrize(
    ("refusing", "level"), [("ptrace", "-O2"), ("kernel", "-O2"), ("perf", "-O2"), ("perf", "-O0")]
)
def test_native_code_has_its_line_and_state(record, compiled, refusing, level):
    if refusing == "ptrace" and not has_perf_events():
        refusing = "nothing"
    trace = record(compiled("gaps.c", level, "-g"), refusing=refusing)
    lines = by_line(trace, "work")
    expected = {"compute": "running", "rest": "sleeping", "epoll": "waiting for input"}
    assert {mark: next(iter(lines[line_of("gaps.c", mark)])) for mark in expected} == expected
    assert places(lines[line_of("gaps.c", "compute")]["running"][0])[0][0] == "compute"
    assert place("rest", "gaps.c", "usleep") in places(lines[line_of("gaps.c", "rest")]["sleeping"][0])
    assert REFUSAL not in trace.notes()


def test_where_both_ways_are_refused_the_trace_says_so(record, compiled):
    trace = record(compiled("gaps.c", "-O2", "-g"), refusing="perf ptrace")
    running = [sample for sample in trace.of("stack_sample") if sample["name"] == "running"]
    assert running and not any("stack" in sample for sample in running)
    assert f"{REFUSAL}, since perf events are refused here and so is ptrace." in trace.notes()
    assert [places(kernel)[0][0] for kernel in trace.of("kernel")] == ["work"] * 4


def test_a_program_that_is_stopped_sees_no_eintr_and_no_short_transfer(record, build, need):
    trace = record(need(build / "tests" / "naive_program"), refusing="perf")
    assert sum(sample["name"] == "running" and "stack" in sample for sample in trace.of("stack_sample")) > 5


def is_held_in_a_write(pid):
    folder = Path(f"/proc/{pid}")
    return "TracerPid:\t0" not in (folder / "status").read_text() and (folder / "syscall").read_text().startswith("1 ")


def test_a_write_stays_right_if_record_is_killed_while_it_finishes_it(kerntime, compiled, build, need, tmp_path):
    fakes = need(build / "tests" / "fake_cuda" / "13")
    env = {"LD_LIBRARY_PATH": str(fakes.parent / "driver"), "KERNTIME_CUPTI": str(fakes / "libcupti.so.13")}
    command = [build / "tests" / "refusing", "perf", kerntime.program, "record", "--", compiled("counting.c", "-O2")]
    with subprocess.Popen(command, cwd=tmp_path, env=os.environ | env, stdout=subprocess.PIPE) as recording:
        try:
            received, deadline = len(recording.stdout.read(4096)), time.monotonic() + 60
            [pid] = Path(f"/proc/{recording.pid}/task/{recording.pid}/children").read_text().split()
            while not is_held_in_a_write(pid):
                assert time.monotonic() < deadline
                received += len(recording.stdout.read(1 << 16))
        finally:
            recording.kill()
            recording.wait()
        rest = array.array("I", recording.stdout.read(3 << 20))
    assert rest == array.array("I", range(received // 4, received // 4 + len(rest))) and len(rest) == 3 << 18


def test_leak_sanitizer_still_finds_a_leak(record, compiled, tmp_path):
    (tmp_path / "leak.c").write_text(
        "#include <stdlib.h>\n__attribute__((constructor)) static void leak(void) { for (int i = 9; i--;) malloc(77); }"
    )
    program = compiled("gaps.c", "-g", "-w", "-fsanitize=leak", tmp_path / "leak.c")
    trace = record(program, refusing="perf", LSAN_OPTIONS="exitcode=0")
    assert "leak.c:2" in trace.stderr and "LeakSanitizer needs ptrace" in trace.notes()


def test_a_debugger_still_works(record, compiled, need):
    program = compiled("gaps.c", "-g")
    commands = ["-ex", "break gaps.c:rest", "-ex", "run", "-ex", "backtrace", "-ex", "continue"]
    trace = record(
        need("gdb"), "-batch", "-nx", "-iex", "set debuginfod enabled off", *commands, program, refusing="perf"
    )
    assert f"gaps.c:{line_of('gaps.c', 'rest')}" in trace.stdout and "exited normally" in trace.stdout
    assert "SIG" not in trace.stdout and len(trace.of("kernel")) == 4
