"""Checks on the shape of a YAML inventory's values, and its label selectors."""

from collections.abc import Collection
from typing import Any

from runner.inventory.selector import Operator, Requirement, Selector
from runner.model.errors import KplayError, LoadErrors, near_miss
from runner.model.source import derived, position_of

MATCH_KEYS = ("matchLabels", "matchExpressions")


def mapping(value: Any, owner: Any, keys: Collection[str] | None = None) -> dict[Any, Any]:
    """The mapping under the key `owner`, where an empty value is an empty mapping."""
    if value is None:
        return {}
    if not isinstance(value, dict):
        remedy = f"It takes {', '.join(keys)}." if keys else "Write `name: value` lines under it."
        raise KplayError(f"`{owner}` must hold a mapping", remedy, position_of(value, owner))
    if keys and (unknown := [key for key in value if key not in keys]):
        raise LoadErrors(
            KplayError(
                f"`{owner}` has no key `{key}`{near_miss(key, keys)}",
                f"It takes {', '.join(keys)}.",
                position_of(key, value),
            )
            for key in unknown
        )
    return value


def as_list(value: Any) -> list[Any]:
    return [] if value is None else value if isinstance(value, list) else [value]


def as_text(value: Any, owner: Any) -> str:
    """A name or a label value, which people leave unquoted even when it is `true` or `3`."""
    if isinstance(value, str):
        return value
    if isinstance(value, int):
        return derived(str(value).lower(), owner)
    raise KplayError(f"`{owner}` needs text here", "Give a value, in quotes.", position_of(value, owner))


def read_selector(value: Any, owner: Any) -> Selector:
    if isinstance(value, str) and value.strip():
        return Selector.parse(value)
    if not isinstance(value, dict):
        raise KplayError(
            f"`{owner}` needs a label selector",
            "Give one such as `disk=ssd`, or matchLabels or matchExpressions.",
            position_of(value, owner),
        )
    mapping(value, owner, MATCH_KEYS)
    labels = mapping(value.get("matchLabels"), derived("matchLabels", owner))
    requirements = [
        Requirement(as_text(key, owner), Operator.IN, (as_text(wanted, key),))
        for key, wanted in labels.items()
    ]
    requirements += [_read_expression(entry, owner) for entry in as_list(value.get("matchExpressions"))]
    if not requirements:
        raise KplayError(
            f"`{owner}` has an empty selector, which would match every node",
            "Add a requirement, or use the group `all`.",
            position_of(value, owner),
        )
    return Selector(tuple(requirements))


def _read_expression(entry: Any, owner: Any) -> Requirement:
    fields = mapping(entry, derived("matchExpressions", owner), ("key", "operator", "values"))
    operator = fields.get("operator")
    if "key" not in fields or operator is None:
        raise KplayError("an expression needs `key` and `operator`", "Add them.", position_of(entry, owner))
    if operator not in list(Operator):
        raise KplayError(
            f"no operator `{operator}`{near_miss(operator, Operator)}",
            f"Use one of {', '.join(Operator)}.",
            position_of(operator, entry),
        )
    key = as_text(fields["key"], owner)
    values = tuple(as_text(value, key) for value in as_list(fields.get("values")))
    return Requirement(key, Operator(operator), values)
