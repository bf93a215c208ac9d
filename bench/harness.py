"""What each area's benchmark script uses: where the build is, and how to hand in a figure."""

import json
import math
import os
import statistics
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("KERNTIME_BUILD", ROOT / "build")).resolve()
KERNTIME = BUILD / "bin" / "kerntime"

# Nothing is quicker than its own floor, by more than the noise.
LEAST_OVER_FLOOR = 0.9
# A GPU scope does all that a host scope does, though the processor may overlap most of that with the driver's calls.
LEAST_HOST_SCOPES = 0.2


def publish(name: str, value: float | None, budget: float | None, note: str, least: float = 0) -> None:
    """A value of None was not measured, and the note says why; otherwise the note gives the baseline beside it.

    A value that is not a finite number above `least` cannot be right, and fails as one over its budget does.
    """
    if value is None:
        verdict = None
    elif not least < value < math.inf:
        verdict = "WRONG"
        note = f"{value:.4g} cannot be right, as it must be finite and above {least:g}; {note}"
        value = value if math.isfinite(value) else None
    else:
        verdict = None if budget is None else "ok" if value <= budget else "OVER"
    ok = None if verdict is None else verdict == "ok"
    row = {"name": name, "value": value, "budget": budget, "ok": ok, "verdict": verdict, "note": note}
    print(json.dumps(row), flush=True)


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
