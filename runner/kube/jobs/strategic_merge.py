"""Kubernetes' strategic merge, for a Pod."""

from collections.abc import Mapping
from typing import Any

# The lists that merge item by item, and the field that identifies an item. Any other list is replaced.
_MERGE_KEYS = {
    "claims": "name",
    "containers": "name",
    "env": "name",
    "hostAliases": "ip",
    "imagePullSecrets": "name",
    "initContainers": "name",
    "ports": "containerPort",
    "resourceClaims": "name",
    "schedulingGates": "name",
    "topologySpreadConstraints": "topologyKey",
    "volumeDevices": "devicePath",
    "volumeMounts": "mountPath",
    "volumes": "name",
}


def strategic_merge(original: Mapping[str, Any], patch: Mapping[str, Any]) -> dict[str, Any]:
    """Changes neither argument. Raises ValueError for a patch that has no meaning."""
    directive = patch.get("$patch")
    if directive not in (None, "merge", "replace", "delete"):
        raise ValueError(f"`$patch: {directive}` is not `merge`, `replace` or `delete`")
    if directive == "delete":
        return {}
    merged = {} if directive == "replace" else dict(original)
    for key, value in patch.items():
        if key == "$patch":
            continue
        if str(key).startswith("$"):
            raise ValueError(f"the directive `{key}` is not supported")
        if value is None:
            merged.pop(key, None)
        else:
            merged[key] = _merge_field(key, merged.get(key), value)
    return merged


def _merge_field(key: str, old: Any, new: Any) -> Any:
    if isinstance(old, Mapping | list) and isinstance(old, Mapping) != isinstance(new, Mapping):
        raise ValueError(f"`{key}` must be a {'list' if isinstance(old, list) else 'mapping'}")
    if key in _MERGE_KEYS and (isinstance(old, list) or isinstance(new, list)):
        return _merge_list(key, old or [], new)
    return strategic_merge(old or {}, new) if isinstance(new, Mapping) else new


def _merge_list(key: str, old: list[Any], new: Any) -> list[Any]:
    field = _MERGE_KEYS[key]
    if not isinstance(new, list):
        raise ValueError(f"`{key}` must be a list")
    replace = {"$patch": "replace"}
    items = {} if replace in new else {item[field]: item for item in old}
    for item in new:
        if item == replace:
            continue
        if not isinstance(item, Mapping) or not isinstance(item.get(field), str | int):
            raise ValueError(f"each item of `{key}` needs a `{field}`")
        items[item[field]] = strategic_merge(items.get(item[field], {}), item)
    return [item for item in items.values() if item]
