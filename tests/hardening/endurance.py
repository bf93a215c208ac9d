"""What the hardening tests share. `make endurance` runs them at full length, and shows the figures that they print."""

import csv
import os
from pathlib import Path

IS_LONG = bool(os.environ.get("KERNTIME_ENDURANCE"))


def workload(build, mode, steps):
    return [build / "tests" / "workload", mode, str(steps)]


def children_of(process):
    return [int(child) for child in Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()]


def scope_count(report, name):
    return sum(scope["count"] for scope in report["scopes"] if scope["name"] == name)


def events(kerntime):
    kerntime("export", "-o", "events.csv")
    with open(kerntime.folder / "events.csv") as table:
        yield from csv.DictReader(table)
