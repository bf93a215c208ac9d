"""What recording costs a launch-bound PyTorch training step, beside CUPTI's floor, Nsight Systems and torch.profiler.

Each round starts a fresh process for every mode and lets them take short turns on the GPU, so that drift in the
machine falls on all alike. The arguments are the numbers of rounds for full recording and for --sample.
"""

import contextlib
import importlib.util
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from harness import BUILD, KERNTIME, interleave, median_ratio, publish

WORKLOAD = [sys.executable, str(Path(__file__).with_name("train_step.py"))]
RECORDER = BUILD / "lib" / "kerntime" / "libkerntime_cuda.so"
FLOOR = BUILD / "bench" / "libcupti_floor.so"
BUDGETS = {
    "cuda_added_time_over_nsys": 0.5,
    "cuda_step_over_cupti_floor": 1.02,
    "cuda_sampled_added_percent": 1.0,
    "cuda_bytes_per_operation": 12.0,
    "cuda_exit_to_summary_s": 0.5,
}

TURN_STEPS = 8
TURNS = 10
SAMPLE, SAMPLE_PERIOD_S = "1s/30s", 30.0
SAMPLE_PAIRS = 4

Commands = dict[str, list[str]]
Times = dict[str, list[float]]


def hand_in(name: str, value: float | None, note: str) -> None:
    publish(name, value, BUDGETS[name], note)


def obstacle() -> str | None:
    if not RECORDER.exists():
        return "this build has no CUDA recorder"
    if (
        not shutil.which("nvidia-smi")
        or subprocess.run(["nvidia-smi", "-L"], capture_output=True, check=False).returncode
    ):
        return "no NVIDIA GPU"
    return None if importlib.util.find_spec("torch") else "PyTorch is not installed"


def find_nsys() -> str | None:
    bundled = sorted(Path("/opt/nvidia").glob("nsight-*/*/**/target-linux-*/nsys"))
    return shutil.which("nsys") or (str(bundled[-1]) if bundled else None)


def recorded(trace: Path, *options: str) -> list[str]:
    return [str(KERNTIME), "record", "-o", str(trace), *options, "--", *WORKLOAD]


class Worker:
    def __init__(self, command: list[str]) -> None:
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            env={**os.environ, "PYTHONHASHSEED": "0"},
        )
        self.times: list[float] = []

    def run(self, steps: int) -> list[float]:
        assert self.process.stdin and self.process.stdout
        print(steps, file=self.process.stdin, flush=True)
        for line in self.process.stdout:
            if line.startswith("["):
                return [float(seconds) for seconds in json.loads(line)]
        raise RuntimeError(f"{self.process.args!r} ended early")

    def take_turn(self) -> float:
        self.times += self.run(1 + TURN_STEPS)[1:]  # the first step finds the caches cold
        return 0.0


@contextlib.contextmanager
def started(commands: Commands) -> Iterator[dict[str, Worker]]:
    workers = {mode: Worker(command) for mode, command in commands.items()}
    try:
        for worker in workers.values():
            worker.run(2)
        yield workers
    finally:
        for worker in workers.values():
            assert worker.process.stdin
            worker.process.stdin.close()
        for worker in workers.values():
            worker.process.wait()


def step_times(commands: Commands, turns: int) -> Times:
    with started(commands) as workers:
        interleave(turns, **{mode: worker.take_turn for mode, worker in workers.items()})
        return {mode: worker.times for mode, worker in workers.items()}


