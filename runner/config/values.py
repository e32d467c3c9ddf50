"""The types of settings. Each reads an entry as Ansible does, or raises ValueError with what it must be."""

import re
from collections.abc import Callable
from pathlib import Path

from runner.config.config_file import Entry, resolve_path

TRUE = frozenset({"y", "yes", "on", "1", "true", "t"})
FALSE = frozenset({"n", "no", "off", "0", "false", "f", ""})


def boolean(entry: Entry) -> bool:
    return entry.text.strip().lower() in TRUE


def seconds(entry: Entry) -> int:
    if not re.fullmatch(r"[0-9]{1,15}(\.0*)?", entry.text.strip()):
        raise ValueError("a whole number of seconds")
    return int(float(entry.text))


def text(entry: Entry) -> str:
    return _unquoted(entry.text) if entry.position else entry.text


def optional_text(entry: Entry) -> str | None:
    return text(entry) or None


def managed_text(entry: Entry) -> str:
    """As a template, once `strftime` has had its turn."""
    try:
        return text(entry).format(
            host="{{ template_host }}", uid="{{ template_uid }}", file="{{ template_path }}"
        )
    except (AttributeError, LookupError, TypeError, ValueError):
        raise ValueError("text with no other braces than {file}, {host} and {uid}, or doubled ones") from None


def words(entry: Entry) -> tuple[str, ...]:
    return tuple(_unquoted(word) for word in map(str.strip, entry.text.split(",")) if word)


def expressions(entry: Entry) -> tuple[str, ...]:
    for expression in words(entry):
        try:
            re.compile(expression)
        except re.error as error:
            raise ValueError(f"regular expressions, but `{expression}` is none: {error.msg}") from None
    return words(entry)


def path(entry: Entry) -> Path | None:
    return resolve_path(entry.text, entry.base) if entry.text else None


def search_path(entry: Entry) -> tuple[Path, ...]:
    return tuple(resolve_path(part, entry.base) for part in entry.text.split(":") if part)


def path_list(entry: Entry) -> tuple[Path, ...]:
    return tuple(resolve_path(part, entry.base) for part in map(str.strip, entry.text.split(",")) if part)


def one_of(*choices: str, **same_as: str) -> Callable[[Entry], str]:
    """A plugin's name may have its collection in front."""

    def choose(entry: Entry) -> str:
        chosen = text(entry).rpartition(".")[2]
        if chosen not in (*choices, *same_as):
            raise ValueError(f"one of {', '.join(choices)}")
        return same_as.get(chosen, chosen)

    return choose


def _unquoted(value: str) -> str:
    return value[1:-1] if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"" else value
