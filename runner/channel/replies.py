"""Checks the shape of what an agent sends. A node may be broken, or in other hands."""

from typing import Any, TypeVar

from runner.agent.protocol.frames import Message, ProtocolError, from_json
from runner.agent.result import Result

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


def done_in(message: Message) -> Message:
    """With every field that any request's `done` has."""
    lists = {name: texts(message, name) for name in ("pending_handlers", "notices", "units", "overdue")}
    if len(lists["overdue"]) not in (0, 2):
        raise ProtocolError("an `overdue` that is no namespace and run")
    failure = field(message, "failure", dict, {})
    return lists | {
        "holder": field(message, "holder", str, ""),
        "orphan": field(message, "orphan", bool, False),
        "failure": _result(failure) if failure else None,
    }


def result_in(message: Message) -> Result:
    result = _result(from_json(message["data"]))
    if result.unproven:
        _result(field(result.unproven, "failure", dict))
        field(result.unproven, "for_lack_of_room", bool)
    return result


def _result(fields: Message) -> Result:
    for name, blank in _BLANK.items():
        if name in fields:
            field(fields, name, type(blank))
    texts(fields, "warnings")
    for diff in fields.get("diffs", ()):
        if not isinstance(diff, dict) or not all(isinstance(text, str) for text in diff.values()):
            raise ProtocolError("a diff that is not text")
    return Result.from_wire(fields)
