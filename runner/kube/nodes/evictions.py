"""Evicts pods, asks again for those that a budget protects, and waits until all are gone."""

import asyncio
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from runner.kube.client.api_errors import ApiError
from runner.kube.client.cluster import Cluster, Object, core_path, namespaced_path
from runner.kube.nodes.drain_rules import Rules, is_written_off, name_of, pods_on, selector_text
from runner.kube.nodes.patching import pauses
from runner.model.errors import ClusterError


@dataclass(frozen=True, slots=True)
class Budget:
    name: str
    pods: list[str]
    status: Object

    def __str__(self) -> str:
        healthy, needed = (self.status.get(key, 0) for key in ("currentHealthy", "desiredHealthy"))
        return f"the PodDisruptionBudget {self.name} ({healthy} healthy, {needed} needed)"


class Evictions:
    """What it has done so far can be read after `run` has failed or been cancelled."""

    def __init__(self, cluster: Cluster, node: str, rules: Rules, grace_period: int) -> None:
        self.accepted: list[str] = []
        self.refused: dict[str, str] = {}  # What the API server last said, by pod.
        self.remaining: list[Object] = []
        self._cluster, self._node, self._rules = cluster, node, rules
        self._options = {"gracePeriodSeconds": grace_period} if grace_period >= 0 else {}

    async def run(self, pods: list[Object], waiting_for: Callable[[list[str]], None]) -> None:
        self.remaining = pods
        uids = {pod["metadata"]["uid"] for pod in pods}
        for pause in pauses():
            due = [pod for pod in self.remaining if name_of(pod) not in self.accepted]
            errors = await asyncio.gather(*map(self._evict, due), return_exceptions=True)
            if error := next(filter(None, errors), None):
                raise error
            self.remaining = [
                pod
                for pod in await pods_on(self._cluster, self._node)
                if pod["metadata"]["uid"] in uids and not is_written_off(self._cluster, pod, self._rules)
            ]
            if not self.remaining:
                return
            waiting_for([name_of(pod) for pod in self.remaining])
            await asyncio.sleep(pause)

    async def _evict(self, pod: Object) -> None:
        metadata, name = pod["metadata"], name_of(pod)
        eviction = {
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"name": metadata["name"], "namespace": metadata["namespace"]},
            # A StatefulSet's next pod has the same name, and may already run elsewhere.
            "deleteOptions": {"preconditions": {"uid": metadata["uid"]}, **self._options},
        }
        path = f"{core_path(metadata['namespace'], 'pods')}/{metadata['name']}/eviction"
        try:
            await self._cluster.request("POST", path, eviction)
        except ApiError as refusal:
            self.refused[name] = refusal.message
            if refusal.status in (404, 409, 429) or "NamespaceTerminating" in refusal.causes:
                return
            if "more than one PodDisruptionBudget" in refusal.message:
                raise await self._overlap(pod) from None
            raise ClusterError(f"cannot evict {name}: {refusal}", refusal.remedy, refusal.status) from None
        self.refused.pop(name, None)
        self.accepted.append(name)

    async def _overlap(self, pod: Object) -> ClusterError:
        budgets = " and ".join(budget.name for budget in await budgets_over(self._cluster, self._node, [pod]))
        return ClusterError(
            f"cannot evict {name_of(pod)}, which is under more than one PodDisruptionBudget: {budgets}",
            "Change their selectors so that only one matches it.",
        )


async def budgets_over(cluster: Cluster, node: str, pods: Iterable[Object]) -> list[Budget]:
    """The budgets that cover any of these pods of the node."""
    wanted = {name_of(pod): pod["metadata"]["namespace"] for pod in pods}
    found = []
    for namespace in sorted(set(wanted.values())):
        for budget in await cluster.list(namespaced_path("policy/v1", namespace, "poddisruptionbudgets")):
            if (selector := budget["spec"].get("selector")) is None:
                continue
            matching = map(name_of, await pods_on(cluster, node, selector_text(selector)))
            if covered := [name for name in matching if wanted.get(name) == namespace]:
                found.append(Budget(name_of(budget), covered, budget.get("status", {})))
    return found
