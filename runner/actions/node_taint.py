"""Set or remove a taint on the Node, and leave its other taints as they are. It starts no Job.

`NoExecute` ends the pods that do not tolerate it, whatever their disruption budgets say.
"""

from typing import Any, Literal

from runner.actions.support.context import ActionContext
from runner.actions.support.node_metadata import checked_key, checked_value
from runner.actions.support.rollout import node_of
from runner.agent.result import Result
from runner.agent.spec import Parameters, param
from runner.agent.traits import Traits

TRAITS = Traits(collection="kplay.builtin")
EXAMPLE = """
- name: Keep the node for databases
  node_taint:
    key: dedicated
    value: db
    effect: NoSchedule
"""
RETURNS = {"node": "The node's name.", "taints": "All its taints afterwards."}

Taint = dict[str, Any]


def _has_effect(params: Any) -> str | None:
    if params.state == "present" and not params.effect and ":" not in params.key:
        return "a taint needs an `effect`: NoSchedule, PreferNoSchedule or NoExecute"
    return None


class Params(Parameters):
    key: str = param("The taint's key.", aliases=("name",))
    value: Any = param("Its value, which replaces that of a taint with the same key and effect.", None)
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"] | None = param(
        "Its effect. With `absent` and none, every taint of that key goes.", None
    )
    state: Literal["present", "absent"] = param("`absent` removes it, whatever its value.", "present")

    rules = (_has_effect,)


async def run(params: Params, context: ActionContext) -> Result:
    from runner.kube.nodes.patching import update_node

    key = checked_key(params.key, "taint")
    value = checked_value(key, params.given.get("value", ""), "taint")
    node = node_of(context, "node_taint")

    def edited(taints: list[Taint]) -> list[Taint]:
        same = [each for each in taints if each["key"] == key and params.effect in (None, each["effect"])]
        others = [each for each in taints if each not in same]
        if params.state == "absent":
            return others
        if same and same[0].get("value", "") == value:
            return taints
        return [*others, {"key": key, "effect": params.effect} | ({"value": value} if value else {})]

    def patch(seen: dict[str, Any]) -> dict[str, Any] | None:
        taints = _taints(seen)
        return None if edited(taints) == taints else {"spec": {"taints": edited(taints)}}

    before = _taints(await update_node(await context.cluster(), node, patch, context.check))
    after = edited(before)
    result = Result(after != before, node=node.name, taints=after)
    if result.changed and context.diff:
        result.diffs.append(
            {"path": f"taints of {node.name}", "before": _lines(before), "after": _lines(after)}
        )
    return result


def _taints(node: dict[str, Any]) -> list[Taint]:
    return list(node.get("spec", {}).get("taints", ()))


def _lines(taints: list[Taint]) -> str:
    named = (("=".join(filter(None, (each["key"], each.get("value")))), each["effect"]) for each in taints)
    return "".join(f"{name}:{effect}\n" for name, effect in sorted(named))
