"""Where playbooks, roles and collections are looked for."""

import glob
import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from runner.config import AnsibleConfig
from runner.model.errors import KplayError, near_miss
from runner.model.source import position_of
from runner.model.tasks import Task

_PACKAGE = Path(__file__).parent.parent
# A checkout keeps the shipped content beside the package; a wheel, inside it.
SHIPPED = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parent
# As in `k3s.orchestration.site`. Further dots stand for folders under the collection's `playbooks`.
_COLLECTION_PLAYBOOK = re.compile(r"(\w+\.\w+)\.(?!ya?ml$)([\w.-]+?)(\.ya?ml)?")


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


def collection_holding(path: Path) -> Path | None:
    """The folder of the collection that a file is part of."""
    return next((each for each in path.parents if each.parent.parent.name == "ansible_collections"), None)


def collection_name(folder: Path) -> str:
    return f"{folder.parent.name}.{folder.name}"


class CollectionSearch:
    """`ask_ansible` finds one that is installed beside Ansible. It is slow, so it comes last."""

    def __init__(self, config: AnsibleConfig, ask_ansible: Callable[[str], Path | None]) -> None:
        self._roots = config.search_path("collections_path")
        self._ask_ansible = ask_ansible
        self._answers: dict[str, Path | None] = {}

    def folders(self, collection: str, playbook_dir: Path, *, ask: bool) -> Iterator[Path]:
        for root in [playbook_dir / "collections", *self._roots]:
            base = root if root.name == "ansible_collections" else root / "ansible_collections"
            yield base.joinpath(*collection.split("."))
        if (own := collection_holding(playbook_dir)) and collection_name(own) == collection:
            yield own
        if ask and collection not in self._answers and re.fullmatch(r"\w+\.\w+", collection):
            self._answers[collection] = self._ask_ansible(collection)
        if answer := self._answers.get(collection):
            yield answer

    def playbook(self, name: str, playbook_dir: Path) -> Path | None:
        """None if the name is a file's, or is not shaped like that of a collection's playbook."""
        if os.path.exists(playbook_dir / name) or not (match := _COLLECTION_PLAYBOOK.fullmatch(name)):
            return None
        collection, stem = match[1], match[2].replace(".", "/")
        for folder in filter(os.path.isdir, self.folders(collection, playbook_dir, ask=True)):
            for suffix in [match[3]] if match[3] else (".yml", ".yaml"):
                if os.path.isfile(path := folder / "playbooks" / f"{stem}{suffix}"):
                    return path.absolute()
            hint = near_miss(stem, [each.stem for each in folder.glob("playbooks/*.y*ml")])
            raise KplayError(
                f"the collection {collection} has no playbook `{stem}`{hint}", f"It is in {folder}."
            )
        raise KplayError(
            f"no playbook `{name}`: it is no file, and the collection {collection} is not installed",
            f"Check the name, or run `ansible-galaxy collection install {collection}`.",
        )


class RoleSearch:
    """Ansible's search path for roles, then the `roles` folder beside `playbooks`, then kplay's own."""

    def __init__(self, config: AnsibleConfig, collections: CollectionSearch) -> None:
        self._roles = config.search_path("roles_path")
        self.collections = collections

    def find(
        self, name: str, playbook_dir: Path, beside: Path | None, collections: Sequence[str]
    ) -> tuple[Path, str | None]:
        """The role's folder and its collection. `beside` is the folder of the role that asks for it."""
        if found := self._in_collections(name, playbook_dir, collections, ask=False):
            return found
        folders = [playbook_dir / "roles", *self._roles, *([beside] if beside else []), playbook_dir]
        folders += [playbook_dir.parent / "roles", SHIPPED / "roles"]
        for folder in [*folders, Path.cwd()]:
            path = folder / os.path.expanduser(name)
            if any(os.path.isdir(path / part) for part in ("tasks", "meta", "defaults", "vars", "handlers")):
                return Path(os.path.normpath(path)), None
        if found := self._in_collections(name, playbook_dir, collections, ask=True):
            return found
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
        self, name: str, playbook_dir: Path, collections: Sequence[str], *, ask: bool
    ) -> tuple[Path, str] | None:
        for full_name in [name] if name.count(".") == 2 else [f"{each}.{name}" for each in collections]:
            collection, _, role = full_name.rpartition(".")
            for folder in self.collections.folders(collection, playbook_dir, ask=ask):
                if os.path.isdir(folder / "roles" / role):
                    return folder / "roles" / role, collection
        return None


def search_path(task: Task) -> list[str]:
    """Where a task's files are looked for, in order."""
    around = task.include_context
    roles = [around.role, *around.role.parents] if around.role else []
    folders = [*(role.path for role in roles), *around.folders[:1], around.playbook_dir]
    return list(dict.fromkeys(map(str, folders)))
