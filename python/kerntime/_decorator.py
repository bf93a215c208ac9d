"""scope as a decorator. A generator or a coroutine is in its scope while it runs, and not while it is suspended."""

from __future__ import annotations

import functools
import inspect
import sys
import types
from collections.abc import AsyncGenerator, Callable, Generator
from typing import Any

from kerntime._native import scope, suspend


class Stepper:
    """Runs one generator or coroutine step by step. The scopes that it has open are suspended with it."""

    def __init__(self, named: scope) -> None:
        self.own = named.__copy__()
        self.inner: list[scope] = []

    def step(self, resume: Callable[[Any], Any], value: Any) -> Any:
        self.own.__enter__()
        try:
            for inner in reversed(self.inner):
                inner.__enter__()
            return resume(value)
        finally:
            self.inner = suspend(self.own)

    @types.coroutine
    def run(self, steps: Any) -> Generator[Any, Any, Any]:
        """As `yield from steps` or `await steps`."""
        resume = steps.send
        passing: list[Any] = [None]  # a name would keep a batch alive after the program has let it go
        while True:
            try:
                passing.append(self.step(resume, passing.pop()))
            except StopIteration as stop:
                return stop.value
            try:
                passing.append((yield passing.pop()))
                resume = steps.send
            except GeneratorExit:
                self.step(lambda _: steps.close(), None)
                raise
            except BaseException as error:
                passing.append(error)
                resume = steps.throw


def start_unseen(items: AsyncGenerator[Any, Any]) -> Any:
    """The first step of a generator that its wrapper closes. An event loop that knew of both would close it twice."""
    hooks = sys.get_asyncgen_hooks()
    sys.set_asyncgen_hooks(None, lambda _: None)
    try:
        return items.asend(None)
    finally:
        sys.set_asyncgen_hooks(*hooks)


def decorate(named: scope, function: Any) -> Any:
    if isinstance(function, (staticmethod, classmethod)):
        return type(function)(decorate(named, function.__func__))
    if isinstance(function, type) or not callable(function):
        raise TypeError(f"{named!r} decorates a function, not {function!r}")
    own = named.__copy__()

    def call(*arguments: Any, **keywords: Any) -> Any:
        with own:
            return function(*arguments, **keywords)

    def generate(*arguments: Any, **keywords: Any) -> Generator[Any, Any, Any]:
        return (yield from Stepper(own).run(function(*arguments, **keywords)))

    async def wait(*arguments: Any, **keywords: Any) -> Any:
        return await Stepper(own).run(function(*arguments, **keywords))

    async def stream(*arguments: Any, **keywords: Any) -> AsyncGenerator[Any, Any]:
        stepper, items = Stepper(own), function(*arguments, **keywords)
        passing = [start_unseen(items)]
        while True:
            try:
                passing.append(await stepper.run(passing.pop()))
            except StopAsyncIteration:
                return
            try:
                passing.append(items.asend((yield passing.pop())))
            except GeneratorExit:
                await stepper.run(items.aclose())
                raise
            except BaseException as error:
                passing.append(items.athrow(error))

    if getattr(getattr(function, "__code__", None), "co_flags", 0) & inspect.CO_ITERABLE_COROUTINE:
        return functools.wraps(function)(types.coroutine(generate))
    wrappers: list[tuple[Callable[[Any], bool], Callable[..., Any]]] = [
        (inspect.isgeneratorfunction, generate),
        (inspect.iscoroutinefunction, wait),
        (inspect.isasyncgenfunction, stream),
    ]
    return functools.wraps(function)(next((wrapper for suits, wrapper in wrappers if suits(function)), call))
