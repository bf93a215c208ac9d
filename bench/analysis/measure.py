"""How the whole report's time and memory grow, from a .ktrace of 1 million events to one of 10 million."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import BUILD, KERNTIME, interleave, median_ratio, publish

ROUNDS = 5
SMALL, LARGE = 1_000_000, 10_000_000


def generate(folder: str, events: int) -> Path:
    path = Path(folder, f"{events}.ktrace")
    with path.open("wb") as file:
        subprocess.run([BUILD / "bench" / "long_trace", str(events)], stdout=file, check=True)
    return path


def report(path: Path, peak_bytes: list[int]) -> float:
    start = time.perf_counter()
    with subprocess.Popen([KERNTIME, "report", "--format", "json", path], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"kerntime report failed on {path}")
    peak_bytes.append(usage.ru_maxrss * 1024)
    return time.perf_counter() - start


def main() -> None:
    peak_bytes: list[int] = []
    with tempfile.TemporaryDirectory() as folder:
        small, large = generate(folder, SMALL), generate(folder, LARGE)
        times = interleave(ROUNDS, small=lambda: report(small, []), large=lambda: report(large, peak_bytes))
    seconds = {name: statistics.median(samples) for name, samples in times.items()}
    note = f"{seconds['large']:.2f} s for 10 million events, {seconds['small']:.3f} s for 1 million"
    publish("report_growth", median_ratio(times["large"], times["small"]), 12, note)
    publish("report_bytes_per_event", max(peak_bytes) / LARGE, 64, f"{max(peak_bytes) / 2**20:.0f} MiB at the peak")


if __name__ == "__main__":
    main()
