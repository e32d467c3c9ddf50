"""Tells what kind of inventory a file is, and has it read."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

from runner.config import AnsibleConfig
from runner.inventory.ini_format import read_ini
from runner.inventory.sources import Sources
from runner.inventory.through_ansible import SCRIPT, TOML, AnsibleReader
from runner.inventory.variable_folders import GROUP_VARS, HOST_VARS
from runner.inventory.yaml_format import read_yaml_inventory
from runner.model.errors import KplayError
from runner.model.source import short_path
from runner.playbook import vault
from runner.playbook.files import YAML_SUFFIXES, Files, list_folder

_OTHER_FOLDERS = (GROUP_VARS, HOST_VARS, "vars_plugins")
_USUAL_SUFFIXES = (*YAML_SUFFIXES, ".ini")
_YAML_START = re.compile(r"(?:\s*#.*\n)*\s*(?:---|\{|[\w.-]+:(?:\s|$))")
_OTHER_YAML = re.compile(rb"(?:(?:#.*|---)?\r?\n)*(?:- |apiVersion:)")
_HEAD_BYTES = 4096


@dataclass(frozen=True)
class FileReader:
    files: Files
    sources: Sources
    ansible: AnsibleReader

    def read(self, path: Path, in_folder: bool = False) -> None:
        sources = self.sources
        if os.path.isdir(path):
            for entry in list_folder(path):
                if not _is_ignored(entry.name, sources.config):
                    with sources.collecting_errors():
                        self.read(entry, in_folder=True)
        elif _is_program(path):
            self.ansible.read(path, SCRIPT, sources)
        elif path.suffix == ".toml":
            self.ansible.read(path, TOML, sources)
        elif self.ansible.offer(path, self._enabled_plugins(path), sources):
            return
        elif stray := self._as_stray(path, in_folder):
            if not in_folder or sources.config.any_unparsed_is_failed:
                raise stray
            sources.has_static_file = True  # It may be the one that was meant to list the hosts.
            sources.warnings.append(stray)
        elif plugin := self._read_text(path):
            self.ansible.read(path, plugin, sources)

    def _read_text(self, path: Path) -> str | None:
        """If the file is only a plugin's settings, this gives the plugin's name."""
        files, sources = self.files, self.sources
        text = files.read_source(path)
        if _is_yaml(path, text):
            document = files.parse_yaml(text, str(path))
            if isinstance(document, dict) and isinstance(plugin := document.get("plugin"), str):
                return plugin
            read_yaml_inventory(document, path, sources)
        else:
            read_ini(text, path, sources, files.ciphertexts)
            if files.secrets.is_secret_file(str(path)):
                listed = [host.variables for host in sources.hosts.values() if host.file == path]
                files.secrets.add([*listed, *(group.variables for group in sources.groups.values())])
        sources.files.append(path)
        return None

    def _enabled_plugins(self, path: Path) -> list[str]:
        """One that ansible.cfg turns on may have a format of its own, such as CSV."""
        enabled = () if path.suffix in _USUAL_SUFFIXES else self.sources.config.enable_plugins
        usual = AnsibleConfig().enable_plugins
        return [name for name in enabled if name.removeprefix("ansible.builtin.") not in usual]

    def _as_stray(self, path: Path, in_folder: bool) -> KplayError | None:
        """For a file that does not look like an inventory, and does not read as one either."""
        lost_its_mode = _head(path).startswith(b"#!")
        if not (lost_its_mode or (in_folder and _looks_stray(path))) or self._reads_well(path):
            return None
        name = short_path(path)
        if lost_its_mode:
            return KplayError(
                f"{name} is not read: it is a script, but not executable", f"Run `chmod +x {name}`."
            )
        remedy = "Name it alone with -i to see why, or add it to `ignore_patterns` in ansible.cfg."
        return KplayError(f"{name} is not read, since it is no inventory", remedy)

    def _reads_well(self, path: Path) -> bool:
        trial = Sources(self.sources.config)
        with trial.collecting_errors():
            if replace(self, sources=trial)._read_text(path):
                return True
        return not trial.errors and bool(trial.hosts or not trial.warnings)


def _looks_stray(path: Path) -> bool:
    """Such as main.tf, a README, a script's settings, a playbook or a kubeconfig."""
    head = _head(path)
    return not head.startswith(vault.MAGIC) and (
        path.suffix not in _USUAL_SUFFIXES
        or (not path.suffix and path.name[0].isupper())
        or any(other.stem == path.stem and _is_program(other) for other in list_folder(path.parent))
        or bool(_OTHER_YAML.match(head))
    )


def _is_yaml(path: Path, text: str) -> bool:
    return path.suffix in YAML_SUFFIXES[1:] or (path.suffix != ".ini" and bool(_YAML_START.match(text)))


def _is_program(path: Path) -> bool:
    """An inventory that is executable by accident, as on a Windows drive, is none."""
    return os.access(path, os.X_OK) and ((head := _head(path)).startswith(b"#!") or b"\0\0" in head[:16])


def _head(path: Path) -> bytes:
    """Empty for a pipe, which can be read only once."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return b""
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)


def _is_ignored(name: str, config: AnsibleConfig) -> bool:
    return (
        name in _OTHER_FOLDERS
        or name.endswith(config.inventory_ignore_extensions)
        or any(re.search(pattern, name) for pattern in config.inventory_ignore_patterns)
    )
