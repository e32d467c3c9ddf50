"""Filters that choose between values, or say what a value is."""

from typing import Any

from runner.model.errors import TemplateError
from runner.template.render_stack import current_scope
from runner.template.undefined import UndefinedValue, is_undefined, type_name

TRUE_WORDS = ("yes", "on", "true", "1")
FALSE_WORDS = ("no", "off", "false", "0")


def default(value: Any, default_value: Any = "", boolean: bool = False) -> Any:
    return default_value if is_undefined(value) or (boolean and not value) else value


def mandatory(value: Any, msg: str | None = None) -> Any:
    if is_undefined(value):
        reason = value.error().message if isinstance(value, UndefinedValue) else "it is undefined"
        raise TemplateError(str(msg) if msg else f"Mandatory variable not defined: {reason}")
    return value


def ternary(value: Any, true_val: Any, false_val: Any, none_val: Any = None) -> Any:
    if value is None and none_val is not None:
        return none_val
    return true_val if value else false_val


def as_bool(value: Any) -> bool:
    word = value.lower() if isinstance(value, str) else str(int(value)) if isinstance(value, int) else None
    if word in TRUE_WORDS or word in FALSE_WORDS:
        return word in TRUE_WORDS
    result = bool(value == 1)
    current_scope().backend.warn(
        f"The `bool` filter took a {type_name(value)} that is neither true nor false as {result}"
    )
    return result


def type_debug(value: Any) -> str:
    return "UndefinedMarker" if is_undefined(value) else type_name(value)


FILTERS: dict[str, Any] = {
    "bool": as_bool,
    "d": default,
    "default": default,
    "mandatory": mandatory,
    "ternary": ternary,
    "type_debug": type_debug,
}
