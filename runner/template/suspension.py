"""Lets plain functions wait for the event loop, as SQLAlchemy does: each asyncio task runs in a greenlet.

Jinja and all that calls it are synchronous. With this, a template can wait wherever it is rendered.
"""

import asyncio
from collections.abc import Awaitable, Coroutine, Generator
from typing import Any, TypeVar

from greenlet import getcurrent, greenlet

T = TypeVar("T")


class _TaskGreenlet(greenlet):
    pass


def can_suspend() -> bool:
    return isinstance(getcurrent(), _TaskGreenlet)


def suspend_for(awaitable: Awaitable[T]) -> T:
    """`await`, in a plain function."""
    steps, task = awaitable.__await__(), getcurrent().parent
    assert task is not None
    resume: Any = steps.send
    value = None
    while True:
        try:
            future = resume(value)
        except StopIteration as end:
            result: T = end.value
            return result
        try:
            resume, value = steps.send, task.switch(future)
        except BaseException as error:
            resume, value = steps.throw, error


class Suspendable(Coroutine[Any, Any, T]):
    """A coroutine, in which `suspend_for` works at any depth."""

    def __init__(self, coroutine: Coroutine[Any, Any, T]) -> None:
        self._coroutine = coroutine
        self._greenlet: greenlet | None = None

    def __await__(self) -> Generator[Any, None, T]:
        return self  # type: ignore[return-value]

    def __next__(self) -> Any:
        return self.send(None)

    def send(self, value: Any) -> Any:
        if self._greenlet is None:
            self._greenlet, value = _TaskGreenlet(suspend_for), self._coroutine
            self._greenlet.gr_context = getcurrent().gr_context
        return self._passed_on(self._greenlet.switch(value))

    def throw(self, *error: Any) -> Any:
        if not self._greenlet:  # It has not started, or has ended.
            return self._coroutine.throw(*error)
        return self._passed_on(self._greenlet.throw(*error))

    def close(self) -> None:
        if self._greenlet:
            self._greenlet.throw()
        self._coroutine.close()

    def _passed_on(self, value: Any) -> Any:
        if self._greenlet:
            return value
        raise StopIteration(value)


def suspendable_task(loop: asyncio.AbstractEventLoop, coroutine: Any, **options: Any) -> asyncio.Task[Any]:
    return asyncio.Task(Suspendable(coroutine), loop=loop, **options)


class RenderLock:
    """Other hosts may run during any render. This keeps them out of a cache that one is filling."""

    def __init__(self) -> None:
        self._lock = asyncio.Lock()

    def __enter__(self) -> None:
        suspend_for(self._lock.acquire())

    def __exit__(self, *_: object) -> None:
        self._lock.release()
