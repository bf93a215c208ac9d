"""How far the unchanged replay misses the measured time, on every reference trace."""

import json
import os
import subprocess
from pathlib import Path

from harness import KERNTIME, ROOT, publish

REFERENCE = Path(os.environ.get("KERNTIME_TRACES", ROOT.parent / "shared" / "traces"))


def error_of(path: Path) -> float | None:
    done = subprocess.run([KERNTIME, "report", "--format", "json", path], capture_output=True, check=True)
    error = json.loads(done.stdout)["trust"]["replay_error"]
    return None if error is None else abs(float(error))


def main() -> None:
    paths = [*REFERENCE.glob("*/*.json.gz"), *REFERENCE.glob("*/*.ktrace"), *ROOT.glob("tests/data/cases/*.json.gz")]
    errors = {path.name: error for path in paths if (error := error_of(path)) is not None}
    worst = max(errors, key=lambda name: errors[name])
    publish("replay_error", errors[worst], 0.01, f"the largest of {len(errors)} traces, in {worst}", least=-1)


if __name__ == "__main__":
    main()
