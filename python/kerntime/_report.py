"""kerntime.report."""

from __future__ import annotations

import html
import json
import math
import os
from typing import NamedTuple

from kerntime import _native
from kerntime._results import Results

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

    def versions(self) -> list[tuple[int, int]]:
        return [(status.st_size, status.st_mtime_ns) for status in map(os.stat, self.paths)]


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
            if self._request is None or self._request.versions() != self._versions:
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
    path: str | os.PathLike[str],
    *more_paths: str | os.PathLike[str],
    from_ns: float = 0,
    to_ns: float | None = None,
    within: str | None = None,
    filter: str | None = None,
    budget_ns: float | None = None,
    step: str | None = None,
) -> Report:
    """What `kerntime report --format json` gives, with the options of the same names.

    A path is any trace that kerntime reads, or a folder of them; several are merged.
    Raises OSError if one cannot be read, and ValueError if it is no trace.
    """
    if from_ns < 0 or (to_ns is not None and to_ns <= from_ns):
        raise ValueError("from_ns must be 0 or more, and to_ns later than that")
    if budget_ns is not None and budget_ns <= 0:
        raise ValueError("budget_ns must be more than 0")
    paths = tuple(os.fsencode(os.path.abspath(each)) for each in (path, *more_paths))
    start, end, budget = (math.ceil(time or 0) for time in (from_ns, to_ns, budget_ns))
    title = os.path.basename(paths[0]).decode(errors="replace")
    made = Report()
    made._fill(Request(paths, start, end, within, filter, budget, step, title))
    return made
