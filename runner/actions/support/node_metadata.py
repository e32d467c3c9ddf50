"""The syntax of labels, annotations and taints, and the editing of the first two."""

from collections.abc import Mapping
from typing import Any, Literal

from runner.actions.support.context import ActionContext
from runner.agent.host.files.diffs import fields_diff
from runner.agent.result import Failure, Result
from runner.inventory.selector import LABEL_KEY, LABEL_VALUE
from runner.model.hosts import Node

_NAME_RULE = "at most 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end"


def checked_key(key: object, kind: str) -> str:
    text = str(key)
    if isinstance(key, str) and LABEL_KEY.fullmatch(text.lower() if kind == "annotation" else text):
        return text
    remedy = f"A key is {_NAME_RULE}. A lower-case DNS name and `/` may come before it."
    if not isinstance(key, str):
        remedy = "Put it in quotes."
    elif "=" in text or ":" in text:
        remedy = f"Give `key`, `value`{' and `effect`' if kind == 'taint' else ''} each on its own."
    elif text.endswith("-"):
        remedy = "To remove one, use `state: absent`."
    raise Failure(f"{key!r} is not a valid {kind} key", remedy)


def checked_value(key: str, value: object, kind: str) -> str:
    if not isinstance(value, str | int):  # YAML has already made 1.1 of 1.10.
        remedy = "Pass it through `to_json`." if isinstance(value, dict | list) else "Put it in quotes."
        raise Failure(f"the value of the {kind} `{key}` must be text, not {value!r}", remedy)
    text = str(value).lower() if isinstance(value, bool) else str(value)
    if kind != "annotation" and not LABEL_VALUE.fullmatch(text):
        remedy = f"A value is empty, or {_NAME_RULE}."
        raise Failure(f"{text!r} is not a valid value for the {kind} `{key}`", remedy)
    return text


def wanted_entries(kind: str, given: Mapping[str, Any]) -> dict[str, str | None]:
    """What a `node_label` or `node_annotation` task asks for. None removes a key."""
    entries = {given["key"]: given.get("value", "")} if "key" in given else given[f"{kind}s"]
    absent = given.get("state") == "absent"
    return {
        checked_key(key, kind): None if absent or value is None else checked_value(key, value, kind)
        for key, value in entries.items()
    }


async def edit_entries(
    context: ActionContext, node: Node, field: Literal["labels", "annotations"], wanted: dict[str, str | None]
) -> Result:
    from runner.kube.nodes.patching import update_node

    def differing(seen: dict[str, Any]) -> dict[str, str | None]:
        return {
            key: value for key, value in wanted.items() if seen["metadata"].get(field, {}).get(key) != value
        }

    def patch(seen: dict[str, Any]) -> dict[str, Any] | None:
        return {"metadata": {field: changes}} if (changes := differing(seen)) else None

    seen = await update_node(await context.cluster(), node, patch, context.check)
    before, changes = seen["metadata"].get(field, {}), differing(seen)
    after = {key: value for key, value in (before | wanted).items() if value is not None}
    result = Result(bool(changes), node=node.name)
    result.values[field] = after
    if changes and context.diff:
        old, new = ({key: side[key] for key in sorted(changes) if key in side} for side in (before, after))
        result.diffs.append(fields_diff(f"{field} of {node.name}", old, new))
    return result
