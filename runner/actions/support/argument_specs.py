"""What an argument spec has against some values."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from runner.agent.convert import convert, to_choice
from runner.model.errors import near_miss
from runner.template import OMIT

Spec = Mapping[str, Any]


def _as(kind: Any) -> Callable[[Any], Any]:
    return lambda value: convert(value, kind, expand_paths=False)


def _text(value: Any) -> str:
    return "" if value is None else str(value)


def _list(value: Any) -> Any:
    return value.split(",") if isinstance(value, str) else _as(list[Any])(value)


def _json(value: Any) -> Any:
    if not isinstance(value, str | list | dict):
        raise ValueError(f"must be JSON text, a list or a mapping, not {value!r}")
    return value


def _size(value: Any, bits: bool = False) -> int:
    from runner.template.filters.numbers import human_to_bytes

    try:
        return human_to_bytes(value, isbits=bits)
    except ValueError:
        raise ValueError(f"must be a size, as in `10M`, not {value!r}") from None


_TYPES: Mapping[str, Callable[[Any], Any]] = {
    **{kind.__name__: _as(kind) for kind in (bool, int, float)},
    "list": _list,
    "dict": _as(dict[str, Any]),
    "raw": _as(Any),
    "str": _text,
    "path": _text,
    "json": _json,
    "jsonarg": _json,
    "bytes": _size,
    "bits": lambda value: _size(value, bits=True),
}


def faults(options: Spec, values: Mapping[str, Any], path: str = "") -> Iterator[str]:
    accepted = [word for name in options for word in _spellings(options, name)]
    for name in values.keys() - accepted:
        yield f"there is no option `{path}{name}`{near_miss(name, accepted)}"
    given = _given(options, values)
    for name in options:
        option = options[name] or {}
        if name in given:
            yield from _value_faults(option, given[name], f"{path}{name}")
        elif option.get("required"):
            yield f"`{path}{name}` is required"


def _spellings(options: Spec, name: str) -> list[str]:
    return [name, *((options[name] or {}).get("aliases") or ())]


def _given(options: Spec, values: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: values[word]
        for name in options
        for word in _spellings(options, name)
        if values.get(word, OMIT) is not OMIT
    }


def _value_faults(option: Spec, value: Any, name: str) -> Iterator[str]:
    kind = option.get("type", "str")
    may_be_null = not option.get("required") and option.get("default") is None
    try:
        if value is not None or not may_be_null:
            value = _converted(kind, value)
        members = [value]
        if kind == "list" and value is not None:
            members = [_converted(option.get("elements", "raw"), member) for member in value]
        for member in members if option.get("choices") else ():
            to_choice(member == "True" if member in ("True", "False") else member, tuple(option["choices"]))
    except ValueError as error:
        yield f"`{name}` {error}"
        return
    for member in members:
        if option.get("options") and isinstance(member, dict):
            yield from faults(option["options"], member, f"{name}.")
            broken = _broken_rules(option, _given(option["options"], member))
            yield from (f"in `{name}`, {rule}" for rule in broken)


def _converted(kind: str, value: Any) -> Any:
    if kind not in _TYPES:
        raise ValueError(f"has the unknown type `{kind}` in its spec{near_miss(kind, _TYPES)}")
    if value is None and kind not in ("str", "path", "raw"):
        raise ValueError(f"must be of type {kind}, not null")
    return _TYPES[kind](value)


def _broken_rules(option: Spec, given: Mapping[str, Any]) -> Iterator[str]:
    """The rules that an option sets among its own options."""
    for names in option.get("mutually_exclusive") or ():
        if len(given.keys() & names) > 1:
            yield f"give only one of {_listed(names)}"
    defaults = {name: (inner or {}).get("default") for name, inner in option["options"].items()}
    known = {name: value for name, value in defaults.items() if value is not None} | dict(given)
    for names in option.get("required_one_of") or ():
        if not known.keys() & names:
            yield f"give one of {_listed(names)}"
    for names in option.get("required_together") or ():
        if 0 < len(known.keys() & names) < len(names):
            yield f"{_listed(names)} go together"
    for name, value, names, *any_will_do in option.get("required_if") or ():
        enough = any if any(any_will_do) else all
        if name in known and known[name] == value and not enough(each in known for each in names):
            yield f"`{name}: {value}` also needs {'one of ' * any(any_will_do)}{_listed(names)}"
    for name, needed in (option.get("required_by") or {}).items():
        names = [needed] if isinstance(needed, str) else needed
        if known.get(name) is not None and any(known.get(each) is None for each in names):
            yield f"`{name}` also needs {_listed(names)}"


def _listed(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)
