"""Decides which collections travel to a controller with its content, and what its image must have."""

import lzma
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from runner.ansible.client import Bridge
from runner.fleet.ansible_needs import Need
from runner.fleet.digest import files_under
from runner.model.errors import KplayError

ANSIBLE_CORE = "ansible-core"
IMAGE_COLLECTIONS = "/usr/share/ansible/collections"
_PARTS = ("plugins", "meta/runtime.yml", "MANIFEST.json")
_IMPORT = re.compile(rb"(?m)^\s*(?:from|import) +ansible_collections\.(\w+\.\w+)")
_BEST_COMPRESSION = 20  # Source code never shrinks this much, so what is larger is not even tried.
_BYTES_PER_HEADER = 40  # What tar adds for a file, once compressed.


@dataclass
class ShippedCollections:
    folders: list[Path] = field(default_factory=list)
    warnings: list[KplayError] = field(default_factory=list)


def collection_files(folder: Path) -> list[Path]:
    return [file for part in _PARTS for file in files_under(folder / part)]


def choose_collections(
    needs: Sequence[Need], bridge: Bridge, in_image: Collection[str], shipped: Collection[Path], room: int
) -> ShippedCollections:
    """Raises if a host is certain to need what neither fits in `room` bytes nor is in the image."""
    chosen = ShippedCollections()
    lacking: dict[str, Need] = {}
    for collection, need, folder in _collections(needs, bridge, in_image):
        size = _compressed_size(collection_files(folder), room)
        if size <= room:
            room -= size
            chosen.folders.append(folder)
        else:
            lacking[collection] = need
    problems = [(_too_large(lacking), any(need.is_certain for need in lacking.values()))] if lacking else []
    problems += [
        (_elsewhere(need), need.is_certain)
        for need in needs
        if need.is_local and need.path and need.path.absolute() not in shipped
    ]
    for problem, is_certain in problems:
        if is_certain:
            raise problem
        problem.message += "; a node fails if it reaches that"
        chosen.warnings.append(problem)
    if not in_image and not lacking:
        message = f"`{needs[0].name}` runs through Ansible, so the controller's image must have ansible-core"
        chosen.warnings.append(KplayError(message, _how_to_build([])))
    return chosen


def _collections(
    needs: Sequence[Need], bridge: Bridge, in_image: Collection[str]
) -> Iterator[tuple[str, Need, Path]]:
    """Each installed collection that a need is in or imports from, with the first such need."""
    seen = set(in_image)
    for need in needs:
        own_files = [need.path] if need.is_local and need.path else []
        waiting = [*filter(None, [need.collection]), *_imported_by(own_files)]
        for collection in waiting:
            if collection not in seen:
                seen.add(collection)
                if folder := bridge.call("names.collection_folder", {"name": collection}):
                    yield collection, need, Path(folder)
                    # Most of a collection's modules never run, and some import from optional collections.
                    shared = files_under(Path(folder, "plugins/module_utils"))
                    waiting += _imported_by([*shared, *filter(None, [need.path])])


def _imported_by(files: Iterable[Path]) -> list[str]:
    sources = (file.read_bytes() for file in files if file.suffix == ".py")
    return sorted({name.decode() for source in sources for name in _IMPORT.findall(source)})


def _compressed_size(files: Sequence[Path], room: int) -> int:
    size = sum(file.stat().st_size for file in files)
    if size > room * _BEST_COMPRESSION:
        return size
    return len(lzma.compress(b"".join(map(Path.read_bytes, files)))) + _BYTES_PER_HEADER * len(files)


def _too_large(lacking: dict[str, Need]) -> KplayError:
    listed = ", ".join(f"{collection} (for `{need.name}`)" for collection, need in lacking.items())
    return KplayError(f"the controller's ConfigMap has no room for {listed}", _how_to_build(list(lacking)))


def _elsewhere(need: Need) -> KplayError:
    return KplayError(
        f"`{need.name}` is in {need.path}, which is not part of the project and is not shipped",
        "Move it beside the playbook or into a role, or name its folder in ansible.cfg.",
    )


def _how_to_build(collections: Sequence[str]) -> str:
    install = f"pip install {ANSIBLE_CORE}"
    if collections:
        install += " ".join([" && ansible-galaxy collection install -p", IMAGE_COLLECTIONS, *collections])
    flags = " ".join(f"--image-has {name}" for name in collections or [ANSIBLE_CORE])
    return f"Build an image on the controller's that runs `{install}` as root. Then add `{flags}`."
