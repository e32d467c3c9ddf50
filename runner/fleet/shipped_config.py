"""The part of ansible.cfg that belongs to a project's content, and how it reaches a controller.

The file itself never travels: it may hold tokens, and names places that exist only on this machine.
"""

import configparser
import io
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from runner.config import AnsibleConfig, values
from runner.config.other_settings import is_for_a_plugin
from runner.config.settings import SETTINGS
from runner.project.project import Project

_INVENTORY = "defaults.inventory"


def deciding_settings(config: AnsibleConfig) -> dict[str, str]:
    """The file's entries that make a result differ from what it would be without them."""
    found, usual = {}, AnsibleConfig()
    for name, setting in SETTINGS.items():
        entries = [config.entries[key] for key in setting.keys if key in config.entries]
        with suppress(ValueError):  # A variable or a flag overrides it, or it would have been refused.
            if entries and not setting.personal and setting.read(entries[-1]) != getattr(usual, name):
                found[entries[-1].name] = entries[-1].text
    return found


def uses_configured_inventory(project: Project) -> bool:
    """Also where -i or a variable names the same one as the file."""
    entry, options = project.config.entries.get(_INVENTORY), project.options
    in_use = [path.resolve() for path in options.inventories or options.config.inventory]
    return bool(entry and in_use and in_use == [path.resolve() for path in values.path_list(entry)])


class ShippedConfig:
    """`place` gives a path as the pod has it, or None if nothing is shipped from there."""

    def __init__(self, project: Project, place: Callable[[Path], str | None]) -> None:
        config = project.config
        for_plugins = {name: entry.text for name, entry in config.entries.items() if is_for_a_plugin(entry)}
        self.is_secret = any(not name.startswith(("defaults.", "inventory.")) for name in for_plugins)
        self.environment: dict[str, str] = {}
        self.flags: list[str] = []
        self._entries = deciding_settings(config) | for_plugins | dict(_folders(config, place))
        inventory = ",".join(filter(None, map(place, config.inventory)))
        if uses_configured_inventory(project):
            paths = values.path_list(config.entries[_INVENTORY])
            self._entries[_INVENTORY] = ",".join(filter(None, map(place, paths)))
        elif inventory and not project.options.inventories:
            self.environment["ANSIBLE_INVENTORY"] = inventory
        for name, entry in config.origins.items():
            if entry.position or SETTINGS[name].personal:
                continue
            if entry.name.startswith("--"):
                self.flags.append(entry.name if name == "become" else f"{entry.name}={entry.text}")
            else:
                self.environment[entry.name] = entry.text

    def text(self) -> bytes:
        """Empty if there is nothing to say."""
        return _as_ini(self._entries).encode(errors="surrogateescape")


def _folders(config: AnsibleConfig, place: Callable[[Path], str | None]) -> Iterator[tuple[str, str]]:
    """Roles and collections are found through variables of their own."""
    for name, setting in SETTINGS.items():
        for_plugins = setting.read is values.search_path and not name.endswith("_path")
        if for_plugins and (folders := ":".join(filter(None, map(place, getattr(config, name))))):
            yield setting.keys[0], folders


def _as_ini(entries: Mapping[str, str]) -> str:
    parser, text = configparser.ConfigParser(interpolation=None), io.StringIO()
    for name, value in sorted(entries.items()):
        section, _, key = name.rpartition(".")
        parser.read_dict({section: {key: value}})
    parser.write(text)
    return text.getvalue()
