"""Gathers the source that a Python module needs on a node, by following its imports."""

import ast
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

import ansible.module_utils
from ansible.errors import AnsibleError
from ansible.plugins.loader import module_utils_loader
from ansible.release import __version__
from ansible.utils.collection_loader._collection_finder import _get_collection_metadata

_CORE, _COLLECTIONS = "ansible.module_utils", "ansible_collections"
_CORE_FOLDER = Path(ansible.module_utils.__file__ or "").parent
_REDIRECT = "import sys\nimport {0} as target\nsys.modules[__name__] = target\n"


@cache
def core() -> dict[str, str]:
    """All of `ansible.module_utils`, by path."""
    files = {
        f"ansible/module_utils/{path.relative_to(_CORE_FOLDER).as_posix()}": _text(path)
        for path in sorted(_CORE_FOLDER.rglob("*.py"))
    }
    return _with_packages(files) | {"ansible/__init__.py": f"__version__ = {__version__!r}\n"}


def pack(name: str, source: str) -> dict[str, Any]:
    """`name` is the module's full one. `libraries` are what it imports from outside Ansible."""
    namespace, collection, short = name.split(".", 2)
    main = {
        "ansible.builtin": f"ansible.modules.{short}",
        "ansible.legacy": f"ansible.legacy.{short}",
    }.get(f"{namespace}.{collection}", f"{_COLLECTIONS}.{namespace}.{collection}.plugins.modules.{short}")
    packer = _Packer()
    packer.add(f"{main.replace('.', '/')}.py", source)
    # What every module imports is not followed, but the project may have replaced a file of it.
    for path in core():
        for folder in packer.local_folders:
            if (
                own := folder / path.removeprefix("ansible/module_utils/")
            ).is_file() and own.stem != "__init__":
                packer.add(path, _text(own))
    sources = {
        path: text for path, text in _with_packages(packer.sources).items() if text or path not in core()
    }
    return {
        "main": main,
        "sources": sources,
        "imports": list(packer.imports),
        "libraries": list(packer.libraries),
    }


class _Packer:
    def __init__(self) -> None:
        self.sources: dict[str, str] = {}
        self.imports: dict[str, None] = {}
        self.libraries: dict[str, None] = {}
        self._followed = {f"{_CORE}.basic"}
        folders = map(Path, module_utils_loader._get_paths(subdirs=False))
        self.local_folders = [folder for folder in folders if folder.is_dir() and folder != _CORE_FOLDER]

    def add(self, path: str, source: str) -> None:
        in_core = core().get(path) == source
        if not in_core:
            self.sources[path] = source
        for name in _imports(path, source):
            package = name.partition(".")[0]
            if package in ("ansible", _COLLECTIONS):
                self._follow(name)
            else:
                self.imports[name] = None
                if not in_core and not package.startswith("__"):
                    self.libraries[package] = None

    def _follow(self, name: str) -> None:
        parts = name.split(".")
        is_utility = name.startswith(f"{_CORE}.") or parts[3:5] == ["plugins", "module_utils"]
        if name in self._followed or not is_utility:
            return
        self._followed.add(name)
        self._follow(name.rpartition(".")[0])
        if found := self._in_core(parts[2:]) if parts[0] == "ansible" else _in_collection(parts):
            suffix, source = found
            self.imports[name] = None
            self.add("/".join(parts) + suffix, source)

    def _in_core(self, parts: list[str]) -> tuple[str, str] | None:
        found = (_file(folder, parts) for folder in (*self.local_folders, _CORE_FOLDER))
        return next(filter(None, found), None) or _redirect("ansible.builtin", parts)


def _in_collection(parts: list[str]) -> tuple[str, str] | None:
    try:
        root = Path(import_module(".".join(parts[:3])).__path__[0])
    except ImportError:
        return None  # The module may expect that. If not, it names the import when it fails.
    return _redirect(".".join(parts[1:3]), parts[5:]) or _file(root, parts[3:])


def _file(folder: Path, parts: list[str]) -> tuple[str, str] | None:
    """What follows the dotted name in its path, and its source."""
    for suffix in ("/__init__.py", ".py"):
        if (path := folder / ("/".join(parts) + suffix)).is_file():
            return suffix, _text(path)
    return None


def _redirect(collection: str, parts: list[str]) -> tuple[str, str] | None:
    routes = (_get_collection_metadata(collection).get("plugin_routing") or {}).get("module_utils") or {}
    route = routes.get(".".join(parts)) or {}
    if "tombstone" in route:
        advice = (route["tombstone"] or {}).get("warning_text", "")
        raise AnsibleError(
            f"it needs the module_utils `{'.'.join(parts)}`, which {collection} removed. {advice}"
        )
    if not (target := route.get("redirect")):
        return None
    if not target.startswith(f"{_COLLECTIONS}."):
        namespace, name, rest = target.split(".", 2)
        target = f"{_COLLECTIONS}.{namespace}.{name}.plugins.module_utils.{rest}"
    return "/__init__.py", _REDIRECT.format(target)


@cache
def _imports(path: str, source: str) -> list[str]:
    """The dotted names. What follows a `from` is among them, though it may be no module."""
    package = path.rpartition("/")[0].replace("/", ".")
    return list(_names(ast.parse(source.encode(errors="surrogateescape"), path), package))


def _names(tree: ast.AST, package: str) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level <= package.count(".") + 1:
            base = resolve_name("." * node.level + (node.module or ""), package)
            yield base
            yield from (f"{base}.{alias.name}" for alias in node.names if alias.name != "*")


def _with_packages(files: dict[str, str]) -> dict[str, str]:
    folders = {folder.as_posix() for path in files for folder in Path(path).parents[:-1]}
    return {f"{folder}/__init__.py": "" for folder in sorted(folders)} | files


def _text(path: Path) -> str:
    return path.read_bytes().decode(errors="surrogateescape")
