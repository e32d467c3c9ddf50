"""Containers that render their members on access, and the way back to plain data."""

import datetime
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, MappingView
from typing import Any

from jinja2 import Undefined

from runner.model.errors import KplayError, TemplateError
from runner.template.undefined import OMIT, UndefinedUsed, UndefinedValue, type_name

SCALARS = frozenset({str, int, float, bool, type(None)})
Opener = Callable[[Any], Any]

_MAX_DIGITS = sys.int_info.default_max_str_digits
_TOO_LARGE = 10**_MAX_DIGITS


class Decrypted(str):
    """The text of a `!vault` value."""


class LazyDict(dict[Any, Any]):
    """A template's own copy of a dict, so changing it changes no variable."""

    __slots__ = ("__open", "__unopened")

    def __init__(self, source: Mapping[Any, Any], opener: Opener) -> None:
        super().__init__(source)
        self.__open = opener
        self.__unopened = set(source)

    def __getitem__(self, key: Any) -> Any:
        value = super().__getitem__(key)
        if key in self.__unopened:
            value = self[key] = self.__open(value)
        return value

    def __setitem__(self, key: Any, value: Any) -> None:
        self.__unopened.discard(key)
        super().__setitem__(key, value)

    def __delitem__(self, key: Any) -> None:
        self.__unopened.discard(key)
        super().__delitem__(key)

    def __iter__(self) -> Iterator[Any]:
        # Overriding this makes dict(), ** and | read through __getitem__.
        return super().__iter__()

    def __opened(self) -> dict[Any, Any]:
        return {key: self[key] for key in self}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Mapping) and len(self) == len(other) and self.__opened() == dict(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __repr__(self) -> str:
        return repr(self.__opened())

    def get(self, key: Any, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401

    def items(self) -> Any:
        return self.__opened().items()

    def values(self) -> Any:
        return self.__opened().values()

    def copy(self) -> dict[Any, Any]:
        return self.__opened()

    def pop(self, key: Any, *default: Any) -> Any:
        self.get(key)
        return super().pop(key, *default)

    def popitem(self) -> tuple[Any, Any]:
        self.get(next(reversed(self), None))
        return super().popitem()

    def setdefault(self, key: Any, default: Any = None) -> Any:
        if key not in self:
            self[key] = default
        return self[key]

    def update(self, *args: Any, **kwargs: Any) -> None:
        for key, value in dict(*args, **kwargs).items():
            self[key] = value


class LazyMapping(Mapping[str, Any]):
    """A mapping too large to copy, such as `hostvars`."""

    def __init__(self, source: Mapping[str, Any], opener: Opener) -> None:
        self.__source = source
        self.__open = opener

    def __getitem__(self, key: str) -> Any:
        try:
            return self.__open(self.__source[key])
        except KplayError as error:
            return UndefinedValue.caused_by(error)

    def __contains__(self, key: object) -> bool:
        return key in self.__source

    def __iter__(self) -> Iterator[str]:
        return iter(self.__source)

    def __len__(self) -> int:
        return len(self.__source)

    def __repr__(self) -> str:
        return repr(dict(self))

    def copy(self) -> dict[str, Any]:
        return dict(self)


def settle(value: Any) -> Any:
    """Plain data, with `omit` entries dropped. Raises UndefinedUsed for the first UndefinedValue."""
    if type(value) is int:
        return printable_number(value)
    if type(value) in SCALARS or value is OMIT:
        return value
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, UndefinedValue):
        raise UndefinedUsed(value)
    if isinstance(value, Mapping):
        return {_settle_key(key): plain for key in value if (plain := settle(value[key])) is not OMIT}
    if isinstance(value, list | tuple | set | frozenset | MappingView | Iterator):
        members: Iterable[Any] = value  # type: ignore[assignment]
        return [plain for member in members if (plain := settle(member)) is not OMIT]
    return _settle_rare(value)


def _settle_key(key: Any) -> Any:
    if isinstance(key, tuple | frozenset):
        raise TemplateError("A dictionary's key cannot be a list", "Turn it into text, as with `| join`.")
    return settle(key)


def printable_number(number: int) -> int:
    """Python refuses to write out a longer one, so it could be neither shown nor sent to a node."""
    if abs(number) >= _TOO_LARGE:
        raise TemplateError(
            f"A number may have at most {_MAX_DIGITS:,} digits",
            "Check the arithmetic. If the digits are meant as text, put them in quotes.",
        )
    return number


def _settle_rare(value: Any) -> Any:
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        return value
    if isinstance(value, bytes):
        return to_text(value)
    if isinstance(value, Undefined):  # An inline `if` with no `else`.
        return ""
    for kind in (int, float):
        if isinstance(value, kind):
            return kind(value)
    remedy = "Add `| list`." if isinstance(value, range) else "Call it, or turn it into text with `| string`."
    raise TemplateError(f"A template cannot return a value of type {type_name(value)!r}", remedy)


def to_text(value: Any) -> str:
    return value.decode(errors="surrogateescape") if isinstance(value, bytes) else str(value)


def to_bytes(value: Any, encoding: str = "utf-8") -> bytes:
    return value if isinstance(value, bytes) else str(value).encode(encoding, "surrogateescape")


def printed(value: Any) -> str:
    """A value as it appears among other text."""
    if isinstance(value, str):
        return value
    if value is None or value is OMIT:
        return ""
    return to_text(settle(value) if isinstance(value, Mapping | list | tuple | MappingView) else value)


def is_list(value: object) -> bool:
    return isinstance(value, list | tuple)


def listed(value: Any) -> list[Any]:
    return list(value) if is_list(value) else [value]
