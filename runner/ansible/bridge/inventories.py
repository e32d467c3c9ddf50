"""Reads one inventory with Ansible's inventory plugins."""

from collections.abc import Mapping
from typing import Any

from ansible import constants
from ansible.inventory.manager import InventoryManager
from ansible.utils.display import Display
from ansible.utils.vars import load_extra_vars

from . import kplay, vaults

_SET_BY_KPLAY = ("inventory_file", "inventory_dir")


def read(
    path: str, plugin: str, earlier: Mapping[str, Any], extra_vars: Mapping[str, Any]
) -> dict[str, Any] | None:
    """The hosts and groups that result, each with only the variables that this inventory has set.

    None if the plugin declines the file. `earlier` has the hosts and groups so far, for plugins that
    build on them. This changes Ansible's settings, so the worker must not be reused.
    """
    constants.INVENTORY_ENABLED = [plugin]
    constants.INVENTORY_ANY_UNPARSED_IS_FAILED = False
    load_extra_vars.extra_vars = extra_vars
    manager = InventoryManager(vaults.data_loader(), parse=False)
    _fill(manager, earlier)
    kplay.warnings.clear()
    before = {each: dict(each.vars) for each in (*manager.hosts.values(), *manager.groups.values())}

    # The manager makes a mere warning of a plugin's failure.
    failures: list[BaseException] = []
    Display().error_as_warning = lambda msg, exception, **_: failures.append(exception)
    if not manager.parse_source(path, cache=True):
        kplay.warnings.clear()
        if failures:
            raise failures[0]
        return None

    def newly_set(owner: Any) -> dict[str, Any]:
        old = before.get(owner, {})
        return {
            name: value
            for name, value in owner.vars.items()
            if name not in _SET_BY_KPLAY and (name not in old or old[name] is not value)
        }

    return {
        "hosts": {name: newly_set(host) for name, host in manager.hosts.items()},
        "groups": {
            name: {
                "hosts": [host.name for host in group.hosts],
                "children": [child.name for child in group.child_groups],
                "variables": newly_set(group),
                "priority": group.priority,
            }
            for name, group in manager.groups.items()
        },
    }


def _fill(manager: Any, earlier: Mapping[str, Any]) -> None:
    inventory = manager._inventory
    inventory.processed_sources += earlier["files"]
    for name, variables in earlier["hosts"].items():
        inventory.add_host(name)
        inventory.hosts[name].vars.update(variables)
    for name, group in earlier["groups"].items():
        made = inventory.groups[inventory.add_group(name)]
        made.vars.update(group["variables"])
        made.set_priority(group["priority"])
        for host in group["hosts"]:
            inventory.add_host(host, name)
        for child in group["children"]:
            inventory.add_child(name, inventory.add_group(child))
