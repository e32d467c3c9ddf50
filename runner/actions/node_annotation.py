"""Set or remove annotations on the Node. It starts no Job."""

from typing import Any, Literal

from runner.actions.support.context import ActionContext
from runner.actions.support.node_metadata import edit_entries, wanted_entries
from runner.actions.support.rollout import node_of
from runner.agent.result import Failure, Result
from runner.agent.spec import Parameters, exclusive, one_of, param
from runner.agent.traits import Traits
from runner.kube.names import PREFIX

TRAITS = Traits(collection="kplay.builtin")
EXAMPLE = """
- name: Record the node's kernel
  node_annotation:
    key: example.com/kernel
    value: "{{ ansible_facts.kernel }}"
"""
RETURNS = {"node": "The node's name.", "annotations": "All its annotations afterwards."}


class Params(Parameters):
    key: str | None = param("One annotation's key.", None, aliases=("name",))
    value: Any = param("Its value. Unset, it is empty.", None)
    annotations: dict[str, Any] | None = param("Several annotations. A null value removes one.", None)
    state: Literal["present", "absent"] = param("`absent` removes them, whatever their values.", "present")

    rules = (one_of("key", "annotations"), exclusive("key", "annotations"), exclusive("value", "annotations"))


async def run(params: Params, context: ActionContext) -> Result:
    wanted = wanted_entries("annotation", params.given)
    if own := [key for key in wanted if key.startswith(PREFIX)]:
        raise Failure(f"`{own[0]}` is among kplay's own records", "Use a prefix of your own.")
    return await edit_entries(context, node_of(context, "node_annotation"), "annotations", wanted)
