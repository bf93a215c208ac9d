"""The whole report on an Nsight Systems export with a million kernels, beside `nsys stats` on the same file."""

import contextlib
import gzip
import json
import os
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import BUILD, KERNTIME, ROOT, interleave, median_ratio, publish

ROUNDS = 3
KERNELS = 1_000_000
STEPS = ROOT / "tests" / "data" / "foreign" / "gradient_norms.sqlite.gz"
TABLES = [f"CUPTI_ACTIVITY_KIND_{kind}" for kind in ("KERNEL", "MEMCPY", "MEMSET", "SYNCHRONIZATION", "RUNTIME")]


def find_nsys() -> Path:
    """The user's own, or else the one in conda-forge's Nsight Compute, which is fetched once."""
    if found := shutil.which("nsys"):
        return Path(found)
    folder = BUILD / "nsight"
    if not folder.exists():
        subprocess.run([sys.executable, ROOT / "tools" / "conda.py", folder, "nsight-compute=2025.3.1"], check=True)
    return next(folder.glob("nsight-compute*/host/target-*/nsys"))


def generate(path: Path) -> int:
    """Repeats four real steps of PyTorch training. Returns the number of GPU operations."""
    path.write_bytes(gzip.decompress(STEPS.read_bytes()))
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        extent = f"SELECT max(end) - min(start), max(correlationId) - min(correlationId) + 1 FROM {TABLES[-1]}"
        length_ns, calls = database.execute(extent).fetchone()
        sizes = [database.execute(f"SELECT count(*) FROM {table}").fetchone()[0] for table in TABLES]
        copies = -(-KERNELS // sizes[0])
        shifts = {"start": length_ns, "end": length_ns, "correlationId": calls}
        for table, size in zip(TABLES, sizes, strict=True):
            names = [row[1] for row in database.execute(f"PRAGMA table_info({table})")]
            values = ", ".join(f"{name} + :copy * {shifts[name]}" if name in shifts else name for name in names)
            repeat = f"INSERT INTO {table} SELECT {values} FROM {table} WHERE rowid <= {size}"
            database.executemany(repeat, [{"copy": copy} for copy in range(1, copies)])
    return int(copies * sum(sizes[:3]))


def run(command: list[str | Path], output: Path, peaks_mib: list[float]) -> float:
    start = time.perf_counter()
    with output.open("w") as file, subprocess.Popen(command, stdout=file, stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"this failed: {' '.join(map(str, command))}")
    peaks_mib.append(usage.ru_maxrss / 1024)
    return time.perf_counter() - start


def main() -> None:
    nsys = find_nsys()
    with tempfile.TemporaryDirectory() as folder:
        export, ours, theirs = (Path(folder, name) for name in ("run.sqlite", "report.json", "stats.txt"))
        operations = generate(export)
        peaks_mib: list[float] = []
        times = interleave(
            ROUNDS,
            report=lambda: run([KERNTIME, "report", "--format", "json", export], ours, peaks_mib),
            stats=lambda: run([nsys, "stats", export], theirs, []),
        )
        if json.loads(ours.read_text())["trust"]["valid"] != operations or "nvjet" not in theirs.read_text():
            sys.exit("one of the two did not read the kernels")
        what = f"{operations:,} operations in {export.stat().st_size / 1e6:.0f} MB"
    seconds = {name: f"{statistics.median(values):.2f} s" for name, values in times.items()}
    note = f"report {seconds['report']}, nsys stats {seconds['stats']}; {what}"
    publish("report_vs_nsys_stats", median_ratio(times["report"], times["stats"]), 1 / 3, note)
    publish("nsys_report_peak_mib", max(peaks_mib), 256, f"peak resident memory of that report; {what}")


if __name__ == "__main__":
    main()
