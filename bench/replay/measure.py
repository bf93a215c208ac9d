"""How far the unchanged replay misses the measured time, and a predicted saving the real one."""

import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import KERNTIME, ROOT, publish

REFERENCE = Path(os.environ.get("KERNTIME_TRACES", ROOT.parent / "shared" / "traces"))


def report(path: Path) -> Any:
    return json.loads(subprocess.check_output([KERNTIME, "report", "--format", "json", path]))


def error_of(path: Path) -> float | None:
    error = report(path)["trust"]["replay_error"]
    return None if error is None else abs(float(error))


def share_of(found: Any, finding: str) -> float:
    return float(sum(each["share"] for each in found["findings"] if each["id"] == finding))


def savings() -> Iterator[tuple[str, str, float, float]]:
    """Each fix's name and finding, with its predicted and its measured share of the time."""
    for case, truth in json.loads((REFERENCE / "planted" / "truth.json").read_text()).items():
        if truth["saved_ns"]:
            found, finding = report(REFERENCE / "planted" / f"{case}.slow.json.gz"), truth["first_finding"]
            yield case, finding, share_of(found, finding), truth["saved_ns"] / found["devices"][0]["steady"]["span_ns"]
    for program, truth in json.loads((REFERENCE / "programs" / "truth.json").read_text()).items():
        found, step_ms = report(REFERENCE / "programs" / f"{program}.ktrace"), truth["step_ms"]
        for fix, finding in truth["findings"].items():
            if finding:
                yield fix, finding, share_of(found, finding), 1 - step_ms[fix] / step_ms[""]


def main() -> None:
    paths = [*REFERENCE.glob("*/*.json.gz"), *REFERENCE.glob("*/*.ktrace"), *ROOT.glob("tests/data/cases/*.json.gz")]
    errors = {path.name: error for path in paths if (error := error_of(path)) is not None}
    worst = max(errors, key=lambda name: errors[name])
    publish("replay_error", errors[worst], 0.01, f"the largest of {len(errors)} traces, in {worst}", least=-1)
    for fix, finding, predicted, measured in savings() if REFERENCE.is_dir() else ():
        publish(f"saving_{fix}", predicted / measured, None, f"{finding}: {predicted:.1%} against {measured:.1%}", -1)


if __name__ == "__main__":
    main()
