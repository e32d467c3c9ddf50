"""Ansible's INI inventories."""

import ast
import re
import shlex
import warnings
from pathlib import Path
from typing import Any

from runner.inventory.sources import UNGROUPED, Sources
from runner.model.errors import KplayError, near_miss
from runner.model.source import Authored, Position
from runner.playbook.ciphertext import Ciphertexts

_SECTION = re.compile(r"\[([^:\]\s]+)(?::(\w+))?\]\s*(?:#.*)?")
_CHILD = re.compile(r"([^:\]\s]+)\s*(?:#.*)?")
_KINDS = ("hosts", "vars", "children")


def read_ini(text: str, file: Path, sources: Sources, ciphertexts: Ciphertexts) -> None:
    sources.has_static_file = True
    group, kind = UNGROUPED, "hosts"
    for number, raw in enumerate(re.split(r"\r\n?|\n", text), start=1):
        line = Authored(raw.strip(), Position(str(file), number, len(raw) - len(raw.lstrip()) + 1))
        if not line or line.startswith(("#", ";")):
            continue
        with sources.collecting_errors():
            if section := _SECTION.fullmatch(line):
                group, kind = section[1], section[2] or "hosts"
                sources.group(group)
                if kind not in _KINDS:
                    raise KplayError(
                        f"no section kind `{kind}`{near_miss(kind, _KINDS)}",
                        "Write [group], [group:vars] or [group:children].",
                        line.position,
                    )
            elif line.startswith("[") and line.count("]") < 2 and ":" not in line:
                raise KplayError(
                    "this is not a section header", "Write [group], with no spaces.", line.position
                )
            elif kind == "hosts":
                _read_host(line, group, file, sources, ciphertexts)
            elif kind == "vars":
                _read_variable(line, group, sources, ciphertexts)
            elif kind == "children":
                sources.add_child(group, _child(line), line.position)


def _read_host(line: Authored, group: str, file: Path, sources: Sources, ciphertexts: Ciphertexts) -> None:
    try:
        pattern, *words = shlex.split(line, comments=True)
    except ValueError:
        raise KplayError("this line has an unclosed quote", "Close the quote.", line.position) from None
    variables = dict(_assignment(word, line.position, ciphertexts) for word in words)
    sources.add_hosts(Authored(pattern, line.position), group, variables, file)


def _read_variable(line: Authored, group: str, sources: Sources, ciphertexts: Ciphertexts) -> None:
    name, value = _assignment(line, line.position, ciphertexts)
    sources.group(group).set_variables({name: value})
    if isinstance(value, str) and line.endswith(value) and re.search(r"\s#\s", value):
        # No position, whose excerpt would show the value: it may be a password.
        message = f"{line.position}: the `#` and what follows it are part of `{name}`, as they are in Ansible"
        sources.warnings.append(KplayError(message, "Move a comment to its own line, or quote the value."))


def _child(line: Authored) -> str:
    if child := _CHILD.fullmatch(line):
        return child[1]
    raise KplayError("expected a group's name", "List one child group a line.", line.position)


def _assignment(text: str, position: Position | None, ciphertexts: Ciphertexts) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals or not name.strip():
        raise KplayError("expected `name=value`", "Quote a value that holds spaces.", position)
    return Authored(name.strip(), position), _trust(_literal(value.strip()), position, ciphertexts)


def _literal(text: str) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):  # Python warns about text such as "\d".
            value = ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return text
    return text if value is ... or isinstance(value, complex) else value


def _trust(value: Any, position: Position | None, ciphertexts: Ciphertexts) -> Any:
    if isinstance(value, dict):
        return {key: _trust(member, position, ciphertexts) for key, member in value.items()}
    if isinstance(value, list | tuple | set):
        return [_trust(member, position, ciphertexts) for member in value]
    return ciphertexts.authored(value, position) if isinstance(value, str) else value
