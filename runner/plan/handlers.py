"""Which handlers a notification reaches."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from runner.model.errors import KplayError, near_miss
from runner.model.source import position_of
from runner.model.tasks import Task


def handler_key(handler: Task) -> str:
    """Names a handler from one run to the next."""
    return handler.titled(handler.name or f"{handler.action} for {', '.join(handler.listen)}")


def _by_rising_rank(handlers: Sequence[Task]) -> Iterator[Task]:
    """Of two with one name, the one in the later list wins; within a list, the first."""
    for _, neighbours in groupby(handlers, key=lambda handler: id(handler.include_context)):
        yield from reversed(list(neighbours))


class HandlerIndex:
    """`name_of` gives a handler's name, rendered, or None if it has none yet."""

    def __init__(self, handlers: Sequence[Task], name_of: Callable[[Task], str | None]) -> None:
        self._named: dict[str, Task] = {}
        self._listening: dict[str, dict[object, Task]] = {}
        for handler in _by_rising_rank(handlers):
            name = name_of(handler)
            spellings = [name, handler.titled(name)] if name else []
            if name and handler.role:
                spellings.append(f"{handler.role.name} : {name}")
            self._named |= dict.fromkeys(spellings, handler)
            for topic in handler.listen:
                self._listening.setdefault(topic, {})[name or handler.position] = handler

    def reached_by(self, notification: str) -> list[Task]:
        """The handler of that name, and all that listen to it."""
        named = [self._named[notification]] if notification in self._named else []
        found = named + list(self._listening.get(notification, {}).values())
        if not found:
            raise KplayError(
                f"no handler `{notification}`{near_miss(notification, [*self._named, *self._listening])}",
                "A notification must match a handler's `name` or `listen`, letter for letter.",
                position_of(notification),
            )
        return found
