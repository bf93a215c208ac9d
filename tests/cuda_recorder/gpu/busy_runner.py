"""Runs the programs of busy_programs.py, each a function from a set of fixes to a step.

usage: busy_runner.py run NAME         unfixed, for a recorder to watch
       busy_runner.py measure NAME...  print the milliseconds of a step with each subset of the fixes, as JSON

Several runners may share a GPU: they warm up together, and are timed alone.
"""

import contextlib
import fcntl
import gc
import itertools
import json
import os
import runpy
import statistics
import sys
import time
from pathlib import Path

import torch

PROGRAMS = {}


def program(**fixes):
    def register(build):
        PROGRAMS[build.__name__] = (build, fixes)
        return build

    return register


@contextlib.contextmanager
def turn(how):
    with open(__file__) as file:
        fcntl.flock(file, how)
        yield
        torch.cuda.empty_cache()


def repeat(step, count):
    """Milliseconds a step, with one wait at the end."""
    start = time.perf_counter()
    for _ in range(count):
        result = step()
    getattr(result, "block_until_ready", torch.cuda.synchronize)()
    return (time.perf_counter() - start) * 1e3 / count


def measure(build, fixes):
    with turn(fcntl.LOCK_SH):
        step = build(set(fixes))
        with contextlib.suppress(torch.OutOfMemoryError):
            repeat(step, 1)
    with turn(fcntl.LOCK_EX):
        repeat(step, 2)
        return round(statistics.median(repeat(step, 3) for _ in range(3)), 2)


def main(mode, *names):
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    runpy.run_path(str(Path(__file__).with_name("busy_programs.py")), {"program": program})
    for name in names:
        build, fixes = PROGRAMS[name]
        if mode == "run":
            with turn(fcntl.LOCK_EX):
                repeat(build(set()), 12)
            continue
        for count in range(len(fixes) + 1):
            for subset in itertools.combinations(fixes, count):
                print(json.dumps([name, "+".join(subset), measure(build, subset)]), flush=True)
                gc.collect()


if __name__ == "__main__":
    main(*sys.argv[1:])
