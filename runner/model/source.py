"""Values that remember where their author wrote them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self


@dataclass(frozen=True, slots=True)
class Position:
    """A place in a file, counted from 1."""

    path: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.path}:{self.line}:{self.column}"


class Authored(str):
    """Text from the author's files or command line. No other text is ever a template."""

    position: Position | None

    def __new__(cls, text: str, position: Position | None = None) -> Self:
        self = super().__new__(cls, text)
        self.position = position
        return self


class AuthoredMap(dict[Any, Any]):
    position: Position | None = None


class AuthoredList(list[Any]):
    position: Position | None = None


class Encrypted:
    """A `!vault` value. It is opened on first use, so an unused one needs no password."""

    def __init__(self, decrypt: Callable[[], str], position: Position | None = None) -> None:
        self._decrypt = decrypt
        self.position = position

    @cached_property
    def text(self) -> str:
        return self._decrypt()


def short_path(path: Path) -> str:
    """As the user would type it here."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def position_of(*values: object) -> Position | None:
    """The position of the first value that has one."""
    for value in values:
        if isinstance(value, Authored | AuthoredMap | AuthoredList | Encrypted) and value.position:
            return value.position
    return None


def derived(text: str, origin: object) -> str:
    """A piece cut from `origin`, trusted as far as `origin` was."""
    return Authored(text, origin.position) if isinstance(origin, Authored) else text


def is_template(value: object) -> bool:
    return isinstance(value, Authored) and ("{{" in value or "{%" in value or "{#" in value)


def as_data(value: Any) -> Any:
    """A copy of the author's value in which nothing is a template, and no vault is opened."""
    if isinstance(value, dict):
        return {as_data(key): as_data(member) for key, member in value.items()}
    if isinstance(value, list):
        return [as_data(member) for member in value]
    return str(value) if isinstance(value, Authored) else "!vault" if isinstance(value, Encrypted) else value
