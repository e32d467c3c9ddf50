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
    vars_loader._clear_caches()  # Ansible runs whichever it has loaded, in the order of loading.
    plugins._prime_vars_loader()
    loaded = list(filter(None, map(vars_loader.get, list(vars_loader._plugin_instance_cache))))
    running = {
        each.ansible_name: each
        for stage in stages
        for each in loaded
        if plugins._plugin_should_run(each, stage)
    }
    return [
        {"name": name, "path": None if name == _KPLAYS else plugin._original_path}
        for name, plugin in running.items()
    ]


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
    return vars_loader.get(name).get_vars(data_loader(folder), folder, entities)
