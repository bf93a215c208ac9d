from collections.abc import Callable
from typing import Any, TypeVar, final

_Function = TypeVar("_Function", bound=Callable[..., Any])

version: str

@final
class scope:
    """Names a block, or as a decorator a function, and the GPU work that it launches."""

    def __new__(cls, name: str, /) -> scope: ...
    def __copy__(self) -> scope: ...
    def __enter__(self) -> None: ...
    def __exit__(self, *exception: object) -> None: ...
    def __call__(self, function: _Function, /) -> _Function: ...

def scope_at(name: str, file: bytes, function: bytes, line: int, /) -> scope:
    """Unpickles a scope."""

def make_folder() -> tuple[bytes, int, int]:
    """A temporary folder, and what watches it."""

def remove_folder(path: bytes, watcher: int, lifeline: int, /) -> None: ...
def mark_failed(path: bytes, /) -> None: ...
def frame() -> None:
    """Ends a frame or a step, and begins the next."""

def flush() -> None:
    """Writes the scopes that have ended to the trace, now."""

def finish() -> None:
    """Completes the trace."""

def suspend(outermost: scope, /) -> list[scope]:
    """Leaves a scope and those that are open inside it. Returns the latter, innermost first."""

def innermost_task() -> Any:
    """The asyncio task that entered the thread's innermost scope, or None."""

def suspend_task(task: object, is_timed: bool, /) -> list[scope]:
    """Ends the innermost scopes as far as they are the task's, with a time or as invalid, and returns them."""

def resume_task(task: object, scopes: list[scope], /) -> None:
    """Begins again what suspend_task returned."""

def report(
    paths: tuple[bytes, ...],
    from_ns: int,
    to_ns: int,
    within: str | None,
    filter: str | None,
    budget_ns: int,
    step: str | None,
    title: str | None,
    frame: int,
    scopes_on: int,
    peak_bandwidth: float,
    peak_flops: float,
    full: bool,
    wants_page: bool,
    /,
) -> tuple[bytes, bytes]:
    """The report as JSON or as the page, and as text."""

def begin_capture(path: bytes, /) -> None:
    """Records scopes into a trace until end_capture, unless they are being recorded already."""

def end_capture() -> None: ...
