"""Label selectors, as kubectl reads them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from runner.model.errors import KplayError
from runner.model.source import position_of

_NAME = r"[A-Za-z0-9](?:[\w.-]{0,61}[A-Za-z0-9])?"
_DNS_LABEL = r"[a-z0-9](?:[a-z0-9-]*[a-z0-9])?"
LABEL_KEY = re.compile(rf"(?:(?=[^/]{{1,253}}/){_DNS_LABEL}(?:\.{_DNS_LABEL})*/)?{_NAME}", re.ASCII)
LABEL_VALUE = re.compile(rf"(?:{_NAME})?", re.ASCII)
_INTEGER = re.compile(r"-?[0-9]{1,19}")
_COMMA_OUTSIDE_SET = re.compile(r",(?![^()]*\))")
_REQUIREMENT = re.compile(
    r"""!\s*(?P<absent>[^\s!=<>()]+)
      | (?P<key>[^\s!=<>()]+)
        (?: \s*(?P<sign>==|!=|=|<|>)\s*(?P<value>[^\s!=<>()]*)
          | \s+(?P<word>in|notin)\s*\((?P<values>[^()]*)\) )?""",
    re.VERBOSE,
)


class Operator(StrEnum):
    IN = "In"
    NOT_IN = "NotIn"
    EXISTS = "Exists"
    DOES_NOT_EXIST = "DoesNotExist"
    GREATER = "Gt"
    LESS = "Lt"


_SPELLINGS = {
    **dict.fromkeys(("=", "==", "in"), Operator.IN),
    **dict.fromkeys(("!=", "notin"), Operator.NOT_IN),
    ">": Operator.GREATER,
    "<": Operator.LESS,
}


@dataclass(frozen=True, slots=True)
class Requirement:
    key: str
    operator: Operator
    values: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not LABEL_KEY.fullmatch(self.key):
            raise self._error(
                f"`{self.key}` is not a valid label key",
                "A key is an optional `dns.prefix/`, then up to 63 letters, digits, `-`, `_` or `.`.",
            )
        if self.operator in (Operator.EXISTS, Operator.DOES_NOT_EXIST):
            if self.values:
                raise self._error(f"{self.operator} takes no values", "Remove them, or use In or NotIn.")
        elif self.operator in (Operator.GREATER, Operator.LESS):
            if len(self.values) != 1 or not _INTEGER.fullmatch(self.values[0]):
                raise self._error(f"`{self.key}` must be compared with one integer", "Give one whole number.")
        elif not self.values:
            raise self._error(f"{self.operator} needs at least one value", "List them under `values`.")
        elif invalid := [value for value in self.values if not LABEL_VALUE.fullmatch(value)]:
            raise self._error(
                f"`{invalid[0]}` is not a valid label value",
                "A value is up to 63 letters, digits, `-`, `_` or `.`, with no wildcards or templates.",
            )

    def matches(self, labels: Mapping[str, str]) -> bool:
        value = labels.get(self.key)
        match self.operator:
            case Operator.IN:
                return value in self.values
            case Operator.NOT_IN:
                return value not in self.values
            case Operator.EXISTS:
                return value is not None
            case Operator.DOES_NOT_EXIST:
                return value is None
        if value is None or not _INTEGER.fullmatch(value):
            return False
        bound = int(self.values[0])
        return int(value) > bound if self.operator is Operator.GREATER else int(value) < bound

    def _error(self, message: str, remedy: str) -> KplayError:
        return KplayError(message, remedy, position_of(self.key))


@dataclass(frozen=True, slots=True)
class Selector:
    """Matches the labels that meet every requirement."""

    requirements: tuple[Requirement, ...] = ()

    @classmethod
    def parse(cls, text: str) -> Self:
        parts = _COMMA_OUTSIDE_SET.split(text) if text.strip() else []
        try:
            return cls(tuple(_parse_requirement(part.strip()) for part in parts))
        except KplayError as error:
            raise KplayError(
                f"bad label selector `{text}`: {error.message}", error.remedy, position_of(text)
            ) from None

    def matches(self, labels: Mapping[str, str]) -> bool:
        return all(requirement.matches(labels) for requirement in self.requirements)


def is_selector(text: str) -> bool:
    """Whether `-l` or `hosts:` holds a label selector rather than a host pattern."""
    return "~" not in text and re.search(r"[=<>]|\s(?:not)?in\s*\(", text) is not None


def _parse_requirement(text: str) -> Requirement:
    found = _REQUIREMENT.fullmatch(text)
    if not found:
        raise KplayError(
            f"cannot read `{text}`" if text else "a comma has nothing beside it",
            "Join these with commas: `key=value`, `key!=value`, `key in (a,b)`, `key notin (a,b)`, "
            "`key`, `!key`, `key>1`, `key<1`.",
        )
    if found["absent"]:
        return Requirement(found["absent"], Operator.DOES_NOT_EXIST)
    if found["sign"]:
        return Requirement(found["key"], _SPELLINGS[found["sign"]], (found["value"],))
    if found["word"]:
        values = tuple(value.strip() for value in found["values"].split(","))
        return Requirement(found["key"], _SPELLINGS[found["word"]], values)
    return Requirement(found["key"], Operator.EXISTS)
