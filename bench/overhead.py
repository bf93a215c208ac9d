"""What the OpenCL and OpenGL benchmarks share: the cost of a scope, and what `record` adds to 100 µs operations."""

import json
import os
import subprocess
import tempfile
from functools import partial
from pathlib import Path
from statistics import median

from harness import KERNTIME, LEAST_HOST_SCOPES, LEAST_OVER_FLOOR, interleave, median_ratio, publish

ROUNDS = 5
NO_DEVICE = 77
OPERATION_COUNT = 2200  # with those that warm up


def run(*command: str | Path, **variables: str) -> list[float]:
    result = subprocess.run(command, env={**os.environ, **variables}, capture_output=True, text=True, check=False)
    if result.returncode:
        raise SystemExit(f"{command[0]} failed with status {result.returncode}: {result.stderr}")
    return [float(word) for word in result.stdout.split()]


def calibrate(program: Path) -> tuple[str, bool] | None:
    """The program's argument for operations of 100 µs, and whether they run on a GPU; None without a device."""
    result = subprocess.run([program], capture_output=True, text=True, check=False) if program.exists() else None
    if result is None or result.returncode == NO_DEVICE:
        return None
    result.check_returncode()
    steps, is_gpu = result.stdout.split()
    return steps, is_gpu == "1"


def scope_cost(name: str, note: str, *command: str | Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        runs = [run(*command, KERNTIME_OUTPUT=f"{folder}/scopes.ktrace") for _ in range(3)]
    scope, bare, host = (median(column) for column in zip(*runs, strict=True))
    ratio = median((scope - bare) / host for scope, bare, host in runs)
    publish(
        name, ratio, 1.5, f"scope {scope:.0f} ns; {note} {bare:.0f} ns; host scope {host:.0f} ns", LEAST_HOST_SCOPES
    )


def plain(program: Path, steps: str, mode: str) -> float:
    return run(program, steps, mode)[0]


def recorded(program: Path, steps: str, mode: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        trace = f"{folder}/run.ktrace"
        seconds = run(KERNTIME, "record", "-o", trace, "--", program, steps, mode)[0]
        report = json.loads(subprocess.check_output([KERNTIME, "report", "--format", "json", trace]))
    if report["devices"][0]["operations"] < OPERATION_COUNT or report["trust"]["dropped"]:
        raise SystemExit(f"{program.name} was not recorded whole: {report['trust']}")
    return seconds


def record_overhead(name: str, program: Path, steps: str, mode: str) -> None:
    """With "-profiled" after its mode, the program makes the driver calls that timing needs, with no kerntime."""
    seconds = interleave(
        ROUNDS,
        plain=partial(plain, program, steps, mode),
        recorded=partial(recorded, program, steps, mode),
        floor=partial(plain, program, steps, f"{mode}-profiled"),
    )
    note = "; ".join(f"{side} {median(values) * 1000:.1f} ms" for side, values in seconds.items())
    publish(name, median_ratio(seconds["recorded"], seconds["plain"]), None, note)
    floor = f"the program is {median_ratio(seconds['floor'], seconds['plain']):.3f} times as slow when it times itself"
    publish(f"{name}_over_floor", median_ratio(seconds["recorded"], seconds["floor"]), 1.02, floor, LEAST_OVER_FLOOR)
