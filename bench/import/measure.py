"""The whole report on a large PyTorch trace, beside Python's json.load alone and beside the converted .ktrace."""

import gzip
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from generate import write
from harness import KERNTIME, ROOT, interleave, median_ratio, publish

ROUNDS = 5
TRACES = Path(os.environ.get("KERNTIME_TRACES", ROOT.parent / "shared" / "traces"))
TRAINING = TRACES / "own" / "transformer_training_h100.json.gz"

# Times the call itself: neither Python's start nor its freeing of the result counts against it.
JSON_LOAD = """
import json, os, sys, time
start = time.perf_counter()
trace = json.load(open(sys.argv[1]))
print(time.perf_counter() - start, flush=True)
os._exit(0)
"""


def prepare(path: Path) -> str:
    if not TRAINING.exists():
        write(path)
        return f"generated trace, {path.stat().st_size / 1e6:.0f} MB"
    with gzip.open(TRAINING) as packed, path.open("wb") as unpacked:
        shutil.copyfileobj(packed, unpacked)
    return f"training trace, {path.stat().st_size / 1e6:.0f} MB"


def report(path: Path, peaks_mib: list[float]) -> float:
    start = time.perf_counter()
    with subprocess.Popen([KERNTIME, "report", "--format", "json", path], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"kerntime report failed on {path}")
    peaks_mib.append(usage.ru_maxrss / 1024)
    return time.perf_counter() - start


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        source, converted = Path(folder, "trace.json"), Path(folder, "trace.ktrace")
        what = prepare(source)
        subprocess.run([KERNTIME, "export", source, "-o", converted], check=True)
        peaks_mib: list[float] = []
        times = interleave(
            ROUNDS,
            json=lambda: report(source, peaks_mib),
            ktrace=lambda: report(converted, []),
            python=lambda: float(subprocess.check_output([sys.executable, "-c", JSON_LOAD, source])),
        )
        size_mb = converted.stat().st_size / 1e6
    seconds = {name: f"{statistics.median(values):.3f} s" for name, values in times.items()}
    note = f"report {seconds['json']}, json.load {seconds['python']}; {what}"
    publish("import_vs_json_load", median_ratio(times["json"], times["python"]), 0.07, note)
    publish("import_peak_mib", max(peaks_mib), 100, f"peak resident memory of that report; {what}")
    note = f"{seconds['ktrace']} from the .ktrace of {size_mb:.1f} MB, {seconds['json']} from the JSON"
    publish("ktrace_report_vs_json", median_ratio(times["ktrace"], times["json"]), 0.35, note)


if __name__ == "__main__":
    main()
