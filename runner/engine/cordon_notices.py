"""What the recap says of cordons: which of kplay's are on the run's nodes as it ends, whoever set them."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress

from runner.actions.support.cordon_notice import TOPIC, release_command
from runner.engine.state.run_context import RunContext
from runner.kube.nodes import CORDON_ANNOTATION
from runner.model.errors import KplayError, Unreachable
from runner.model.hosts import Host, Node

REVIEW_SECONDS = 5


async def review_cordons(run: RunContext, hosts: Iterable[Host]) -> None:
    """Add the cordons that other runs left, and drop those that are gone."""
    reviews = [
        _review(run, host, host.node)
        for host in dict.fromkeys([*hosts, *(state.host for state in run.states.values())])
        if host.node and (TOPIC in run.state(host).notices or _had_kplays_cordon(host.node))
    ]
    await asyncio.gather(*reviews)


def _had_kplays_cordon(node: Node) -> bool:
    return node.unschedulable and CORDON_ANNOTATION in node.annotations


async def _review(run: RunContext, host: Host, node: Node) -> None:
    from runner.kube.nodes.cordons import origin_of, owner_of
    from runner.kube.nodes.patching import read_node

    notices, cluster = run.state(host).notices, await run.dependencies.cluster()
    remedy = f"To release it: {release_command(cluster.context, node)}"
    with suppress(KplayError, TimeoutError):  # What the run itself saw then stands.
        try:
            async with asyncio.timeout(REVIEW_SECONDS):
                current = await read_node(cluster, node)
        except Unreachable:  # The Node is gone, and its cordon with it.
            notices.pop(TOPIC, None)
            return
        origin = origin_of(current)
        if origin and origin.run != run.dependencies.identity.id:
            notices[TOPIC] = f"The node stays cordoned, as {origin} left it. {remedy}"
        elif not owner_of(current) and not run.options.check:
            notices.pop(TOPIC, None)
