"""How a report's time and memory grow, from a job of 25 ranks to one of 256, with 100,000 events in each rank."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import BUILD, KERNTIME, interleave, median_ratio, publish

ROUNDS = 3
FEW, MANY = 25, 256
STEPS = 490


def generate(parent: str, ranks: int) -> Path:
    folder = Path(parent, str(ranks))
    folder.mkdir()
    subprocess.run(
        [BUILD / "bench" / "generate_job", folder, str(ranks), str(STEPS), "allreduce", "7", "gpu"], check=True
    )
    return folder


def report(folder: Path, peaks: list[int]) -> float:
    """GNU time measures the peak, since a child of Python's is never counted as smaller than Python."""
    command = ["time", "-f", "%M", os.fspath(KERNTIME), "report", "--format", "json", os.fspath(folder)]
    start = time.perf_counter()
    result = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, check=False)
    seconds = time.perf_counter() - start
    if result.returncode:
        sys.exit(f"kerntime report failed on {folder}: {result.stderr}")
    peaks.append(int(result.stderr.split()[-1]) * 1024)
    return seconds


def main() -> None:
    few_bytes: list[int] = []
    many_bytes: list[int] = []
    with tempfile.TemporaryDirectory() as parent:
        few, many = generate(parent, FEW), generate(parent, MANY)
        times = interleave(ROUNDS, few=lambda: report(few, few_bytes), many=lambda: report(many, many_bytes))
    seconds = {name: statistics.median(samples) for name, samples in times.items()}
    note = f"{seconds['many']:.2f} s for {MANY} ranks, {seconds['few']:.2f} s for {FEW}"
    publish("job_time_growth", median_ratio(times["many"], times["few"]), 12, note)
    note = f"{max(many_bytes) / 2**20:.1f} MiB for {MANY} ranks, {max(few_bytes) / 2**20:.1f} MiB for {FEW}"
    publish("job_memory_growth", max(many_bytes) / max(few_bytes), 2, note)


if __name__ == "__main__":
    main()
