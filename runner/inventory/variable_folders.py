"""The variables beside an inventory or a playbook: group_vars/, host_vars/, and what vars plugins add."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from runner.model.errors import KplayError
from runner.playbook.ciphertext import SopsError
from runner.playbook.files import YAML_SUFFIXES, Files, list_folder, variable_files

GROUP_VARS = "group_vars"
HOST_VARS = "host_vars"

Layer = Mapping[str, Any] | KplayError


class Entities(NamedTuple):
    """Whose variables are asked for: those of the host, which is in the groups, or else the groups'."""

    groups: tuple[str, ...]
    host: str | None = None
    host_variables: Mapping[str, Any] = {}

    def __str__(self) -> str:
        return self.host or ", ".join(self.groups)


VarsPlugin = Callable[[Path, Entities], Mapping[str, Any]]


class VariableFolders:
    """A vault that does not open, a SOPS file or a stray file is an error only for a host that needs it."""

    def __init__(self, base: Path, files: Files) -> None:
        self.base = base
        self.errors: list[KplayError] = []
        self.warnings: list[KplayError] = []
        self.plugins: Sequence[VarsPlugin | None] = [None]  # In order; None stands for the two folders.
        self._files = files
        self._entries: defaultdict[tuple[str, str], list[Layer]] = defaultdict(list)
        self._sops_files: defaultdict[tuple[str, str], dict[Path, SopsError]] = defaultdict(dict)
        self._from_plugins: dict[object, Layer] = {}
        for kind in (GROUP_VARS, HOST_VARS):
            if (base / kind).is_dir():
                self._load(kind)

    def layers(self, entities: Entities) -> Iterator[Layer]:
        """Lowest first."""
        host = entities.host
        keys = [(HOST_VARS, host)] if host else [(GROUP_VARS, group) for group in entities.groups]
        for plugin in self.plugins if keys else ():
            if plugin:
                yield self._from_plugin(plugin, entities)
            else:
                yield from (layer for key in keys for layer in self._entries.get(key, ()))
        for key in keys:
            yield from self.unopened(*key)

    def unopened(self, kind: str, name: str) -> list[SopsError]:
        """For the SOPS files that no plugin has decrypted so far."""
        errors = self._sops_files.get((kind, name), {})
        return [error for path, error in errors.items() if str(path) not in self._files.decrypted]

    def _from_plugin(self, plugin: VarsPlugin, entities: Entities) -> Layer:
        key = plugin, entities.groups, entities.host
        if key not in self._from_plugins:
            try:
                self._from_plugins[key] = plugin(self.base, entities)
            except KplayError as error:
                self._from_plugins[key] = error
        return self._from_plugins[key]

    def _load(self, kind: str) -> None:
        folder = self.base / kind
        for entry in list_folder(folder):
            name = entry.stem if entry.suffix in YAML_SUFFIXES else entry.name
            if (chosen := self._files.find_yaml(folder / name) or entry) != entry:
                self.warnings.append(
                    KplayError(f"{entry} is not read, because {chosen} comes first", "Merge the two.")
                )
                continue
            try:
                for file in variable_files(entry):
                    self._load_file(kind, name, file)
            except KplayError as error:
                self._entries[kind, name] = [error]
                in_vault = error.position and self._files.secrets.is_secret_file(error.position.path)
                if (entry.is_dir() or name != entry.name) and not in_vault:
                    self.errors.append(error)

    def _load_file(self, kind: str, name: str, file: Path) -> None:
        try:
            self._entries[kind, name].append(self._files.load_variables(file))
        except SopsError as error:
            # Ansible's SOPS plugin reads `web.sops.yml` for the group `web`, beside its `web.yml`.
            for owner in (name, name.removesuffix(".sops")):
                self._sops_files[kind, owner][file.resolve()] = error
