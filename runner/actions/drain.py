"""Cordon the node and evict its pods, as `kubectl drain` does. It starts no Job, and leaves kplay's own pods.

A drain that fails, times out or is interrupted takes back the cordon that it set.
Its warning of NotReady nodes uses a list that drains share: up to one second old for every ten nodes.
"""

from runner.actions.support.context import ActionContext
from runner.actions.support.drain_params import DrainParameters
from runner.actions.support.rollout import node_of, refuse_own_node
from runner.agent.result import Result
from runner.agent.traits import Traits

TRAITS = Traits(collection="kplay.builtin", takes_node_down=True, needs_rollout_permissions=True)
EXAMPLE = """
- name: Move the pods away
  drain:
    ignore_daemonsets: true
    max_unavailable: 10%
    timeout: 600
  register: drained
"""
RETURNS = {
    "node": "The node's name.",
    "evicted": "The pods that it evicted, as `namespace/name`.",
    "ignored": "The DaemonSet and mirror pods that stay, and those that it gave up waiting for.",
    "workloads": "The evicted pods' controllers, for `wait_for_workloads`.",
    "cordoned_by": "Whose the cordon is: `drain` or `cordon` for kplay's, else `other`.",
    "remaining": "After a timeout, the pods that are still there.",
    "budgets": "After a timeout, the PodDisruptionBudgets that kept them there.",
}


Params = DrainParameters


async def run(params: Params, context: ActionContext) -> Result:
    from runner.actions.support.draining import Draining

    node = node_of(context, "drain")
    refuse_own_node(context, node, "drain")
    return await Draining(params, context, await context.cluster(), node).run()
