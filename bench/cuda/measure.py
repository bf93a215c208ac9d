"""What recording costs a launch-bound PyTorch training step, beside CUPTI's floor, Nsight Systems and torch.profiler.

Processes take short turns on the GPU, so that drift in the machine falls on all alike. The arguments are the number of
rounds beside the other profilers, the period of --sample in seconds, and the seconds of turns beside the floor; 0
leaves that part out.
"""

import contextlib
import importlib.util
import itertools
import json
import math
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from harness import BUILD, KERNTIME, LEAST_OVER_FLOOR, interleave, median_ratio, publish

HERE = Path(__file__).parent
WORKLOAD = [sys.executable, str(HERE / "train_step.py")]
RECORDER = BUILD / "lib" / "kerntime" / "libkerntime_cuda.so"
FLOOR = BUILD / "bench" / "libcupti_floor.so"
BUDGETS = {
    "cuda_added_time_over_nsys": 0.5,
    "cuda_step_over_cupti_floor": 1.02,
    "cuda_step_with_stacks_over_without": 1.03,
    "cuda_sampled_added_percent": 1.0,
    "cuda_sampled_over_cupti_floor": 1.02,
    "cuda_watched_added_percent": 0.5,
    "cuda_attach_pause_ms": 50.0,
    "cuda_bytes_per_operation": 12.0,
    "cuda_exit_to_summary_s": 2.0,
}
LEAST = {
    "cuda_step_over_cupti_floor": LEAST_OVER_FLOOR,
    "cuda_step_with_stacks_over_without": LEAST_OVER_FLOOR,
    "cuda_sampled_over_cupti_floor": LEAST_OVER_FLOOR,
    "cuda_sampled_added_percent": -math.inf,
    "cuda_watched_added_percent": -math.inf,
}

TURN_STEPS = 8
TURNS = 10
MOST_PROCESSES_A_SIDE = 8
PROCESS_MIB = 2048
AUDIT_VARIABLES = ("LD_AUDIT", "KERNTIME_REDIRECT", "KERNTIME_SESSION")
NO_FLOOR = "the build found no CUPTI to link the floor with"

Commands = dict[str, list[str]]
Variables = dict[str, str]
Times = dict[str, list[float]]
Turns = list[list[list[float]]]  # one side's step times, by process and by turn
Estimate = tuple[float, float]  # with half the width of its 95% interval


def hand_in(name: str, value: float | None, note: str) -> None:
    publish(name, value, BUDGETS[name], note, LEAST.get(name, 0))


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


def recorded(trace: Path) -> list[str]:
    return [str(KERNTIME), "record", "-o", str(trace), "--", *WORKLOAD]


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


