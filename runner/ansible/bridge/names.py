"""Resolves the name of a module or plugin."""

from importlib import import_module
from typing import Any

from ansible.plugins import loader

from . import kplay


def resolve(kind: str, name: str) -> dict[str, Any]:
    """`path` is None if there is none. `name` is then the last one that a redirect led to.

    `kind` is module, action, lookup, vars or inventory.
    """
    earlier = len(kplay.warnings)
    found = getattr(loader, f"{kind}_loader").find_plugin_with_context(name)
    if not found.resolved:
        del kplay.warnings[earlier:]  # They say only that its collection is missing.
        return {"name": found.redirect_list[-1], "path": None}
    return {"name": found.resolved_fqcn, "path": found.plugin_resolved_path}


def collection_folder(name: str) -> str | None:
    """None if it is not installed."""
    try:
        return str(import_module(f"ansible_collections.{name}").__path__[0])
    except ImportError:
        return None
