"""SIGKILL at random moments, checked against the program's own log of its steps."""

import array
import contextlib
import os
import random
import signal
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from endurance import IS_LONG, children_of, scope_count, workload


def kill_the_program(process, _chance):
    process.kill()


def kill_it_under_record(process, _chance):
    deadline = time.monotonic() + 30
    while not (children := children_of(process)):
        assert time.monotonic() < deadline
    os.kill(children[0], signal.SIGKILL)


def kill_record_first(process, chance):
    process.kill()
    time.sleep(chance.uniform(0, 0.5))


def kill_record_as_it_saves(process, chance):
    kill_it_under_record(process, chance)
    time.sleep(chance.uniform(0, 0.003))
    process.kill()


WAYS = [kill_the_program, kill_it_under_record, kill_record_first, kill_record_as_it_saves]


def run_and_kill(kerntime, build, folder, number):
    chance, way = random.Random(number), WAYS[number % len(WAYS)]
    command, environment = workload(build, "steady", 30_000), dict(os.environ)
    if way is kill_the_program:
        environment["KERNTIME_OUTPUT"] = "kerntime.ktrace"
    else:
        command = [kerntime.program, "record", "--", *command]
    process = subprocess.Popen(
        command, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, start_new_session=True
    )
    try:
        time.sleep(chance.uniform(0, 3))
        way(process, chance)
        process.wait(60)
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    return array.array("q", process.communicate()[0])


def seconds_lost(kerntime, build, number):
    """From the first step that the trace lacks to the last that the program logged."""
    folder = kerntime.folder / str(number)
    folder.mkdir()
    steps = run_and_kill(kerntime, build, folder, number)
    if not steps:
        return 0
    report = kerntime.report(min(folder.glob("kerntime.ktrace*")))
    assert not report["trust"]["complete"]
    kept = min(scope_count(report, "step"), scope_count(report, "pass"))
    assert kept <= len(steps) + 1
    return (steps[-1] - steps[kept]) / 1e9 if kept < len(steps) else 0


def test_every_trace_opens_and_loses_less_than_a_second(kerntime, build):
    with ThreadPoolExecutor(8) as pool:
        losses = list(pool.map(lambda number: seconds_lost(kerntime, build, number), range(200 if IS_LONG else 8)))
    print(f"\n{len(losses)} kills lost {statistics.median(losses):.2f} s at the median and {max(losses):.2f} s at most")
    assert 0 < max(losses) < 1
