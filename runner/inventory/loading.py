"""Finds and reads inventory files. It needs no cluster."""

import graphlib
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from runner.inventory.file_reader import FileReader
from runner.inventory.sources import ALL, UNGROUPED, Sources
from runner.inventory.through_ansible import AnsibleReader
from runner.inventory.variable_folders import VariableFolders
from runner.model.errors import KplayError, LoadErrors
from runner.model.source import short_path
from runner.playbook.files import Files


def load_sources(
    paths: Sequence[Path],
    files: Files,
    playbook_dirs: Sequence[Path] = (),
    sources: Sources | None = None,
    ansible: AnsibleReader | None = None,
) -> Sources:
    """Read inventory files, folders of them, and lists such as `node-1,node-2`; raise all errors at once."""
    sources = sources or Sources()
    reader, bases = FileReader(files, sources, ansible or AnsibleReader()), []
    for path in paths:
        sources.names.append(short_path(path))
        with sources.collecting_errors():
            if os.path.exists(path):
                bases.append(path if os.path.isdir(path) else path.parent)
                reader.read(path)
            elif "," in str(path):
                _read_host_list(str(path), sources)
            else:
                remedy = f"Check the path. For one host of that name, write `-i {path},` with a comma."
                raise KplayError(f"the inventory {path} does not exist", remedy)
    if sources.files and not (sources.has_static_file or sources.has_cluster_file or sources.context):
        message = f"the inventory {', '.join(sources.names)} is empty, so `all` is every node"
        sources.warnings.append(
            KplayError(message, "List its hosts, or write `groups: {}` if you mean that.")
        )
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
