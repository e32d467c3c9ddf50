"""Turns the YAML parser's complaints into the mistakes that people make."""

import re

import yaml

from runner.model.errors import KplayError
from runner.model.source import Position

QUOTE_TEMPLATE = 'Put quotes around the whole value: "{{ name }}".'

_BARE_TEMPLATE = re.compile(r"(?:^\s*-|:)\s+(\{[{%])")
_INDENTING_TAB = re.compile(r"^[ -]*(\t)")
_PASTED_SPACE = re.compile(r"^[ -]*(?:[\w.-]+:)?(\N{NO-BREAK SPACE})")
_REMEDIES = {
    "mapping values are not allowed": "Quote a value that holds `: `, and indent sibling keys alike.",
    "unknown escape character": "Use single quotes, or double the backslash.",
    "cannot start any token": "Quote a value that starts with `@`, `%` or a backtick.",
    "nesting depth": "Flatten the data.",
    "expected ':'": "Write `key: value`, with a space after the colon.",
    "while scanning a quoted scalar": "Close the quote.",
    "while parsing a flow": "Close the bracket, or quote the whole value if it is text.",
    "while parsing a block": "Indent sibling lines alike. A value that starts with a quote must end with it.",
}


def explain_syntax_error(error: yaml.YAMLError, text: str, name: str) -> KplayError:
    if isinstance(error, yaml.reader.ReaderError):
        return KplayError(
            "YAML does not allow this control character",
            'Remove it, or write it as an escape in double quotes, such as "\\e".',
            position_at(text.encode(), error.position, name),
        )
    assert isinstance(error, yaml.MarkedYAMLError) and error.problem_mark
    complaint = " ".join(filter(None, (error.problem, error.context)))
    unclosed = error.context_mark if re.search("quoted scalar|simple key", complaint) else None
    mark = unclosed or error.problem_mark
    lines = text.split("\n")
    line = "".join(lines[mark.line : mark.line + 1])
    # It makes its line plain text, which the parser may notice only on a later one.
    for number, earlier in enumerate(lines[: mark.line + 1], 1):
        if space := _PASTED_SPACE.match(earlier):
            position = Position(name, number, space.start(1) + 1)
            return KplayError("this is a no-break space", "Type an ordinary space in its place.", position)
    if line.startswith("```"):
        return KplayError("this is a Markdown fence", "Remove the line.", Position(name, mark.line + 1, 1))
    if tab := _INDENTING_TAB.match(line):
        position = Position(name, mark.line + 1, tab.start(1) + 1)
        return KplayError("this line is indented with a tab", "YAML indents with spaces only.", position)
    if template := _BARE_TEMPLATE.search(line):
        position = Position(name, mark.line + 1, template.start(1) + 1)
        return KplayError(
            f"a value that starts with `{template[1]}` must be quoted", QUOTE_TEMPLATE, position
        )
    remedy = next(
        (remedy for sign, remedy in _REMEDIES.items() if sign in complaint), "Quote it if it is text."
    )
    return KplayError(f"invalid YAML: {complaint}", remedy, Position(name, mark.line + 1, mark.column + 1))


def position_at(data: bytes, offset: int, name: str) -> Position:
    lines = data[:offset].decode(errors="replace").split("\n")
    return Position(name, len(lines), len(lines[-1]) + 1)
