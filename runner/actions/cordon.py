"""Mark the node unschedulable, and record on it that kplay did. Its pods stay. It starts no Job."""

from runner.actions.support.context import ActionContext
from runner.actions.support.rollout import cordon_diff, node_of, note_cordon
from runner.agent.result import Result
from runner.agent.spec import Parameters
from runner.agent.traits import Traits

TRAITS = Traits(collection="kplay.builtin", needs_rollout_permissions=True)
EXAMPLE = """
- name: Keep new pods off the node
  cordon:
"""
RETURNS = {
    "node": "The node's name.",
    "cordoned_by": "Whose the cordon is: `cordon` or `drain` for kplay's, else `other`.",
}


class Params(Parameters):
    pass


async def run(params: Params, context: ActionContext) -> Result:
    from runner.kube.nodes.cordons import Cordon

    node = node_of(context, "cordon")
    cordon = Cordon(await context.cluster(), node, context.identity, "cordon")
    await cordon.place(context.check)
    if cordon.owner != "other":
        await note_cordon(context, node)
    diffs = [cordon_diff(node, True)] if cordon.is_new and context.diff else []
    return Result(cordon.is_new, diffs=diffs, node=node.name, cordoned_by=cordon.owner)
