"""Finds and reads inventory files. It needs no cluster."""

import graphlib
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from runner.config import AnsibleConfig
from runner.inventory.ini_format import read_ini
from runner.inventory.sources import ALL, UNGROUPED, Sources
from runner.inventory.variable_folders import GROUP_VARS, HOST_VARS, VariableFolders
from runner.inventory.yaml_format import read_yaml_inventory
from runner.model.errors import KplayError, LoadErrors
from runner.model.source import short_path
from runner.playbook.files import YAML_SUFFIXES, Files, list_folder

_OTHER_FOLDERS = (GROUP_VARS, HOST_VARS, "vars_plugins")
_YAML_START = re.compile(r"(?:\s*#.*\n)*\s*(?:---|\{|[\w.-]+:(?:\s|$))")


def load_sources(
    paths: Sequence[Path], files: Files, playbook_dirs: Sequence[Path] = (), sources: Sources | None = None
) -> Sources:
    """Read inventory files, folders of them, and lists such as `node-1,node-2`; raise all errors at once."""
    sources = sources or Sources()
    bases = []
    for path in paths:
        sources.names.append(short_path(path))
        with sources.collecting_errors():
            if os.path.exists(path):
                bases.append(path if os.path.isdir(path) else path.parent)
                _read_path(path, files, sources)
            elif "," in str(path):
                _read_host_list(str(path), sources)
            else:
                remedy = f"Check the path. For one host of that name, write `-i {path},` with a comma."
                raise KplayError(f"the inventory {path} does not exist", remedy)
    sources.inventory_folders = _variable_folders(bases, files, sources)
    sources.playbook_folders = _variable_folders(playbook_dirs, files, sources)
    with sources.collecting_errors():
        _refuse_cycles(sources)
    if sources.errors:
        every = LoadErrors(sources.errors).errors
        raise LoadErrors({(error.message, error.position): error for error in every}.values())
    return sources


def _read_host_list(text: str, sources: Sources) -> None:
    sources.has_static_file = True
    for name in filter(None, map(str.strip, text.split(","))):
        sources.add_hosts(name, UNGROUPED, {}, None)


def _read_path(path: Path, files: Files, sources: Sources) -> None:
    if os.path.isdir(path):
        for entry in list_folder(path):
            if not _is_ignored(entry.name, sources.config):
                with sources.collecting_errors():
                    _read_path(entry, files, sources)
        return
    text = files.read_source(path)
    sources.files.append(path)
    if text.startswith("#!") and os.access(path, os.X_OK):
        raise KplayError(
            f"{path} is an inventory script, which is not supported",
            "Nodes come from the cluster: define groups by label selector, or save a static inventory.",
        )
    if path.suffix in YAML_SUFFIXES[1:] or (path.suffix != ".ini" and _YAML_START.match(text)):
        read_yaml_inventory(files.parse_yaml(text, str(path)), path, sources)
        return
    read_ini(text, path, sources, files.ciphertexts)
    if files.secrets.is_secret_file(str(path)):
        listed = [host.variables for host in sources.hosts.values() if host.file == path]
        files.secrets.add([*listed, *(group.variables for group in sources.groups.values())])


def _is_ignored(name: str, config: AnsibleConfig) -> bool:
    return (
        name in _OTHER_FOLDERS
        or name.endswith(config.inventory_ignore_extensions)
        or any(re.search(pattern, name) for pattern in config.inventory_ignore_patterns)
    )


def _variable_folders(bases: Iterable[Path], files: Files, sources: Sources) -> list[VariableFolders]:
    found = []
    for base in dict.fromkeys(bases):
        with sources.collecting_errors():
            folders = VariableFolders(base, files)
            sources.errors += folders.errors
            sources.warnings += folders.warnings
            found.append(folders)
    return found


def _refuse_cycles(sources: Sources) -> None:
    graph = {name: list(group.children) for name, group in sources.groups.items()}
    graph[ALL] = [name for name in graph if name != ALL]
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        cycle = error.args[1][::-1]
        raise KplayError(
            f"groups contain each other: {' > '.join(cycle)}",
            "Remove one of them from its parent's children.",
            sources.groups[cycle[-2]].children.get(cycle[-1]),
        ) from None
