"""Scopes, recordings and reports of kerntime, a GPU profiler.

    with kerntime.scope("forward"):
        loss = model(batch)
    kerntime.frame()

Scopes and frames are recorded under `kerntime record`, inside `with kerntime.record()`, or when KERNTIME_OUTPUT names a
file. Otherwise they do nothing.
"""

from __future__ import annotations

from kerntime import _native, _notebook
from kerntime._command import Comparison, compare, export
from kerntime._native import flush, frame, scope
from kerntime._notebook import load_ipython_extension
from kerntime._recording import record
from kerntime._report import Report, report

__all__ = [
    "Comparison",
    "Report",
    "compare",
    "export",
    "flush",
    "frame",
    "load_ipython_extension",
    "record",
    "report",
    "scope",
]
__version__: str = _native.version

_notebook.join_running_shell()
