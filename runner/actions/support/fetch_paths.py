"""Keeps a node from choosing, through its facts or results, where a file lands on the controller."""

from collections.abc import Mapping
from itertools import dropwhile
from pathlib import Path
from typing import Any

from runner.actions.support.context import ActionContext
from runner.agent.result import Failure
from runner.template import authored_texts

_OWN_FOLDERS = ("role_path", "inventory_dir", "playbook_dir")
_ROOTS = ("/", "~")


def refuse_steering(dest: str, context: ActionContext) -> None:
    if _climbs_unasked(dest, context):
        raise Failure(
            f"refusing to save to {dest!r}: a `..` leads outside a folder that it names",
            "If that is meant, write `..` yourself at the start of `dest`, or use the `realpath` filter.",
        )
    if context.host.node and dest.startswith(_ROOTS) and not _without_node(dest, context).startswith(_ROOTS):
        raise Failure(
            f"refusing to save to {dest!r}: the node chose that folder, outside the playbook's",
            "Start `dest` with a folder of your own, such as `~` or `{{ playbook_dir }}`.",
        )


def _climbs_unasked(dest: str, context: ActionContext) -> bool:
    """An author spells `..` out, and puts it first. Any other may be the node's doing."""
    task, scope = context.task, context.scope
    anchor = next((f"{it}/" for it in map(scope.get, _OWN_FOLDERS) if it and dest.startswith(f"{it}/")), "")
    parts = Path(dest.removeprefix(anchor)).parts
    sources = [task.args.get("dest"), task.bulk_args, task.loop and task.loop.terms]
    written = sum(text.count("..") for text in authored_texts(sources, scope.variables))
    return parts.count("..") > written or ".." in dropwhile(lambda part: part == "..", parts)


def _without_node(dest: str, context: ActionContext) -> str:
    """`dest` as it would be if none of the node's facts or annotations were an absolute path."""
    scope = context.scope
    facts = _relative(scope.variables.get("ansible_facts", {}))
    said = {f"ansible_{name.removeprefix('ansible_')}": value for name, value in facts.items()}
    said |= {"ansible_facts": facts, "kplay_node": _relative(scope.variables["kplay_node"])}
    return str(scope.with_variables(said).render(context.task.args.get("dest", dest)))


def _relative(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _relative(member) for key, member in value.items()}
    if isinstance(value, list):
        return list(map(_relative, value))
    # Empty text would leave the author's next `/` at the start.
    return value.lstrip("/~") or "-" if isinstance(value, str) else value
