"""What a scope costs in Python, beside a `with` block of the interpreter's own that does next to nothing."""

import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import median

from harness import BUILD, KERNTIME, interleave, median_ratio, publish

ROUNDS = 5
COUNT = 200_000

# The time is the calling thread's own, so the profiler's writer thread is not in it.
PROGRAM = """
import contextlib, kerntime, time, timeit
held, nothing = kerntime.scope("step"), contextlib.nullcontext()
decorated = held(lambda: None)
with held: pass
print(timeit.timeit({statement!r}, globals=globals(), timer=time.thread_time_ns, number={count}) / {count})
"""


def cost_ns(statement: str, trace: Path | None) -> float:
    environment = {**os.environ, "PYTHONPATH": str(BUILD / "python"), "KERNTIME_OUTPUT": str(trace or "")}
    program = PROGRAM.format(statement=statement, count=COUNT)
    cost = float(subprocess.check_output([sys.executable, "-c", program], env=environment))
    if trace:
        report = json.loads(subprocess.check_output([KERNTIME, "report", "--format", "json", trace]))
        if report["scopes"][0]["count"] != COUNT + 1:
            raise SystemExit(f"'{statement}' lost scopes: {report['trust']}")
    return cost


def main(trace: Path) -> None:
    sides = {
        "scope": partial(cost_ns, "with kerntime.scope('step'): pass", trace),
        "held_scope": partial(cost_ns, "with held: pass", trace),
        "decorated_call": partial(cost_ns, "decorated()", trace),
        "unrecorded_scope": partial(cost_ns, "with kerntime.scope('step'): pass", None),
    }
    costs = interleave(ROUNDS, nothing=partial(cost_ns, "with nothing: pass", None), **sides)
    for side in sides:
        note = f"{median(costs[side]):.0f} ns; contextlib.nullcontext {median(costs['nothing']):.0f} ns"
        publish(f"python_{side}_vs_null", median_ratio(costs[side], costs["nothing"]), None, note)


if __name__ == "__main__":
    if not (BUILD / "python" / "kerntime").exists():
        publish("python_scope_vs_null", None, None, "the Python module is not built")
        sys.exit()
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder) / "bench.ktrace")
