"""How a variable that is set twice is settled: Ansible's `hash_behaviour`."""

from collections.abc import Iterable, Mapping
from typing import Any


def merged(layers: Iterable[Mapping[str, Any]], deep: bool = False) -> dict[str, Any]:
    """All the layers' variables, where a later one wins. With `deep`, two mappings of one name are joined."""
    variables: dict[str, Any] = {}
    for layer in layers:
        if deep:
            variables |= {name: joined(variables.get(name), value) for name, value in layer.items()}
        else:
            variables.update(layer)
    return variables


def joined(lower: Any, higher: Any) -> Any:
    return (
        merged([lower, higher], deep=True) if isinstance(lower, dict) and isinstance(higher, dict) else higher
    )