def measure_overhead(folder: Path, rounds: int) -> None:
    commands = {
        "none": [*WORKLOAD, "turns"],
        "kerntime": [*recorded(folder / "full.ktrace"), "turns"],
        "torch.profiler": [*WORKLOAD, "turns", "torch.profiler"],
    }
    if FLOOR.exists():
        commands["floor"] = ["env", f"CUDA_INJECTION64_PATH={FLOOR}", *WORKLOAD, "turns"]
    if nsys := find_nsys():
        options = ["-t", "cuda,nvtx", "-s", "none", "--cpuctxsw=none", "-f", "true", "-o", str(folder / "nsys")]
        commands["nsys"] = [nsys, "profile", *options, *WORKLOAD, "turns"]

    medians: Times = {mode: [] for mode in commands}
    for _ in range(rounds):
        for mode, times in step_times(commands, TURNS).items():
            medians[mode].append(statistics.median(times))
        print({mode: round(times[-1] * 1e3, 3) for mode, times in medians.items()}, file=sys.stderr)

    added = {mode: median_ratio(times, medians["none"]) - 1 for mode, times in medians.items() if mode != "none"}
    note = ", ".join(f"{mode} {share:+.1%}" for mode, share in added.items())
    note += f" on {statistics.median(medians['none']) * 1e3:.1f} ms; median of {rounds} rounds"
    if nsys:
        hand_in("cuda_added_time_over_nsys", added["kerntime"] / added["nsys"], note)
    else:
        hand_in("cuda_added_time_over_nsys", None, f"nsys is not installed; {note}")
    if "floor" in medians:
        hand_in("cuda_step_over_cupti_floor", median_ratio(medians["kerntime"], medians["floor"]), note)
    else:
        hand_in("cuda_step_over_cupti_floor", None, "the build found no CUPTI to link the floor with")


def student_95(degrees: int) -> float:
    """Student's t for a two-sided 95% interval; past the table, a slight overestimate."""
    return (12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23)[min(degrees, 10) - 1]


def sampled_percents(folder: Path) -> list[float]:
    """Every step counts here. Counting starts after the second window, since the first closes before CUDA starts."""
    counts_from = time.monotonic() + 1.1 * SAMPLE_PERIOD_S
    commands = {}
    for pair in range(SAMPLE_PAIRS):
        commands[f"none {pair}"] = [*WORKLOAD, "turns"]
        commands[f"sampled {pair}"] = [*recorded(folder / f"{pair}.ktrace", "--sample", SAMPLE), "turns"]
    with started(commands) as workers:
        order = list(workers.values())
        while time.monotonic() < counts_from:
            for worker in order:
                worker.run(3)
        deadline = time.monotonic() + 3 * SAMPLE_PERIOD_S
        while time.monotonic() < deadline:
            random.shuffle(order)
            for worker in order:
                worker.times += worker.run(3)
    totals = [sum(worker.times) for worker in workers.values()]
    return [100 * (sampled / plain - 1) for plain, sampled in zip(totals[::2], totals[1::2], strict=True)]


def measure_sampling(folder: Path, rounds: int) -> None:
    percents = [percent for _ in range(rounds) for percent in sampled_percents(folder)]
    print("sampled:", *(f"{percent:+.2f}%" for percent in percents), file=sys.stderr)
    pairs = len(percents)
    spread = student_95(pairs - 1) * statistics.stdev(percents) / pairs**0.5
    note = f"+-{spread:.2f} at 95%, over {pairs} pairs of processes with three periods of --sample {SAMPLE} each"
    hand_in("cuda_sampled_added_percent", statistics.mean(percents), note)


def measure_trace(folder: Path) -> None:
    trace = folder / "run.ktrace"
    exited = folder / "exited"
    command = recorded(trace)
    command[-len(WORKLOAD) : -len(WORKLOAD)] = ["sh", "-c", '"$@" && touch "$0"', str(exited)]
    subprocess.run(command, check=True, capture_output=True)
    summary_s = time.time() - exited.stat().st_mtime
    report = subprocess.run([KERNTIME, "report", "--format", "json", trace], check=True, capture_output=True).stdout
    operations = sum(device["operations"] for device in json.loads(report)["devices"])
    hand_in("cuda_bytes_per_operation", trace.stat().st_size / operations, f"{operations} operations, with their calls")
    hand_in("cuda_exit_to_summary_s", summary_s, f"180 steps, {operations} operations")


def main(rounds: int = 5, sampling_rounds: int = 3) -> None:
    if reason := obstacle():
        for name in BUDGETS:
            hand_in(name, None, reason)
        return
    with tempfile.TemporaryDirectory() as folder:
        if rounds:
            measure_overhead(Path(folder), rounds)
        if sampling_rounds:
            measure_sampling(Path(folder), sampling_rounds)
        measure_trace(Path(folder))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
