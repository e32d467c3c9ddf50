"""The names of the modules and plugins that a project brings, found without starting Ansible."""

import ast
import os
from collections.abc import Iterator
from pathlib import Path

from runner.config import AnsibleConfig
from runner.playbook.folders import walk_files

# Each folder beside a playbook or in a role is also a setting of ansible.cfg.
_FOLDERS = {
    "library": "module",
    "action_plugins": "module",
    "filter_plugins": "filter",
    "test_plugins": "test",
    "lookup_plugins": "lookup",
}
_NOT_CODE = (".md", ".rst", ".txt", ".yml", ".yaml", ".ini", ".cfg", ".pyc", ".bak", ".orig", ".swp")


class LocalPlugins:
    """As in Ansible, what one role brings applies to the whole run."""

    def __init__(self) -> None:
        self.found: dict[tuple[str, str], Path] = {}  # By kind and name.
        self._seen: set[Path] = set()

    def add_configured(self, config: AnsibleConfig) -> None:
        for setting, kind in _FOLDERS.items():
            for folder in getattr(config, setting):
                self._add(folder, kind)

    def add_beside(self, home: Path) -> None:
        """`home` is a role, or the folder of a playbook."""
        for name, kind in _FOLDERS.items():
            self._add(home / name, kind)

    def module(self, written: str) -> Path | None:
        """The file that Ansible would run for this name, in place of its own module."""
        return self.found.get(("module", written.removeprefix("ansible.legacy.")))

    def _add(self, folder: Path, kind: str) -> None:
        if folder not in self._seen and os.path.isdir(folder):
            self._seen.add(folder)
            for path in _code_under(folder):
                for name in _names(path, kind):
                    self.found.setdefault((kind, name), path)


def _code_under(folder: Path) -> Iterator[Path]:
    return (path for path in walk_files(folder) if not path.name.endswith((*_NOT_CODE, "~")))


def _names(path: Path, kind: str) -> list[str]:
    if kind in ("module", "lookup"):
        return [path.stem]
    try:
        tree = ast.parse(path.read_bytes())
    except (OSError, SyntaxError, ValueError):
        return []  # Ansible passes over a plugin that it cannot import.
    # The file is never run. Its names are the keys in `filters()` or `tests()`, or else in a table outside.
    methods = [each for each in ast.walk(tree) if getattr(each, "name", None) == f"{kind}s"]
    inside = [key for method in methods for key in _keys(method)]
    return inside or (list(_keys(tree)) if methods else [])


def _keys(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        match node:
            case ast.Dict(keys=keys):
                yield from (str(key.value) for key in keys if isinstance(key, ast.Constant))
            case ast.Call(func=ast.Name(id="dict"), keywords=keywords):
                yield from (keyword.arg for keyword in keywords if keyword.arg)
            case ast.Subscript(slice=ast.Constant(value=str(key)), ctx=ast.Store()):
                yield key
