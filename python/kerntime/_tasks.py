"""Scopes in asyncio. A task is in its scopes while it runs, and not while it waits and other tasks have the thread.

asyncio has no hook for a switch of tasks, but every step of one is scheduled by its loop's call_soon. So a loop on
which a task enters a scope gets a call_soon of ours, which wraps the steps.
"""

from __future__ import annotations

import asyncio
import contextlib
import types
import weakref
from collections.abc import Callable
from typing import Any

from kerntime._native import innermost_task, resume_task, scope, suspend_task

suspended: weakref.WeakKeyDictionary[Any, list[scope]] = weakref.WeakKeyDictionary()


def is_running(task: asyncio.Task[Any]) -> bool:
    """A task that is starting an eager one runs too, though it is not the current one."""
    return task is asyncio.current_task(task.get_loop()) or getattr(task.get_coro(), "cr_running", False)


def suspend_waiting(just_stopped: object = None) -> None:
    """Suspends the scopes of the tasks that are not running. If one stopped unseen, its scopes get no time."""
    while (task := innermost_task()) and not is_running(task):
        suspended[task] = suspend_task(task, task is just_stopped)


class Watcher:
    """Sees each step of one loop's tasks begin and end."""

    def __init__(self, loop: Any) -> None:
        self.loop = loop
        self.loop_call_soon, self.loop_create_task = loop.call_soon, loop.create_task
        self.stepping: object = None  # the task whose step we will see end
        with contextlib.suppress(AttributeError):
            loop.call_soon, loop.create_task, loop._kerntime_watcher = self.call_soon, self.create_task, self

    def call_soon(self, callback: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        task = getattr(callback, "__self__", None)
        if not isinstance(task, asyncio.Task):
            return self.loop_call_soon(callback, *arguments, **keywords)
        # Bound to the task, by which asyncio's debug mode names a slow step.
        return self.loop_call_soon(types.MethodType(step, task), self, callback, *arguments, **keywords)

    def create_task(self, *arguments: Any, **keywords: Any) -> Any:
        """An eager task takes its first step in here."""
        task = self.loop_create_task(*arguments, **keywords)
        suspend_waiting(task)
        return task

    def follow(self, task: object) -> None:
        """For a step that was scheduled before the loop was watched. Only asyncio's own loops let us come next."""
        self.stepping = task
        if isinstance(self.loop, asyncio.BaseEventLoop):
            self.loop._ready.appendleft(asyncio.Handle(self.end_step, (task,), self.loop))  # type: ignore[attr-defined]
        else:
            self.loop_call_soon(self.end_step, None)

    def end_step(self, task: object) -> None:
        self.stepping = None
        suspend_waiting(task)


def step(task: Any, watcher: Watcher, callback: Callable[..., Any], *arguments: Any) -> None:
    suspend_waiting()
    watcher.stepping = task
    if scopes := suspended.pop(task, None):
        resume_task(task, scopes)
    try:
        callback(*arguments)
    finally:
        watcher.end_step(task)


def watch(loop: Any) -> object:
    """Called as a scope is entered while a loop runs. Returns the task that it belongs to, or None."""
    task = asyncio.current_task(loop)
    watcher = getattr(loop, "_kerntime_watcher", None) or Watcher(loop)
    if task is not watcher.stepping:
        suspend_waiting()
        if task:
            watcher.follow(task)
    return task
