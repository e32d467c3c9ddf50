"""Lift a cordon that kplay set, in this run or an earlier one. It starts no Job.

Anyone else's cordon stays: the task warns, and succeeds.
"""

from runner.actions.support.context import ActionContext
from runner.actions.support.cordon_notice import TOPIC, release_command
from runner.actions.support.rollout import cordon_diff, node_of
from runner.agent.result import Result
from runner.agent.spec import Parameters
from runner.agent.traits import Traits

TRAITS = Traits(collection="kplay.builtin", needs_rollout_permissions=True)
EXAMPLE = """
- name: Put the node back in service
  uncordon:
"""
RETURNS = {"node": "The node's name.", "cordoned": "Whether someone else's cordon is still on it."}


class Params(Parameters):
    pass


async def run(params: Params, context: ActionContext) -> Result:
    from runner.kube.nodes import cordons

    node = node_of(context, "uncordon")
    cluster = await context.cluster()
    before = await cordons.lift(cluster, node, context.check)
    owner = cordons.owner_of(before)
    cordoned_in_this_run = context.leave_notice(TOPIC, None)
    changed = owner != "other" and bool(owner or (context.check and cordoned_in_this_run))
    diffs = [cordon_diff(node, False)] if changed and context.diff else []
    result = Result(changed, diffs=diffs, node=node.name, cordoned=owner == "other")
    if owner == "other":
        who = ", ".join(cordons.other_managers(before)) or "someone else"
        result.warnings.append(
            f"{node.name} stays cordoned, since {who} cordoned it, not kplay. "
            f"To release it: {release_command(cluster.context, node)}"
        )
    return result
