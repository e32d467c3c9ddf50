"""When a template may run: ahead of earlier tasks, and on the event loop."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")

_on_loop = ContextVar("on_loop", default=False)


class NotYetKnown(BaseException):
    """The value depends on a task that has not run yet. Not an Exception, so no template can swallow it."""


class _WouldBlock(BaseException):
    pass


def about_to_block() -> None:
    """Call before slow work, and before its first side effect."""
    if _on_loop.get():
        raise _WouldBlock


async def unblocked(function: Callable[..., T], *args: Any) -> T:
    """Call `function` here and now; if it reaches something slow, call it afresh in a thread."""
    token = _on_loop.set(True)
    try:
        return function(*args)
    except _WouldBlock:
        pass
    finally:
        _on_loop.reset(token)
    import asyncio

    return await asyncio.to_thread(function, *args)
