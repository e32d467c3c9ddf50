"""Which nodes are NotReady, for the warning of `drain`.

The API can only tell by listing every node, so the drains of a run share one list. The longer it is, the
longer it serves, which keeps the cost of draining a whole fleet in proportion to the fleet.
"""

import asyncio
from collections import defaultdict
from contextlib import suppress
from time import monotonic
from weakref import WeakKeyDictionary

from runner.kube.client.cluster import NODES, Cluster
from runner.model.errors import ClusterError
from runner.model.hosts import Node

_SECONDS_PER_NODE = 0.1
_LEAST_SECONDS = 1


class _LastList:
    def __init__(self) -> None:
        self.lock = asyncio.Lock()
        self.not_ready: list[str] = []
        self.expires_at = float("-inf")


_by_selector: WeakKeyDictionary[Cluster, defaultdict[str, _LastList]] = WeakKeyDictionary()


async def not_ready_nodes(cluster: Cluster, selector: str) -> list[str]:
    last = _by_selector.setdefault(cluster, defaultdict(_LastList))[selector]
    async with last.lock:
        if monotonic() >= last.expires_at:
            found = []
            with suppress(ClusterError):  # The drain's own requests say what is wrong.
                found = await cluster.list(NODES, {"labelSelector": selector})
            last.not_ready = [node.name for node in map(Node.from_object, found) if not node.ready]
            last.expires_at = monotonic() + max(_LEAST_SECONDS, len(found) * _SECONDS_PER_NODE)
        return last.not_ready
