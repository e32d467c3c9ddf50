"""Runs the vars plugins. Ansible chooses them and their order; kplay does `host_group_vars` itself."""

from typing import Any

from ansible.inventory.group import Group
from ansible.inventory.host import Host
from ansible.plugins.loader import vars_loader
from ansible.vars import plugins

from .vaults import data_loader

_KPLAYS = "ansible.builtin.host_group_vars"


def chosen(stages: list[str]) -> list[dict[str, Any]]:
    """Those that run at any of these stages, in order."""
    found: dict[str, dict[str, Any]] = {}

    def note(_: Any, plugin: Any, *__: Any) -> dict[str, Any]:
        own = plugin.ansible_name == _KPLAYS
        found[plugin._load_name] = {
            "name": plugin.ansible_name,
            "path": None if own else plugin._original_path,
        }
        return {}

    vars_loader._clear_caches()  # Ansible runs whichever it has loaded, in the order of loading.
    run, plugins.get_plugin_vars = plugins.get_plugin_vars, note
    try:
        for stage in stages:
            plugins.get_vars_from_path(None, "", [], stage)
    finally:
        plugins.get_plugin_vars = run
    return list(found.values())


def variables(
    name: str, folder: str, groups: list[str], host: str | None, host_variables: dict[str, Any]
) -> Any:
    """What one plugin gives to the host or, without one, to the groups."""
    entities = [Group(group) for group in groups]
    if host is not None:
        entity = Host(host)
        entity.vars.update(host_variables)
        for group in entities:
            group.add_host(entity)
        entities = [entity]
    return plugins.get_plugin_vars(data_loader(folder), vars_loader.get(name), folder, entities)
