"""The inventories that the user's Ansible reads: scripts, plugins' files and TOML."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from runner.ansible.client import Bridge
from runner.ansible.errors import BridgeError, NoAnsible, install_command
from runner.inventory.sources import ALL, UNGROUPED, Sources
from runner.model.errors import KplayError
from runner.model.source import Encrypted, position_of, short_path

SCRIPT = "ansible.builtin.script"
TOML = "ansible.builtin.toml"


@dataclass(frozen=True)
class AnsibleReader:
    bridge: Bridge = field(default_factory=Bridge)
    extra_vars: Mapping[str, Any] = field(default_factory=dict)

    def read(self, path: Path, plugin: str, sources: Sources) -> None:
        try:
            name = self._full_name(plugin)
        except NoAnsible as error:
            what = "scripts" if plugin == SCRIPT else "plugins"
            message = f"{short_path(path)} needs Ansible's inventory {what}: {error.message}"
            raise KplayError(message, error.remedy, position_of(plugin)) from None
        if not self._read(path, plugin, name, sources):
            raise KplayError(
                f"the inventory plugin `{plugin}` does not take {short_path(path)}",
                f"`ansible-doc -t inventory {plugin}` says how the file's name must end.",
                position_of(plugin),
            )

    def offer(self, path: Path, plugins: Sequence[str], sources: Sources) -> bool:
        """Says whether one of the plugins has read the file. Some try any file, so a failure is a warning."""
        for plugin in plugins:
            try:
                if self._read(path, plugin, self._full_name(plugin), sources):
                    return True
            except KplayError as error:
                message = f"`{plugin}` has not read {short_path(path)}: {error.message}"
                sources.warnings.append(KplayError(message, error.remedy))
        return False

    def _read(self, path: Path, plugin: str, full_name: str, sources: Sources) -> bool:
        shown = short_path(path)
        request = {
            "path": str(path.absolute()),
            "plugin": str(plugin),
            "earlier": _so_far(sources),
            "extra_vars": _opened(self.extra_vars),
        }
        try:
            found = self.bridge.call(
                "inventories.read",
                request,
                warn=lambda message: sources.warnings.append(KplayError(f"{shown}: {message}")),
                authored=True,
                reuse=False,
            )
        except BridgeError as error:
            what = "script" if plugin == SCRIPT else "plugin"
            raise KplayError(
                f"the inventory {what} failed for {shown}: {error.message}",
                error.remedy or f"See that `ansible-inventory -i {shown} --list` works.",
            ) from None
        if found:
            sources.has_static_file = True
            sources.files.append(path)
            sources.foreign[path] = full_name
            _add(found, path, sources)
        return bool(found)

    def _full_name(self, plugin: str) -> str:
        found = self.bridge.call("names.resolve", {"kind": "inventory", "name": str(plugin)})
        if found["path"]:
            return str(found["name"])
        command = install_command(found["name"], has_ansible=True)
        raise KplayError(
            f"no inventory plugin `{plugin}`",
            f"Run `{command}`." if command else "Check the name, and `inventory_plugins` in ansible.cfg.",
            position_of(plugin),
        )


def _so_far(sources: Sources) -> dict[str, Any]:
    return {
        "files": [str(file.absolute()) for file in sources.files],
        "hosts": {str(name): _opened(host.variables) for name, host in sources.hosts.items()},
        "groups": {
            str(name): {
                "hosts": [] if name == UNGROUPED else list(map(str, group.hosts)),
                "children": list(map(str, group.children)),
                "variables": _opened(group.variables),
                "priority": group.priority,
            }
            for name, group in sources.groups.items()
        },
    }


def _opened(variables: Mapping[str, Any]) -> dict[str, Any]:
    """Without those whose vault has no password: they are an error only where they are used."""

    def plain(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: plain(member) for key, member in value.items()}
        if isinstance(value, list):
            return list(map(plain, value))
        return value.text if isinstance(value, Encrypted) else value

    opened = {}
    for name, value in variables.items():
        with suppress(KplayError):
            opened[name] = plain(value)
    return opened


def _add(found: Mapping[str, Any], path: Path, sources: Sources) -> None:
    for name, variables in found["hosts"].items():
        sources.add_host(str(name), variables, path)
    for name, entry in found["groups"].items():
        group = sources.group(str(name))
        group.hosts |= dict.fromkeys(map(str, entry["hosts"]))
        group.set_variables(entry["variables"])
        group.priority = entry["priority"]
        for child in map(str, entry["children"]):
            if child not in group.children and (name, child) != (ALL, UNGROUPED):
                sources.add_child(str(name), child, None)
