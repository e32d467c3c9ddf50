"""What the recap says of cordons: which of kplay's are on the run's nodes as it ends, whoever set them."""

import asyncio
import shlex
from collections.abc import Iterable
from contextlib import suppress

from runner.engine.stage import Stage
from runner.kube.rollout import CORDON_ANNOTATION
from runner.model.errors import KplayError, Unreachable
from runner.model.hosts import Host, Node

TOPIC = "cordon"
REVIEW_SECONDS = 5


def release_command(context: str, node: Node) -> str:
    return shlex.join(["kubectl", "--context", context, "uncordon", node.name])


async def review_cordons(stage: Stage, hosts: Iterable[Host]) -> None:
    """Add the cordons that other runs left, and drop those that are gone."""
    reviews = [
        _review(stage, host, host.node)
        for host in dict.fromkeys([*hosts, *(state.host for state in stage.states.values())])
        if host.node and (TOPIC in stage.state(host).notices or _had_kplays_cordon(host.node))
    ]
    await asyncio.gather(*reviews)


def _had_kplays_cordon(node: Node) -> bool:
    return node.unschedulable and CORDON_ANNOTATION in node.annotations


async def _review(stage: Stage, host: Host, node: Node) -> None:
    from runner.kube.rollout.cordons import origin_of, owner_of
    from runner.kube.rollout.nodes import read_node

    notices, cluster = stage.state(host).notices, await stage.world.cluster()
    remedy = f"To release it: {release_command(cluster.context, node)}"
    with suppress(KplayError, TimeoutError):  # What the run itself saw then stands.
        try:
            async with asyncio.timeout(REVIEW_SECONDS):
                current = await read_node(cluster, node)
        except Unreachable:  # The Node is gone, and its cordon with it.
            notices.pop(TOPIC, None)
            return
        origin = origin_of(current)
        if origin and origin.run != stage.world.identity.id:
            notices[TOPIC] = f"The node stays cordoned, as {origin} left it. {remedy}"
        elif not owner_of(current) and not stage.options.check:
            notices.pop(TOPIC, None)
