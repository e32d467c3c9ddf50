"""The group_vars/ and host_vars/ beside an inventory or a playbook."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from runner.model.errors import KplayError
from runner.playbook.ciphertext import SopsError
from runner.playbook.files import YAML_SUFFIXES, Files, list_folder

GROUP_VARS = "group_vars"
HOST_VARS = "host_vars"


class VariableFolders:
    """A vault that does not open, a SOPS file or a stray file is an error only for a host that needs it."""

    def __init__(self, base: Path, files: Files) -> None:
        self.base = base
        self.errors: list[KplayError] = []
        self.warnings: list[KplayError] = []
        self._entries: dict[tuple[str, str], Mapping[str, Any] | KplayError] = {}
        for kind in (GROUP_VARS, HOST_VARS):
            if (base / kind).is_dir():
                self._load(kind, files)

    def get(self, kind: str, name: str) -> Mapping[str, Any] | KplayError:
        return self._entries.get((kind, name), {})

    def _load(self, kind: str, files: Files) -> None:
        folder = self.base / kind
        for entry in list_folder(folder):
            name = entry.stem if entry.suffix in YAML_SUFFIXES else entry.name
            if (chosen := files.find_yaml(folder / name) or entry) != entry:
                self.warnings.append(
                    KplayError(f"{entry} is not read, because {chosen} comes first", "Merge the two.")
                )
                continue
            try:
                self._entries.setdefault((kind, name), files.load_variables(entry))
            except SopsError as error:
                # Ansible's SOPS plugin reads `web.sops.yml` for the group `web`, beside its `web.yml`.
                owner = name.removesuffix(".sops")
                self._entries[kind, name] = self._entries[kind, owner] = error
                if (kind, owner) == (GROUP_VARS, "all"):  # Every host needs it.
                    self.errors.append(error)
            except KplayError as error:
                self._entries[kind, name] = error
                in_vault = error.position and files.secrets.is_secret_file(error.position.path)
                if (entry.is_dir() or name != entry.name) and not in_vault:
                    self.errors.append(error)
