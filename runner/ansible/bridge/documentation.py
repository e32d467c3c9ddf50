"""Reads the documentation that a module or action plugin carries."""

from pathlib import Path
from typing import Any

from ansible.plugins.loader import fragment_loader
from ansible.utils.plugin_docs import get_docstring


def read(path: str, collection: str | None) -> dict[str, Any]:
    """It is in the Python source, or else in a YAML file of the same name."""
    for file in (Path(path).with_suffix(suffix) for suffix in (".py", ".yml", ".yaml")):
        if file.is_file():
            found = get_docstring(
                str(file), fragment_loader, collection_name=collection, plugin_type="module"
            )
            if found[0]:
                return {"about": found[0], "example": found[1] or "", "returns": found[2] or {}}
    return {"about": {}, "example": "", "returns": {}}
