"""Finds a module by its name, as a playbook in this folder would, and reads its documentation."""

from pathlib import Path

from runner.ansible.errors import BridgeError
from runner.config import load_config
from runner.model.errors import KplayError
from runner.playbook.missing_modules import no_module
from runner.project.registry import Registry
from runner.report.ansible_reference import ansible_entry
from runner.report.reference import Entry, own_entry


def own_entries() -> list[Entry]:
    registry = Registry()
    return [_own(name, registry) for name in sorted(registry.names())]


def entry_for(written: str) -> Entry:
    registry = _registry_here()
    name = registry.find(written)
    if name is None:
        raise no_module(written, registry)
    module = registry.ansible_module(name)
    if module is None:
        return _own(name, registry)
    path = module.path or module.action_path
    try:
        found = registry.bridge.call(
            "documentation.read", {"path": str(path), "collection": module.collection}
        )
    except BridgeError as error:
        raise KplayError(f"the documentation in {path} cannot be read: {error.message}") from None
    return ansible_entry(
        name, f"It is not kplay's own, and runs through Ansible. Its file is {path}", **found
    )


def _own(name: str, registry: Registry) -> Entry:
    return own_entry(name, registry.load(name), registry.traits(name).aliases)


def _registry_here() -> Registry:
    registry, config, here = Registry(), load_config(), Path.cwd()
    registry.local.add_configured(config)
    registry.local.add_beside(here)
    registry.bridge.add_playbook_folder(here)
    for roles in (here / "roles", *config.roles_path):
        for role in sorted(roles.glob("*/")):
            registry.bridge.add_role_folder(role)
    return registry
