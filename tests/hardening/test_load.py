"""Long runs, and many threads."""

import array
import statistics
import subprocess
import time
from collections import Counter
from pathlib import Path

from endurance import IS_LONG, children_of, events, workload
from recording import assert_whole, counts


def kibibytes(process_id):
    """Its own pages, without those of the files that it maps."""
    status = dict(line.split(":", 1) for line in Path(f"/proc/{process_id}/status").read_text().splitlines())
    return int(status["RssAnon"].split()[0])


def test_memory_stays_flat(kerntime, build, need):
    seconds, allowance = (1200, 256) if IS_LONG else (2, 2048)
    command = [kerntime.program, "record", "--", need(build / "tests" / "soak")]
    with open(kerntime.folder / "log", "wb") as log:
        recorder = subprocess.Popen(command, cwd=kerntime.folder, stdout=log, stderr=subprocess.DEVNULL)
    quarters = []
    try:
        while not (kerntime.folder / "log").stat().st_size:
            assert recorder.poll() is None
            time.sleep(0.01)
        (program,) = children_of(recorder)
        for _ in range(4):
            time.sleep(seconds / 4)
            quarters.append((kibibytes(program), kibibytes(recorder.pid)))
    finally:
        recorder.terminate()
        recorder.wait()

    heap = array.array("Q", (kerntime.folder / "log").read_bytes())
    frames = len(heap)
    heaps = [statistics.median_low(heap[frames * n // 4 : frames * (n + 1) // 4]) // 1024 for n in range(4)]
    print(f"\n{frames} threads in {seconds} s; KiB by quarter: heap {heaps}, resident in program and record {quarters}")
    assert heaps[-1] - heaps[0] < allowance
    assert all(last - first < allowance for first, last in zip(quarters[0], quarters[-1], strict=True))
    report = kerntime.report()
    assert report["trust"]["dropped"] == 0 and counts(report)["fill", "fill buffer"] > frames


def test_64_threads_lose_nothing(kerntime, build):
    steps = 1000 if IS_LONG else 20
    kerntime("record", "--", *workload(build, "crowd", steps))
    assert_whole(kerntime.report())
    scopes = Counter((row["track_id"], row["name"]) for row in events(kerntime) if row["name"] in ("outer", "inner"))
    assert list(scopes.values()) == [25 * steps] * 2 * 64
    print(f"\n64 threads recorded {scopes.total()} scopes")
