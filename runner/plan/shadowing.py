"""Refuses a filter, test or lookup of kplay's where the project brings its own of that name."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from runner.model.errors import KplayError
from runner.model.source import Position
from runner.playbook.files import MAX_TEXT_BYTES
from runner.playbook.folders import walk_files
from runner.playbook.local_plugins import LocalPlugins
from runner.playbook.problems import Problems
from runner.template import Plugins

_BEFORE_A_USE = {
    "filter": r"""\|\s*|\bfilter\s+|\bmap\(\s*['"]""",
    "test": r"""\bis\s+(?:not\s+)?|\b(?:select|reject)(?:\(|attr\([^,]*,)\s*['"]""",
    "lookup": r"""\b(?:lookup|query|q)\(\s*['"]|\bwith_""",
}


def check_shadowing(local: LocalPlugins, plugins: Plugins, read: Iterable[Path], problems: Problems) -> None:
    """A use in the files that were `read`, or in a template, is an error. With none found, it warns."""
    tables = {table.kind: table for table in (plugins.filters, plugins.tests, plugins.lookups)}
    for (kind, name), plugin in local.found.items():
        if kind not in tables or name not in tables[kind]:
            continue
        pattern = re.compile(rf"(?:{_BEFORE_A_USE[kind]})(?:ansible\.legacy\.)?{re.escape(name)}\b")
        templates = (path for home in local.homes for path in walk_files(home / "templates"))
        use = next((found for path in (*read, *templates) for found in _uses(pattern, path)), None)
        message = f"the project brings its own {kind} `{name}` in {plugin}, and kplay loads no plugins"
        remedy = f"Write `ansible.builtin.{name}` where kplay's will do, or remove the plugin."
        problems.add(KplayError(message, remedy, use), fatal=use is not None)


def _uses(pattern: re.Pattern[str], path: Path) -> Iterator[Position]:
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return
    with path.open(errors="replace") as file:
        text = file.read(MAX_TEXT_BYTES)
    for number, line in enumerate(text.split("\n"), 1):
        is_comment = path.suffix in (".yml", ".yaml") and line.lstrip().startswith("#")
        if not is_comment and (found := pattern.search(line)):
            yield Position(str(path), number, found.start() + 1)
