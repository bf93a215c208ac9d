"""Runs bench/AREA/measure.py for every area, or for those named, prints the figures and writes build/bench.json.

The status is 1 if a script fails, a budget is missed, or a value cannot be right.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from harness import BUILD

HERE = Path(__file__).resolve().parent


def show(row: dict[str, Any]) -> None:
    value = "not measured" if row["value"] is None else f"{row['value']:.4g}"
    budget = "" if row["budget"] is None else f"<= {row['budget']:g}"
    print(f"{row['name']:<34} {value:>12} {budget:<8} {row['verdict'] or '':<5}  {row['note']}", flush=True)


def main(areas: list[str]) -> int:
    scripts = [HERE / area / "measure.py" for area in areas] or sorted(HERE.glob("*/measure.py"))
    rows = []
    status = 0
    for script in scripts:
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join([str(HERE), os.environ.get("PYTHONPATH", "")])}
        result = subprocess.run([sys.executable, script], env=environment, stdout=subprocess.PIPE, check=False)
        for line in result.stdout.splitlines():
            rows.append(json.loads(line))
            show(rows[-1])
        if result.returncode:
            print(f"{script} failed with status {result.returncode}", file=sys.stderr)
            status = 1
    (BUILD / "bench.json").write_text(json.dumps(rows, indent=1) + "\n")
    if failed := [row["name"] for row in rows if row["ok"] is False]:
        print(f"over budget or wrong: {', '.join(failed)}", file=sys.stderr)
        status = 1
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
