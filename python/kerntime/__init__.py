"""Scopes, frames and reports of kerntime, a GPU profiler.

    with kerntime.scope("forward"):
        loss = model(batch)
    kerntime.frame()

Scopes and frames are recorded under `kerntime record`, or when KERNTIME_OUTPUT names a file. Otherwise they do nothing.
"""

from __future__ import annotations

import json
import math
import os
from typing import Any

from kerntime import _native
from kerntime._native import flush, frame, scope

__all__ = ["flush", "frame", "report", "scope"]
__version__: str = _native.version


def report(
    path: str | os.PathLike[str],
    *more_paths: str | os.PathLike[str],
    from_ns: float = 0,
    to_ns: float | None = None,
    within: str | None = None,
    filter: str | None = None,
    budget_ns: float | None = None,
    step: str | None = None,
) -> dict[str, Any]:
    """What `kerntime report --format json` gives, with the options of the same names.

    A path is a .ktrace, another profiler's file (gzipped or not), or a folder of them; several are merged.
    Raises OSError if one cannot be read, and ValueError if it is no trace.
    """
    if from_ns < 0 or (to_ns is not None and to_ns <= from_ns):
        raise ValueError("from_ns must be 0 or more, and to_ns later than that")
    if budget_ns is not None and budget_ns <= 0:
        raise ValueError("budget_ns must be more than 0")
    paths = (path, *more_paths)
    for each in paths:
        os.stat(each)  # for FileNotFoundError and its like
    start, end, budget = (math.ceil(time or 0) for time in (from_ns, to_ns, budget_ns))
    text = _native.report(tuple(map(os.fsencode, paths)), start, end, within, filter, budget, step)
    result: dict[str, Any] = json.loads(text)
    return result
