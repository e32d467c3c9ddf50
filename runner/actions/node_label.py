"""Set or remove labels on the Node. It starts no Job."""

from typing import Any, Literal

from runner.actions.support.context import ActionContext
from runner.actions.support.node_metadata import edit_entries, wanted_entries
from runner.actions.support.rollout import node_of
from runner.agent.result import Result
from runner.agent.spec import Parameters, exclusive, one_of, param
from runner.agent.traits import Traits

TRAITS = Traits(collection="kplay.builtin")
EXAMPLE = """
- name: Offer the node to Longhorn
  node_label:
    key: node.longhorn.io/create-default-disk
    value: "true"
"""
RETURNS = {"node": "The node's name.", "labels": "All its labels afterwards."}


class Params(Parameters):
    key: str | None = param("One label's key.", None, aliases=("name",))
    value: Any = param("Its value. Unset, it is empty.", None)
    labels: dict[str, Any] | None = param("Several labels. A null value removes one.", None)
    state: Literal["present", "absent"] = param("`absent` removes them, whatever their values.", "present")

    rules = (one_of("key", "labels"), exclusive("key", "labels"), exclusive("value", "labels"))


async def run(params: Params, context: ActionContext) -> Result:
    wanted = wanted_entries("label", params.given)
    return await edit_entries(context, node_of(context, "node_label"), "labels", wanted)
