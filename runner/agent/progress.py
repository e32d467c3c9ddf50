"""Lets a module say what it is waiting for, while it waits."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

_listeners: list[Callable[[str], None]] = []


def say(text: str) -> None:
    """The user sees this as a line of its own, so say each wait once, and quote no argument."""
    for listener in _listeners[-1:]:
        listener(text)


@contextmanager
def sent_to(listener: Callable[[str], None]) -> Iterator[None]:
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.pop()
