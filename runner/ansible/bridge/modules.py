"""Says what a module's name means, and what Ansible knows of that module."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.errors import AnsibleError, AnsiblePluginRemovedError
from ansible.plugins.loader import action_loader, module_loader
from ansible.utils.collection_loader._collection_finder import _get_collection_metadata

from . import documentation, kplay

_BUILTIN, _LEGACY = "ansible.builtin", "ansible.legacy"


def find(name: str, collections: list[str]) -> dict[str, Any]:
    """`name` in the answer is the full one. An answer without `path` means that there is no such module."""
    # As in a playbook, the project's own modules and the builtin ones come after the listed collections.
    search = [*collections, _LEGACY] if collections and _BUILTIN not in collections else collections
    earlier = len(kplay.warnings)
    try:
        module = module_loader.find_plugin_with_context(name, collection_list=search)
        wanted = module.action_plugin if module.resolved and module.action_plugin else name
        action = action_loader.find_plugin_with_context(wanted, collection_list=search)
    except AnsiblePluginRemovedError as error:
        return {"name": name, "removed": str(error)}
    if not (module.resolved or action.resolved):
        del kplay.warnings[earlier:]  # They say only that its collection is missing.
        last = module.redirect_list[-1]
        return {"name": last, "has_collection": _metadata(".".join(last.split(".")[:2])) is not None}
    if module.resolved and not action.resolved and module.resolved_fqcn != name:
        action = action_loader.find_plugin_with_context(module.resolved_fqcn)
    if module.resolved and not action.resolved:
        action = _platform_action(module.resolved_fqcn) or action
    path = module.plugin_resolved_path if module.resolved else None
    is_local_action = action.resolved and not action.plugin_resolved_collection
    return {
        "name": _full_name(action if is_local_action or not module.resolved else module),
        "path": path,
        "home": _full_name(module) if path else None,
        "action_plugin": _full_name(action) if action.resolved else None,
        "action_path": action.plugin_resolved_path if action.resolved else None,
        "brings_facts": bool(path) and b"ansible_facts" in Path(str(path)).read_bytes(),
    }


def _platform_action(module: str) -> Any:
    """The modules for one kind of network device share the action plugin that their prefix names."""
    collection, _, short = module.rpartition(".")
    platform = short.partition("_")[0]
    if collection and platform in constants.NETWORK_GROUP_MODULES:
        return action_loader.find_plugin_with_context(f"{collection}.{platform}")
    return None


def choices(path: str, collection: str | None) -> dict[str, list[str]]:
    """Each name and alias in a module's documentation, with its choices."""
    options = documentation.read(path, collection)["about"].get("options") or {}
    return {
        str(word): list(map(str, option.get("choices") or ()))
        for name, option in options.items()
        for word in (name, *option.get("aliases", ()))
    }


def group(name: str) -> list[str]:
    """The full names of the modules in an action group."""
    earlier = len(kplay.warnings)
    members = [find(member, [])["name"] for member in _members(_qualified(name, _BUILTIN), set())]
    del kplay.warnings[earlier:]  # Of deprecated modules that no task may use.
    return members


def _members(name: str, seen: set[str]) -> Iterator[str]:
    seen.add(name)
    namespace, collection, short = name.split(".", 2)
    home = f"{namespace}.{collection}"
    groups = (_metadata(home) or {}).get("action_groups") or {}
    for entry in groups.get(short) or groups.get(name) or ():
        if isinstance(entry, str):
            yield _qualified(entry, home)
            continue
        extended = entry.get("metadata", {}).get("extend_group", ())
        for other in (
            _qualified(each, home) for each in ([extended] if isinstance(extended, str) else extended)
        ):
            if other not in seen:
                yield from _members(other, seen)


def _qualified(name: str, collection: str) -> str:
    return name if name.count(".") >= 2 else f"{collection}.{name}"


def _metadata(collection: str) -> dict[str, Any] | None:
    """What `meta/runtime.yml` says. None if the collection is not installed."""
    try:
        return dict(_get_collection_metadata(collection))
    except (AnsibleError, ValueError):
        return None


def _full_name(found: Any) -> str:
    if found.plugin_resolved_collection:
        return str(found.resolved_fqcn)
    return f"{_LEGACY}.{found.plugin_resolved_name.removeprefix(f'{_LEGACY}.')}"
