"""Time and memory on long traces: how they grow, and how they stand beside release 1.0.0."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import IO, NamedTuple

from harness import BUILD, KERNTIME, ROOT, interleave, median_ratio, publish

ROUNDS = 5
MILLIONS = (1, 3, 10, 30, 100)
RELEASE_COMMIT = "8dbf0b590beaf502e2ffe9a4cc844e596a3c1f30"
OTHER_EXPORTS = ("chrome", "csv", "folded", "openmetrics", "ktrace")

Traces = dict[int, Path]  # by their millions of events


class Cost(NamedTuple):
    seconds: float
    peak_mib: float


def generate(folder: str, millions: int, *kind: str) -> Path:
    path = Path(folder, f"{millions}{''.join(kind)}.ktrace")
    with path.open("wb") as file:
        subprocess.run([BUILD / "bench" / "long_trace", str(millions * 1_000_000), *kind], stdout=file, check=True)
    return path


def cost_of(*command: str | Path, stdin: IO[bytes] | None = None) -> Cost:
    """GNU time measures the peak, since a child of Python's is never counted as smaller than Python."""
    start = time.perf_counter()
    done = subprocess.run(
        ["time", "-f", "%M", *command], stdin=stdin, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=False
    )
    if done.returncode:
        sys.exit(f"{command[1]} failed: {done.stderr.decode()}")
    return Cost(time.perf_counter() - start, int(done.stderr.split()[-1]) / 1024)


def report(trace: Path, *options: str, kerntime: Path = KERNTIME) -> Cost:
    return cost_of(kerntime, "report", "--format", "json", *options, trace)


def compare(trace: Path) -> Cost:
    return cost_of(KERNTIME, "compare", trace, trace)


def export(trace: Path, name: str = "perfetto") -> Cost:
    return cost_of(KERNTIME, "export", "--format", name, "-o", "-", trace)


def report_on_json(trace: Path) -> Cost:
    """Through a pipe, since the JSON of a long trace takes many gigabytes."""
    exporting: list[str | Path] = [KERNTIME, "export", "--format", "chrome", "-o", "-", trace]
    with subprocess.Popen(exporting, stdout=subprocess.PIPE) as exporter:
        return cost_of(KERNTIME, "report", "--format", "json", "/dev/stdin", stdin=exporter.stdout)


def build_release() -> Path | None:
    """Once, from the repository's history, which a shallow clone lacks. KERNTIME_RELEASE names one that is built."""
    folder = BUILD / "release-1.0.0"
    command = Path(os.environ.get("KERNTIME_RELEASE", folder / "build" / "bin" / "kerntime"))
    if command.exists():
        return command
    archive = subprocess.run(["git", "-C", ROOT, "archive", RELEASE_COMMIT], capture_output=True, check=False)
    if archive.returncode:
        return None
    folder.mkdir(exist_ok=True)
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    for step in (["-B", "build", "-GNinja", "-DKERNTIME_TESTS=OFF"], ["--build", "build", "-t", "kerntime_command"]):
        subprocess.run(["cmake", *step], cwd=folder, stdout=subprocess.DEVNULL, check=True)
    return folder / "build" / "bin" / "kerntime"


def work_seen_by(kerntime: Path, trace: Path) -> tuple[int, int]:
    [device] = json.loads(subprocess.check_output([kerntime, "report", "--format", "json", trace]))["devices"]
    return device["operations"], device["busy_ns"]


def measure_time(traces: Traces, paused: Path) -> None:
    sides = {"small": lambda: report(traces[1]).seconds, "large": lambda: report(traces[10]).seconds}
    sides["paused"] = lambda: report(paused).seconds
    if release := build_release():
        if work_seen_by(release, traces[1]) != work_seen_by(KERNTIME, traces[1]):
            sys.exit("release 1.0.0 does not read the same work from the trace")
        sides["release"] = lambda: report(traces[10], kerntime=release).seconds
    times = interleave(ROUNDS, **sides)
    seconds = {name: f"{statistics.median(samples):.2f} s" for name, samples in times.items()}
    note = f"{seconds['large']} for 10 million events, {seconds['small']} for 1 million"
    publish("report_growth", median_ratio(times["large"], times["small"]), 12, note)
    note = f"{seconds['paused']} with one checkpoint, {seconds['large']} with none"
    publish("report_with_checkpoint", median_ratio(times["paused"], times["large"]), 1.25, note)
    if release:
        note = f"{seconds['large']} on {len(os.sched_getaffinity(0))} cores, 1.0.0 {seconds['release']}"
        publish("report_vs_1_0_0", median_ratio(times["large"], times["release"]), 1.0, note)
    else:
        publish("report_vs_1_0_0", None, 1.0, "this clone lacks the commit of 1.0.0; set KERNTIME_RELEASE")


def measure_memory(name: str, costs: dict[int, Cost]) -> None:
    note = f"peak resident memory at 100 million events, in {costs[100].seconds:.0f} s"
    publish(f"{name}_peak_mib", costs[100].peak_mib, 256, note)
    growth = max(costs[10 * millions].peak_mib / costs[millions].peak_mib for millions in (3, 10))
    note = ", ".join(f"{cost.peak_mib:.0f} MiB at {millions}" for millions, cost in costs.items()) + " million"
    publish(f"{name}_memory_growth", growth, 1.25, note)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        traces = {millions: generate(folder, millions) for millions in MILLIONS}
        measure_time(traces, generate(folder, 10, "checkpoint"))
        costs = {}
        for command in (report, compare, export):
            costs[command.__name__] = {millions: command(traces[millions]) for millions in MILLIONS[1:]}
            measure_memory(command.__name__, costs[command.__name__])

        growths = {name: export(traces[30], name).peak_mib / export(traces[3], name).peak_mib for name in OTHER_EXPORTS}
        note = "from 3 million to 30: " + ", ".join(f"{name} {growth:.2f}" for name, growth in growths.items())
        publish("other_exports_memory_growth", max(growths.values()), 1.25, note)

        small, large = (report_on_json(traces[millions]).peak_mib for millions in (3, 30))
        note = f"{small:.0f} MiB at 3 million events of Chrome JSON, {large:.0f} MiB at 30"
        publish("json_report_memory_growth", large / small, 1.25, note)

        part, whole = report(traces[100], "--from", "1000s", "--to", "1001s"), costs["report"][100]
        note = f"{part.seconds:.2f} s for one second of 100 million events, {whole.seconds:.0f} s for all"
        publish("report_range_vs_whole", part.seconds / whole.seconds, 0.05, note)


if __name__ == "__main__":
    main()
