"""`max_unavailable`: a node is cordoned only while few enough others are out of service."""

import asyncio
import random
from collections.abc import Callable
from weakref import WeakValueDictionary

from runner.kube.client.cluster import NODES, Cluster
from runner.kube.nodes.cordons import Cordon
from runner.kube.nodes.patching import pauses
from runner.model.errors import KplayError
from runner.model.hosts import Node

# Hosts under the same limit stand in one queue, and only the first of them polls.
_queues: WeakValueDictionary[tuple[Cluster, str, str], asyncio.Lock] = WeakValueDictionary()


class Turn:
    def __init__(self, cluster: Cluster, node: Node, limit: str, selector: str) -> None:
        """`limit` is a number or a percentage of the nodes that `selector` matches."""
        self._cluster, self._node, self._limit, self._selector = cluster, node, limit, selector
        self._queue = _queues.setdefault((cluster, limit, selector), asyncio.Lock())

    async def obstacles(self) -> list[str]:
        """The other nodes that are out of service, if they use up the limit."""
        found = await self._cluster.list(NODES, {"labelSelector": self._selector})
        if not found:
            raise KplayError(f"`node_selector: {self._selector}` matches no node", "Check its labels.")
        out = [
            f"{node.name} ({'cordoned' if node.ready else 'NotReady'})"
            for node in map(Node.from_object, found)
            if node.name != self._node.name and (node.unschedulable or not node.ready)
        ]
        number = int(self._limit.removesuffix("%"))
        allowed = max(number * len(found) // 100, 1) if self._limit.endswith("%") else number
        return out if len(out) >= allowed else []

    async def take(self, cordon: Cordon, waiting_for: Callable[[list[str]], None]) -> None:
        async with self._queue:
            for pause in pauses():
                if obstacles := await self.obstacles():
                    waiting_for(obstacles)
                else:
                    await cordon.place()
                    # Another queue or run may have seen the same room. Whoever looks last sees both cordons.
                    if not await self.obstacles():
                        return
                    await cordon.take_back()
                await asyncio.sleep(pause * random.uniform(1, 1.5))
