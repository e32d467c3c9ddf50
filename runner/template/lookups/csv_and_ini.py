"""The lookups that pick a value out of a CSV, INI or properties file."""

import io
import re as regex
from typing import Any

from runner.agent.convert import to_bool
from runner.template.lookups.controller_files import read
from runner.template.lookups.terms import split_term
from runner.template.scope import Scope


def _text(scope: Scope, options: dict[str, Any]) -> str:
    return read(scope, options["file"]).decode(options["encoding"], "surrogateescape").removeprefix("\ufeff")


def csvfile(
    scope: Scope,
    terms: list[Any],
    *,
    file: str = "ansible.csv",
    col: Any = 1,
    keycol: Any = 0,
    default: Any = None,
    delimiter: str = "TAB",
    encoding: str = "utf-8",
) -> list[Any]:
    import csv

    given = {"file": file, "col": col, "keycol": keycol, "default": default}
    found = []
    for term in terms:
        key, options = split_term(term, {**given, "delimiter": delimiter, "encoding": encoding})
        separator = "\t" if options["delimiter"] in ("TAB", "\\t") else options["delimiter"]
        rows = csv.reader(io.StringIO(_text(scope, options), newline=""), delimiter=separator)
        values = (row[int(options["col"])] for row in rows if row and row[int(options["keycol"])] == key)
        value = next(values, options["default"])
        if value is not None:
            found.append(value)
    return found


def ini(
    scope: Scope,
    terms: list[Any],
    *,
    file: str = "ansible.ini",
    section: str = "global",
    type: str = "ini",
    re: bool = False,
    default: Any = "",
    encoding: str = "utf-8",
    case_sensitive: bool = False,
    allow_no_value: bool = False,
    allow_none: bool = False,
    interpolation: bool = True,
) -> list[Any]:
    given = {
        "file": file,
        "section": section,
        "type": type,
        "re": re,
        "default": default,
        "encoding": encoding,
    }
    given |= {"case_sensitive": case_sensitive, "interpolation": interpolation}
    given |= {"allow_no_value": allow_no_value, "allow_none": allow_none}
    return [
        value for term in terms for value in _ini_values(scope, *split_term(term, given)) if value is not None
    ]


def _ini_values(scope: Scope, key: str, options: dict[str, Any]) -> list[Any]:
    import configparser

    parser = configparser.ConfigParser(
        allow_no_value=to_bool(options["allow_no_value"]) or to_bool(options["allow_none"]),
        interpolation=configparser.BasicInterpolation() if to_bool(options["interpolation"]) else None,
    )
    if to_bool(options["case_sensitive"]):
        parser.optionxform = str  # type: ignore[assignment,method-assign]
    text, section = _text(scope, options), options["section"]
    parser.read_string(f"[{section}]\n{text}" if options["type"] == "properties" else text, options["file"])
    entries = parser.items(section, raw=True)
    if to_bool(options["re"]):
        return [parser.get(section, name) for name, _ in entries if regex.match(key, name)]
    return [parser.get(section, key, fallback=options["default"])]


LOOKUPS: dict[str, Any] = {"csvfile": csvfile, "ini": ini}
