"""Turns what a playbook wrote into the type that a parameter declares, as leniently as Ansible."""

import json
import os
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from runner.agent.spelling import near_miss

HostPath = Annotated[str, "path"]  # `~` and `$VAR` are expanded on the node.

_LARGEST = 2**63
_OUT_OF_RANGE = "is out of range: a number must lie between -2**63 and 2**63"
_TRUE = {"y", "yes", "on", "1", "1.0", "true", "t"}
_FALSE = {"n", "no", "off", "0", "0.0", "false", "f"}


def to_bool(value: object) -> bool:
    word = str(value).strip().lower()
    if word not in _TRUE | _FALSE:
        raise ValueError(f"must be true or false, not {value!r}")
    return word in _TRUE


def _to_float(value: Any) -> float:
    try:
        number = float(value)
    except OverflowError:
        raise ValueError(_OUT_OF_RANGE) from None
    except (TypeError, ValueError):
        raise ValueError(f"must be a number, not {value!r}") from None
    if number != number:  # NaN
        raise ValueError(f"must be a number, not {value!r}")
    if abs(number) > _LARGEST:
        raise ValueError(_OUT_OF_RANGE)
    return number


def _to_int(value: Any) -> int:
    number = _to_float(value)
    if not number.is_integer():
        raise ValueError(f"must be a whole number, not {value!r}")
    try:
        return int(value)  # Exact, where a float would round.
    except ValueError:
        return int(number)


def _to_list(value: object) -> list[Any]:
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, dict):
        raise ValueError("must be a list, not a mapping")
    return str(value).split(",") if value != "" else []


def _to_dict(value: object) -> dict[str, Any]:
    if isinstance(value, dict):
        return value
    if isinstance(value, str) and value.lstrip().startswith("{"):
        return dict(json.loads(value))
    if isinstance(value, str) and "=" in value:
        import shlex

        words = shlex.shlex(value, posix=True)
        words.whitespace, words.whitespace_split, words.commenters = ", \t\n", True, ""
        return {key: text for key, _, text in (word.partition("=") for word in words)}
    raise ValueError(f"must be a mapping, not {value!r}")


def to_choice(value: object, choices: tuple[Any, ...]) -> Any:
    for choice in choices:
        # YAML reads an unquoted `yes` as a boolean, even where it is one choice among words.
        spellings = (_TRUE if value else _FALSE) if isinstance(value, bool) else {str(value)}
        if str(choice) in spellings or choice is value:
            return choice
    names = [str(choice) for choice in choices]
    raise ValueError(f"must be one of {', '.join(names)}, not {value!r}{near_miss(value, names)}")


_SIMPLE: dict[object, Any] = {str: str, bool: to_bool, int: _to_int, float: _to_float, dict: _to_dict}


def without_none(kind: Any) -> Any:
    if get_origin(kind) in (Union, UnionType):
        (kind,) = (member for member in get_args(kind) if member is not NoneType)
    return kind


def is_choice(kind: Any) -> bool:
    return get_origin(without_none(kind)) is Literal


def convert(value: Any, kind: Any, expand_paths: bool) -> Any:
    """Raises ValueError with the end of a sentence that starts with the parameter's name."""
    kind = without_none(kind)
    origin = get_origin(kind) or kind
    if kind is Any:
        return value
    if kind == HostPath:
        return os.path.expanduser(os.path.expandvars(str(value))) if expand_paths else str(value)
    if origin is Literal:
        return to_choice(value, get_args(kind))
    if origin is list:
        return [convert(member, get_args(kind)[0], expand_paths) for member in _to_list(value)]
    return _SIMPLE[origin](value)


def describe(kind: Any) -> str:
    """A type as the reference names it."""
    kind = without_none(kind)
    origin = get_origin(kind) or kind
    if origin is Literal:
        return ", ".join(map(str, get_args(kind)))
    if origin is list:
        return "list" if get_args(kind)[0] is Any else f"list of {describe(get_args(kind)[0])}"
    return "path" if kind == HostPath else "any" if kind is Any else str(origin.__name__)
