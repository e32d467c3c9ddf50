"""Reads and changes one Node, without overwriting what others write to it meanwhile."""

import asyncio
import random
from collections.abc import Callable, Iterator

from runner.kube.client.cluster import Cluster, Object, node_path
from runner.model.errors import ClusterError, Unreachable
from runner.model.hosts import Node

FIELD_MANAGER = "kplay"
CONFLICT_ATTEMPTS = 12
LONGEST_PAUSE = 3.0


async def read_node(cluster: Cluster, node: Node) -> Object:
    """The Node as it is now, if it is still the one that the run selected."""
    found = await cluster.find(node_path(node.name))
    if not found:
        raise Unreachable("the Node was deleted", "Run the play again if it rejoins the cluster.")
    if found["metadata"]["uid"] != node.uid:
        raise Unreachable("the Node was replaced by another of the same name", "Run the play again.")
    return found


async def update_node(
    cluster: Cluster, node: Node, change: Callable[[Object], Object | None], check: bool = False
) -> Object:
    """Apply the merge patch that `change` makes, to the very version that it saw.

    Returns the Node as it was when a patch was first called for, since a patch whose answer is lost
    comes back as a conflict with itself.
    """
    first = None
    for attempt in range(CONFLICT_ATTEMPTS):
        seen = await read_node(cluster, node)
        first = first or seen
        if not (patch := change(seen)) or check:
            return first
        patch.setdefault("metadata", {})["resourceVersion"] = seen["metadata"]["resourceVersion"]
        try:
            await cluster.request("PATCH", node_path(node.name), patch, {"fieldManager": FIELD_MANAGER})
        except ClusterError as error:
            if error.status not in (404, 409):  # After a 404, the next read says that it is gone.
                raise
            await asyncio.sleep(random.uniform(0, 0.05 * attempt))
        else:
            return seen
    raise ClusterError(
        f"the Node changed under each of {CONFLICT_ATTEMPTS} tries to update it",
        "See what keeps writing to it with `kubectl get node --show-managed-fields -o yaml`.",
        409,
    )


def pauses() -> Iterator[float]:
    """Seconds between two looks at the cluster: short for a quick answer, then gentle."""
    pause = 0.2
    while True:
        yield pause
        pause = min(pause * 1.3, LONGEST_PAUSE)
