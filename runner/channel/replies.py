"""Checks the shape of what an agent sends. A node may be broken, or in other hands."""

from typing import Any, TypeVar

from runner.agent.result import Result
from runner.agent.runtime.frames import Message, ProtocolError, from_json

T = TypeVar("T")

_BLANK = vars(Result(remedy=""))


def field(message: Message, name: str, kind: type[T], default: T | None = None) -> T:
    value = message.get(name)
    if value is None:
        value = default
    if not isinstance(value, kind):
        raise ProtocolError(f"a `{name}` that is no {kind.__name__}")
    return value


def texts(message: Message, name: str) -> list[str]:
    values: list[Any] = field(message, name, list, [])
    if not all(isinstance(value, str) for value in values):
        raise ProtocolError(f"`{name}` that are not text")
    return values


def result_in(message: Message) -> Result:
    fields = from_json(message["data"])
    for name, blank in _BLANK.items():
        if name in fields:
            field(fields, name, type(blank))
    texts(fields, "warnings")
    for diff in fields.get("diffs", ()):
        if not isinstance(diff, dict) or not all(isinstance(text, str) for text in diff.values()):
            raise ProtocolError("a diff that is not text")
    return Result.from_wire(fields)
