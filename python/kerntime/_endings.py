"""Saves a process's scopes before the endings that run no exit handler.

A pool terminates its workers as soon as it has their results, and kerntime installs no signal handler. So a worker
writes its scopes before it tells another process anything.
"""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Callable
from typing import Any

from kerntime import _native

# Queues, pipes, pools and executors all send through the first.
_MESSAGES = [
    ("multiprocessing.connection", "Connection", "_send_bytes"),
    ("multiprocessing.synchronize", "Event", "set"),
    ("multiprocessing.queues", "JoinableQueue", "task_done"),
]


def _precede(owner: object, name: str, save: Callable[[], None]) -> None:
    original = getattr(owner, name, None)
    if original is None or hasattr(original, "kerntime_saves"):  # a forked child has its parent's
        return

    @functools.wraps(original)
    def saving(*arguments: Any, **keywords: Any) -> Any:
        save()
        return original(*arguments, **keywords)

    saving.__dict__["kerntime_saves"] = True
    setattr(owner, name, saving)


def arrange(first_process: int) -> bool:
    """Called as a process's profiler starts, with the id of the one that imported kerntime. True in a worker."""
    _precede(os, "_exit", _native.finish)
    _precede(os, "execv", _native.flush)
    _precede(os, "execve", _native.flush)
    multiprocessing = sys.modules.get("multiprocessing")
    if not (multiprocessing and multiprocessing.parent_process()):
        return os.getpid() != first_process
    for module, owner, name in _MESSAGES:
        _precede(getattr(sys.modules.get(module), owner, None), name, _native.flush)
    return True
