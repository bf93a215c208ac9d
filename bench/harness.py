"""What each area's benchmark script uses: where the build is, and how to hand in a figure."""

import json
import os
import statistics
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("KERNTIME_BUILD", ROOT / "build")).resolve()
KERNTIME = BUILD / "bin" / "kerntime"


def publish(name: str, value: float | None, budget: float | None, note: str) -> None:
    """A value of None was not measured, and the note says why; otherwise the note gives the baseline beside it."""
    ok = None if value is None or budget is None else value <= budget
    print(json.dumps({"name": name, "value": value, "budget": budget, "ok": ok, "note": note}), flush=True)


def interleave(rounds: int, **sides: Callable[[], float]) -> dict[str, list[float]]:
    """Measures every side once in each round, starting from a different one each time."""
    names = list(sides)
    samples: dict[str, list[float]] = {name: [] for name in names}
    for number in range(rounds):
        first = number % len(names)
        for name in names[first:] + names[:first]:
            samples[name].append(sides[name]())
    return samples


def median_ratio(ours: list[float], theirs: list[float]) -> float:
    """The median over rounds, so that each ratio is of two figures from the same moment."""
    return statistics.median(a / b for a, b in zip(ours, theirs, strict=True))
