"""The documentation of one of Ansible's modules, in the form that kplay's own have."""

import json
import re
import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

from runner.report.reference import Entry, ParameterEntry

_MARKUP = re.compile(r"\b(RV|[BCEILMOPRUV])\(((?:[^()\\]|\\.)*)\)")


def ansible_entry(
    name: str, origin: str, about: Mapping[str, Any], example: str, returns: Mapping[str, Any]
) -> Entry:
    needs = about.get("requirements")
    paragraphs = [
        _text(about.get("short_description")) or "It has no documentation.",
        textwrap.fill(_text(about.get("description")), 100),
        needs and "It needs:\n" + textwrap.indent(_text(needs, "\n"), "  "),
        origin,
    ]
    return Entry(
        name,
        description="\n\n".join(filter(None, paragraphs)),
        parameters=list(_parameters(about.get("options"))),
        refused={},
        returns={str(key): _text(value.get("description")) for key, value in _mappings(returns)},
        example=textwrap.dedent(example).strip(),
    )


def _parameters(options: object, parent: str = "") -> Iterator[ParameterEntry]:
    for name, option in _mappings(options):
        kind = [str(option.get("type", "str"))]
        if choices := option.get("choices"):
            kind.append(f"one of {', '.join(map(str, choices))}")
        if option.get("required"):
            kind.append("required")
        elif (default := option.get("default")) not in (None, [], {}, ""):
            kind.append(f"default `{json.dumps(default, default=str).strip(chr(34))}`")
        names = [f"{parent}{each}" for each in (name, *option.get("aliases", ()))]
        yield ParameterEntry(names, kind, _text(option.get("description")))
        yield from _parameters(option.get("suboptions"), f"{parent}{name}.")


def _mappings(table: object) -> Iterator[tuple[object, Mapping[str, Any]]]:
    """Nothing checks the documentation of a project's own module, so it may have any shape."""
    for name, value in table.items() if isinstance(table, Mapping) else ():
        yield name, value if isinstance(value, Mapping) else {"description": value}


def _text(value: object, separator: str = " ") -> str:
    lines = value if isinstance(value, list) else [value or ""]
    return _MARKUP.sub(_without_markup, separator.join(map(str, lines)))


def _without_markup(found: re.Match[str]) -> str:
    kind, text = found.groups()
    if kind in ("L", "R"):
        label, _, target = text.rpartition(",")
        return f"{label} ({target.strip()})" if kind == "L" else label
    return text if kind in ("B", "I", "U") else f"`{text}`"
