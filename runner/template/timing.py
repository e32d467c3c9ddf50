"""What a template raises when it is rendered ahead of a task that it depends on."""

from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")


class NotYetKnown(BaseException):
    """The value depends on a task that has not run yet. Not an Exception, so no template can swallow it."""


async def unblocked(function: Callable[..., T], *args: Any) -> T:
    return function(*args)
