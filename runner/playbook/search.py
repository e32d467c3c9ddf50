"""Where playbooks, roles and collections are looked for."""

import glob
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from runner.config import AnsibleConfig
from runner.model.errors import KplayError, near_miss
from runner.model.source import position_of
from runner.model.tasks import Task

_PACKAGE = Path(__file__).parent.parent
# A checkout keeps the shipped content beside the package; a wheel, inside it.
SHIPPED = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parent


def shipped_playbooks() -> dict[str, Path]:
    return {path.stem: path for path in sorted((SHIPPED / "playbooks").glob("*.yml"))}


def find_playbook(name: str) -> Path:
    """A file, or else the shipped playbook called `iscsi`, `iscsi.yml` or `playbooks/iscsi.yml`."""
    path = Path(name)
    if os.path.exists(path) and not os.path.isdir(path):
        return path.absolute()
    shipped = shipped_playbooks()
    if path.stem in shipped and str(path.parent) in (".", "playbooks"):
        return shipped[path.stem]
    nearby = [str(path.parent / each) for each in glob.glob("*.y*ml", root_dir=path.parent)]
    problem = f"`{name}` is a folder, not a playbook" if os.path.isdir(path) else f"no playbook `{name}`"
    raise KplayError(
        problem + near_miss(name, [*shipped, *nearby]),
        "Give a file, or one of those that `kplay list` names.",
    )


class RoleSearch:
    """Ansible's search path for roles, then the `roles` folder beside `playbooks`, then kplay's own."""

    def __init__(self, config: AnsibleConfig) -> None:
        self._roles = config.search_path("roles_path")
        self._collections = config.search_path("collections_path")

    def find(
        self, name: str, playbook_dir: Path, beside: Path | None, collections: Sequence[str]
    ) -> tuple[Path, str | None]:
        """The role's folder and its collection. `beside` is the folder of the role that asks for it."""
        for collection, folder in self._in_collections(name, playbook_dir, collections):
            if os.path.isdir(folder):
                return folder, collection
        folders = [playbook_dir / "roles", *self._roles, *([beside] if beside else []), playbook_dir]
        folders += [playbook_dir.parent / "roles", SHIPPED / "roles"]
        for folder in [*folders, Path.cwd()]:
            path = folder / os.path.expanduser(name)
            if any(os.path.isdir(path / part) for part in ("tasks", "meta", "defaults", "vars", "handlers")):
                return Path(os.path.normpath(path)), None
        known = [
            role.name
            for folder in folders
            if os.path.isdir(folder)
            for role in folder.iterdir()
            if role.is_dir()
        ]
        raise KplayError(
            f"no role `{name}`{near_miss(name, set(known) - {name})}",
            f"Install it with ansible-galaxy, or put it in {playbook_dir / 'roles'}.",
            position_of(name),
        )

    def _in_collections(
        self, name: str, playbook_dir: Path, collections: Sequence[str]
    ) -> Iterator[tuple[str, Path]]:
        for full_name in [name] if name.count(".") == 2 else [f"{each}.{name}" for each in collections]:
            collection, _, role = full_name.rpartition(".")
            for folder in self.collection_folders(collection, playbook_dir):
                yield collection, folder / "roles" / role

    def collection_folders(self, collection: str, playbook_dir: Path) -> Iterator[Path]:
        for root in [playbook_dir / "collections", *self._collections]:
            base = root if root.name == "ansible_collections" else root / "ansible_collections"
            yield base.joinpath(*collection.split("."))


def search_path(task: Task) -> list[str]:
    """Where a task's files are looked for, in order."""
    around = task.include_context
    roles = [around.role, *around.role.parents] if around.role else []
    folders = [*(role.path for role in roles), *around.folders[:1], around.playbook_dir]
    return list(dict.fromkeys(map(str, folders)))
