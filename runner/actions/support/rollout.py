"""What the actions on a Node share. They import `runner.kube.nodes` only as they run, for it is slow."""

import os
from collections.abc import Callable, Sequence

from runner.actions.support.context import ActionContext
from runner.actions.support.cordon_notice import TOPIC, release_command
from runner.agent.result import Diff, Failure
from runner.agent.spec import Parameters, Rule
from runner.agent.spelling import first_few
from runner.kube.names import LEAVING_LABEL, OWN_NODE
from runner.model.hosts import Node

NAMES_SHOWN = 10


def node_of(context: ActionContext, action: str) -> Node:
    """API calls come from the controller anyway, so a task delegated to it still means the host's node."""
    if node := context.target.node or context.host.node:
        return node
    raise Failure(
        f"`{action}` works on a node of the cluster, and {context.host.name} is none",
        "Put it in a play for nodes, or give it `delegate_to` with a node's name.",
    )


def refuse_own_node(context: ActionContext, node: Node, action: str) -> None:
    """A controller that is set up to move would have done so in a real run, so its dry run goes on."""
    if os.environ.get(OWN_NODE) == node.name and not (context.check and LEAVING_LABEL in os.environ):
        raise Failure(
            f"kplay runs on {node.name}, and will not {action} its own node",
            "Leave it out with -l, and run the playbook for it from outside the cluster.",
        )


def not_negative(*names: str) -> Rule:
    def check(params: Parameters) -> str | None:
        return next((f"`{name}` cannot be negative" for name in names if params.given.get(name, 0) < 0), None)

    return check


def listed(names: Sequence[str]) -> str:
    return first_few(names, NAMES_SHOWN)


def waiting(context: ActionContext, phrase: str) -> Callable[[Sequence[str]], None]:
    """A function that says what the task waits for, whenever that changes."""
    last: Sequence[str] = ()

    def say(names: Sequence[str]) -> None:
        nonlocal last
        if names != last:
            context.progress(f"{phrase}: {listed(names)}")
        last = names

    return say


async def note_cordon(context: ActionContext, node: Node) -> None:
    """Have the recap show the way out, unless an `uncordon` withdraws it."""
    command = release_command((await context.cluster()).context, node)
    tense = "would stay" if context.check else "stays"
    context.leave_notice(TOPIC, f"The node {tense} cordoned. To release it: {command}")


def cordon_diff(node: Node, cordoned: bool) -> Diff:
    before, after = (f"unschedulable: {str(state).lower()}\n" for state in (not cordoned, cordoned))
    return {"path": f"node/{node.name}", "before": before, "after": after}
