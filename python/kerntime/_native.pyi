from collections.abc import Callable
from typing import Any, TypeVar, final

_Function = TypeVar("_Function", bound=Callable[..., Any])

version: str

@final
class scope:
    """Names a block, or as a decorator a function, and the GPU work that it launches."""

    def __new__(cls, name: str, /) -> scope: ...
    def __enter__(self) -> None: ...
    def __exit__(self, *exception: object) -> None: ...
    def __call__(self, function: _Function, /) -> _Function: ...

def frame() -> None:
    """Ends a frame or a step, and begins the next."""

def flush() -> None:
    """Writes the scopes that have ended to the trace, now."""

def finish() -> None:
    """Completes the trace."""

def suspend(outermost: scope, /) -> list[scope]:
    """Leaves a scope and those that are open inside it. Returns the latter, innermost first."""

def report(
    paths: tuple[bytes, ...], from_ns: int, to_ns: int, within: str | None, filter: str | None, budget_ns: int, /
) -> bytes: ...