def processes_a_side(sides: int) -> int:
    query = ["nvidia-smi", "--query-gpu=memory.free", "--format=csv,noheader,nounits"]
    free_mib = int(subprocess.check_output(query).split()[0])
    return max(2, min(MOST_PROCESSES_A_SIDE, free_mib // (sides * PROCESS_MIB)))


def estimate(value: float, of_each_process: list[float]) -> Estimate:
    student = {2: 12.7, 3: 4.30, 4: 3.18, 5: 2.78, 6: 2.57, 7: 2.45, 8: 2.36}[len(of_each_process)]
    return value, student * statistics.stdev(of_each_process) / math.sqrt(len(of_each_process))


def typical_ratio(ours: Turns, theirs: Turns) -> Estimate:
    """The median over pairs of neighbouring turns, which a noisy machine moves least."""
    ratios = [
        [statistics.median(one) / statistics.median(other) for one, other in zip(*processes, strict=True)]
        for processes in zip(ours, theirs, strict=True)
    ]
    return estimate(statistics.median(itertools.chain(*ratios)), [statistics.median(each) for each in ratios])


def total_ratio(ours: Turns, theirs: Turns) -> Estimate:
    """For a cost that falls on a few turns, which a median would miss."""
    ratios = [sum(map(sum, one)) / sum(map(sum, other)) for one, other in zip(ours, theirs, strict=True)]
    return estimate(statistics.mean(ratios), ratios)


@contextlib.contextmanager
def recording(trace: Path, *options: str) -> Iterator[Variables]:
    """The variables with which a CUDA program joins a recording that is under way."""
    waiter = "import json, os, sys; print(json.dumps(dict(os.environ)), flush=True); sys.stdin.read()"
    command = [str(KERNTIME), "record", "--api", "cuda", "-o", str(trace), *options, "--", sys.executable, "-c", waiter]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout
        variables = json.loads(process.stdout.readline())
        yield {name: value for name, value in variables.items() if os.environ.get(name) != value}
        process.communicate()
    if process.returncode:
        raise RuntimeError(f"{trace.name} recorded nothing")


def forked_turns(
    sides: dict[str, Variables], floor: Variables, warm_up_s: float, measured_s: float
) -> dict[str, Turns]:
    """Adds a side with no tool and one with the floor."""
    sides = {
        "none": {},
        **sides,
        **({"floor": {"CUDA_INJECTION64_PATH": str(FLOOR), **floor}} if FLOOR.exists() else {}),
    }
    arguments = [HERE / "forked_turns.py", warm_up_s, measured_s, processes_a_side(len(sides)), json.dumps(sides)]

    # An audit library can only come with the parent, so every side then has its hooks, and only ours counts in them.
    audited = next((variables for variables in sides.values() if "LD_AUDIT" in variables), {})
    env = os.environ | {name: audited[name] for name in AUDIT_VARIABLES if audited}
    turns: dict[str, Turns] = json.loads(subprocess.check_output([sys.executable, *map(str, arguments)], env=env))
    return turns


def describe(turns: dict[str, Turns], ratio_of: Callable[[Turns, Turns], Estimate]) -> str:
    ratios = {side: ratio_of(times, turns["none"]) for side, times in turns.items() if side != "none"}
    note = ", ".join(f"{side} {ratio - 1:+.1%} +-{spread:.1%}" for side, (ratio, spread) in ratios.items())
    step_s = statistics.median(step for process in turns["none"] for turn in process for step in turn)
    return f"{note} at 95%, on {step_s * 1e3:.1f} ms; {len(turns['none'])} processes a side"


def hand_in_ratio(name: str, ratio: Estimate | None, note: str) -> None:
    if ratio:
        hand_in(name, ratio[0], f"+-{ratio[1]:.3f}; {note}")
    else:
        hand_in(name, None, NO_FLOOR)


def measure_beside_floor(folder: Path, seconds: int) -> None:
    with recording(folder / "stacks.ktrace") as stacks, recording(folder / "edges.ktrace", "--no-stacks") as edges:
        turns = forked_turns({"kerntime": stacks, "--no-stacks": edges}, {}, 0, seconds)
    note = describe(turns, typical_ratio)
    over_floor = typical_ratio(turns["--no-stacks"], turns["floor"]) if "floor" in turns else None
    hand_in_ratio("cuda_step_over_cupti_floor", over_floor, note)
    hand_in_ratio("cuda_step_with_stacks_over_without", typical_ratio(turns["kerntime"], turns["--no-stacks"]), note)


def measure_sampling(folder: Path, period_s: int) -> None:
    """What a window leaves behind counts, so the warm-up lasts until each process has had one."""
    sample = f"{period_s * 1000 // 30}ms/{period_s}s"
    with recording(folder / "sampled.ktrace", "--sample", sample) as sampled:
        floor = {"CUPTI_FLOOR_PERIOD_MS": str(period_s * 1000)}
        turns = forked_turns({"kerntime": sampled}, floor, 1.1 * period_s, 3 * period_s)
    note = f"{describe(turns, total_ratio)}, three periods of --sample {sample}"
    hand_in("cuda_sampled_added_percent", 100 * (total_ratio(turns["kerntime"], turns["none"])[0] - 1), note)
    over_floor = total_ratio(turns["kerntime"], turns["floor"]) if "floor" in turns else None
    hand_in_ratio("cuda_sampled_over_cupti_floor", over_floor, note)


def measure_watching(folder: Path, seconds: int) -> None:
    """Turns are no steady pace, so the alarm is kept off, which changes nothing of what is counted and compared."""
    with recording(folder / "watched.ktrace", "--trigger", "slow", "--delay", "1h") as watched:
        turns = forked_turns({"kerntime": watched}, {"CUPTI_FLOOR_IDLE": "1"}, 0, seconds)
    ratio, spread = typical_ratio(turns["kerntime"], turns["none"])
    note = f"+-{100 * spread:.2f}; {describe(turns, typical_ratio)}; by total times, {describe(turns, total_ratio)}"
    hand_in("cuda_watched_added_percent", 100 * (ratio - 1), note)


def attach_to(process: int, trace: Path) -> list[float]:
    """The longest pause, the recorder's start and CUPTI's part of that pause, in milliseconds."""
    command = [str(KERNTIME), "record", "--pid", str(process), "--duration", "100ms", "-o", str(trace)]
    said = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    times = re.findall(r"(?:paused for|recorder took|CUPTI took) ([\d.]+) (\S?s)", said)
    ms = [float(number) * {"ns": 1e-6, "µs": 1e-3, "ms": 1, "s": 1e3}[unit] for number, unit in times]
    borrowed, start, all_threads, cupti = [*ms, 0, 0][:4]
    return [max(borrowed, all_threads), start, cupti]


def measure_attaching(folder: Path, times: int = 10) -> None:
    with started({"job": [*WORKLOAD, "turns"]}) as workers:
        job = workers["job"].process
        print(10**6, file=job.stdin, flush=True)
        try:
            visits = [attach_to(job.pid, folder / "attached.ktrace") for _ in range(times)]
        finally:
            job.kill()
    pauses, starts, cuptis = zip(*visits, strict=True)
    note = f"of {times} times; CUPTI's own start is {cuptis[0]:.0f} ms of it, and the whole start {starts[0]:.0f} ms"
    note += f"; after the first time, the longest pause is {max(pauses[1:]):.2f} ms, and start {max(starts[1:]):.0f} ms"
    hand_in("cuda_attach_pause_ms", max(pauses), note)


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


def main(rounds: int = 5, sampling_period_s: int = 30, turns_s: int = 30) -> None:
    if reason := obstacle():
        for name in BUDGETS:
            hand_in(name, None, reason)
        return
    with tempfile.TemporaryDirectory() as folder:
        if rounds:
            measure_overhead(Path(folder), rounds)
        if turns_s:
            measure_beside_floor(Path(folder), turns_s)
        if sampling_period_s:
            measure_sampling(Path(folder), sampling_period_s)
            measure_watching(Path(folder), sampling_period_s)
        measure_attaching(Path(folder))
        measure_trace(Path(folder))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
