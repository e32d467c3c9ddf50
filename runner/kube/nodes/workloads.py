"""The workloads that a drain disturbs, and whether they have recovered."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass, replace
from urllib.parse import quote

from runner.kube.client.cluster import Cluster, Object, core_path, namespaced_path
from runner.kube.nodes.drain_rules import controller_of, selector_text

API_VERSIONS = {"ReplicaSet": "apps/v1", "StatefulSet": "apps/v1", "ReplicationController": "v1"}


@dataclass(frozen=True, order=True, slots=True)
class Workload:
    kind: str
    namespace: str
    name: str
    ready: int = 0  # Its ready pods before the drain. One that was already ailing need not do better.

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}"


async def workloads_of(cluster: Cluster, pods: Iterable[Object]) -> list[Workload]:
    owners = sorted(
        {
            Workload(owner["kind"], pod["metadata"]["namespace"], owner["name"])
            for pod in pods
            if (owner := controller_of(pod)) and API_VERSIONS.get(owner["kind"]) == owner["apiVersion"]
        }
    )
    counts = await asyncio.gather(*(_count(cluster, owner) for owner in owners))
    return [replace(owner, ready=ready) for owner, (ready, _) in zip(owners, counts, strict=True)]


async def shortfalls(cluster: Cluster, workloads: list[Workload]) -> list[str]:
    """A line for each that has fewer ready pods than it had, unless it has been scaled down to that."""
    counts = await asyncio.gather(*(_count(cluster, workload) for workload in workloads))
    return [
        f"{workload} ({ready} of {needed} ready)"
        for workload, (ready, wanted) in zip(workloads, counts, strict=True)
        if ready < (needed := min(workload.ready, wanted))
    ]


async def _count(cluster: Cluster, workload: Workload) -> tuple[int, int]:
    """Its ready and its wanted pods. The pods are counted, as its own status lags behind an eviction."""
    version = API_VERSIONS[workload.kind]
    path = namespaced_path(version, workload.namespace, f"{workload.kind.lower()}s")
    found = await cluster.find(f"{path}/{quote(workload.name, safe='')}")
    if not found:
        return 0, 0
    selector = {"matchLabels": found["spec"]["selector"]} if version == "v1" else found["spec"]["selector"]
    pods = await cluster.list(
        core_path(workload.namespace, "pods"), {"labelSelector": selector_text(selector)}
    )
    own = [pod for pod in pods if controller_of(pod).get("uid") == found["metadata"]["uid"]]
    return sum(map(_is_ready, own)), found["spec"].get("replicas", 1)


def _is_ready(pod: Object) -> bool:
    conditions = {each["type"]: each["status"] for each in pod.get("status", {}).get("conditions", ())}
    return conditions.get("Ready") == "True" and "deletionTimestamp" not in pod["metadata"]
