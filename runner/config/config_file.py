"""Finds ansible.cfg, and reads its entries as text."""

import configparser
import os
import re
import stat
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from runner.model.errors import KplayError
from runner.model.source import Position

NAME = "ansible.cfg"
VARIABLE = "ANSIBLE_CONFIG"
MAX_BYTES = 1024 * 1024
_ELSEWHERE = ("~/.ansible.cfg", "/etc/ansible/ansible.cfg")


@dataclass(frozen=True, slots=True)
class Entry:
    """A value in the file, or that of an environment variable or a flag."""

    name: str  # `section.key`, or that of the variable or the flag.
    text: str
    position: Position | None = None  # None outside the file.

    @property
    def section(self) -> str:
        return self.name.rpartition(".")[0]

    @property
    def key(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def base(self) -> Path:
        """What a relative path starts from."""
        return Path(self.position.path).parent if self.position else Path.cwd()


@dataclass(frozen=True, slots=True)
class Search:
    found: Path | None
    untrusted: Path | None  # One that would have been read, had its folder not been world-writable.
    warnings: list[KplayError]


def resolve_path(text: str, base: Path) -> Path:
    expanded = os.path.expanduser(os.path.expandvars(text.replace("{{CWD}}", os.getcwd())))
    return Path(os.path.normpath(base / expanded))


def find_config() -> Search:
    warnings, untrusted, here = [], None, Path.cwd() / NAME
    if named := os.environ.get(VARIABLE):
        path = resolve_path(named, Path.cwd())
        if _is_readable(path := path / NAME if os.path.isdir(path) else path):
            return Search(path, None, [])
        warnings.append(KplayError(f"{VARIABLE} names {path}, which cannot be read", "Check the path."))
    if _is_readable(here):
        if not here.parent.stat().st_mode & stat.S_IWOTH:
            return Search(here, None, warnings)
        untrusted = here
        remedy = f"Run `chmod o-w .`, or set {VARIABLE}={NAME} if you trust it."
        warnings.append(KplayError(f"{here} is not read, since anyone may write to its folder", remedy))
    elsewhere = (resolve_path(name, here.parent) for name in _ELSEWHERE)
    return Search(next(filter(_is_readable, elsewhere), None), untrusted, warnings)


def read_entries(path: Path) -> dict[str, Entry]:
    """By `section.key`. Of two with one name, the later wins."""
    parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=(";",), strict=False)
    text = _read_text(path)
    try:
        parser.read_string(text)
    except configparser.MissingSectionHeaderError as error:
        position = Position(str(path), error.lineno, 1)
        raise KplayError("this line is in no section", "Write `[defaults]` above it.", position) from None
    except configparser.ParsingError as error:
        remedy = "Write `name = value` or `[section]`, and start a comment with `#` or `;`."
        raise KplayError("this is no setting", remedy, Position(str(path), error.errors[0][0], 1)) from None
    lines = dict(_lines(text))
    return {
        name: Entry(name, value, Position(str(path), lines.get(name) or lines.get(f"DEFAULT.{key}", 1), 1))
        for section in parser.sections()
        for key, value in parser.items(section)
        if (name := f"{section}.{key}")
    }


def names_inventory(path: Path) -> bool:
    with suppress(KplayError):
        return "defaults.inventory" in read_entries(path)
    return False


def _is_readable(path: Path) -> bool:
    return os.access(path, os.R_OK) and not os.path.isdir(path)


def _read_text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise KplayError(f"cannot read {path}: {error.strerror}", "Check its permissions.") from None
    except UnicodeError:
        raise KplayError(f"{path} is not UTF-8 text", "Save it as UTF-8.") from None
    if len(text) > MAX_BYTES or "\0" in text:
        remedy = f"It must be UTF-8 text of at most 1 MB. Mend it, or name another with {VARIABLE}."
        raise KplayError(f"{path} is no configuration file", remedy)
    return text


def _lines(text: str) -> Iterator[tuple[str, int]]:
    """Where each key stands, which configparser does not tell."""
    section = ""
    for number, line in enumerate(text.split("\n"), 1):
        if header := re.match(r"\s*\[([^\]]+)\]", line):
            section = header[1]
        elif key := re.match(r"([^=:]+)[=:]", line):
            yield f"{section}.{key[1].strip().lower()}", number
