"""kerntime.report."""

from __future__ import annotations

import html
import json
import math
import os
import warnings
from typing import NamedTuple

from kerntime import _native
from kerntime._command import DEFAULT_TRACE, AnyPath, resolve
from kerntime._results import Results

_SIDES = ("auto", "host", "gpu")
_FRAME = '<iframe sandbox="allow-scripts" title="kerntime" style="width: 100%; height: 760px; border: 0" srcdoc="{}">'


class Request(NamedTuple):
    paths: tuple[bytes, ...]
    from_ns: int = 0
    to_ns: int = 0
    within: str | None = None
    filter: str | None = None
    budget_ns: int = 0
    step: str | None = None
    title: str | None = None
    frame: int = -1
    scopes_on: int = 0
    peak_bandwidth: float = 0
    peak_flops: float = 0
    full: bool = False

    def versions(self) -> list[tuple[int, int]]:
        return [(status.st_size, status.st_mtime_ns) for status in (os.stat(os.fsdecode(path)) for path in self.paths)]


class Report(Results):
    """The JSON report as a dict, which shows itself as the page in a notebook and as text in a terminal."""

    _request: Request | None = None
    _versions: list[tuple[int, int]]
    _page: str | None = None

    def _fill(self, request: Request) -> None:
        self._versions = request.versions()  # also for FileNotFoundError and its like
        data, text = _native.report(*request, False)
        self.update(json.loads(data))
        self.text, self._request = text.decode(), request

    def page(self) -> str:
        """The HTML report. It is made when first asked for, so the trace must still be there, unchanged."""
        if self._page is None:
            if self._request is None:
                raise OSError("the report is empty until its recording has ended")
            if self._request.versions() != self._versions:
                raise OSError("the trace has changed since this report was made")
            self._page = _native.report(*self._request, True)[0].decode()
        return self._page

    def _repr_html_(self) -> str | None:
        """In a frame of its own, so that neither its style nor its script meets the notebook's."""
        try:
            return _FRAME.format(html.escape(self.page())) + "</iframe>"
        except OSError:
            return None


def report(
    path: AnyPath = DEFAULT_TRACE,
    *more_paths: AnyPath,
    from_ns: float = 0,
    to_ns: float | None = None,
    within: str | None = None,
    filter: str | None = None,
    budget_ns: float | None = None,
    step: str | None = None,
    frame: int | None = None,
    scopes_on: str = "auto",
    peak_bandwidth: float | None = None,
    peak_flops: float | None = None,
    full: bool = False,
) -> Report:
    """What `kerntime report --format json` gives, with the options of the same names.

    A path is any trace that kerntime reads, or a folder of them; several are merged. Peaks are for each second.
    Raises OSError if one cannot be read, and ValueError if it is no trace.
    """
    if from_ns < 0 or (to_ns is not None and to_ns <= from_ns):
        raise ValueError("from_ns must be 0 or more, and to_ns later than that")
    for name, amount in (("budget_ns", budget_ns), ("peak_bandwidth", peak_bandwidth), ("peak_flops", peak_flops)):
        if amount is not None and not 0 < amount < math.inf:
            raise ValueError(f"{name} must be more than 0")
    for name, glob in (("within", within), ("filter", filter), ("step", step)):
        if not isinstance(glob, (str, type(None))):
            raise TypeError(f"{name} must be a name, in which * matches any text, and not {glob!r}")
    if frame is not None and frame < 0:
        raise ValueError("frame must be 0 or more")
    if scopes_on not in _SIDES:
        raise ValueError(f"scopes_on must be one of {', '.join(_SIDES)}")
    paths = tuple(os.fsencode(resolve(each)) for each in (path, *more_paths))
    start, end, budget = (math.ceil(min(time or 0, 2**62)) for time in (from_ns, to_ns, budget_ns))
    title = os.path.basename(paths[0]).decode(errors="replace")
    request = Request(paths, start, end, within, filter, budget, step, title, -1 if frame is None else frame)
    made = Report()
    made._fill(
        request._replace(
            scopes_on=_SIDES.index(scopes_on), peak_bandwidth=peak_bandwidth or 0, peak_flops=peak_flops or 0, full=full
        )
    )
    if filter is not None and not any(made[table] for table in ("operations", "calls", "scopes")):
        complaint = f"the filter {filter!r} matches no operation, call or scope; it must match a whole name"
        warnings.warn(f"{complaint}, as '*gemm*' does", RuntimeWarning, stacklevel=2)
    return made
