"""What runs have in the cluster, and whether each of them still lives."""

import asyncio
from dataclasses import dataclass, field
from datetime import datetime

from runner.kube import names
from runner.kube.client.cluster import Cluster, Object, core_path, jobs_path
from runner.kube.jobs import diagnosis
from runner.kube.nodes.scale_down_protection import HEARTBEAT_SECONDS, ProtectingRun, remove_protection
from runner.kube.settings import DEFAULT_START_TIMEOUT

SILENT_SECONDS = 3 * HEARTBEAT_SECONDS


@dataclass(slots=True)
class RunResources:
    """All that one run has in the cluster."""

    run: str
    user: str
    jobs: list[str] = field(default_factory=list)
    pods: list[str] = field(default_factory=list)
    protected_nodes: list[str] = field(default_factory=list)
    sign_of_life: str | None = None


async def find_resources(cluster: Cluster, namespace: str) -> list[RunResources]:
    # Jobs before pods, so that a Job made meanwhile is not seen without its pod's sign of life.
    ours = {"labelSelector": names.RUN}
    jobs = await cluster.list(jobs_path(namespace), ours)
    pods, nodes = await asyncio.gather(cluster.list(core_path(namespace, "pods"), ours), cluster.nodes())
    now = cluster.api.server_time()
    runs: dict[str, RunResources] = {}

    def resources_of(made: Object) -> RunResources:
        run = made["metadata"]["labels"][names.RUN]
        return runs.setdefault(
            run, RunResources(run, made["metadata"].get("annotations", {}).get(names.USER, ""))
        )

    for node in nodes:
        if protecting := ProtectingRun.read(node.annotations):
            resources = runs.setdefault(protecting.run, RunResources(protecting.run, protecting.user))
            resources.protected_nodes.append(node.name)
            if now - protecting.seen < SILENT_SECONDS:
                resources.sign_of_life = f"it reported {max(0, now - protecting.seen):.0f} s ago"
    for job in jobs:
        resources = resources_of(job)
        resources.jobs.append(job["metadata"]["name"])
        had_pod = job.get("status", {}).keys() & {"active", "succeeded", "failed", "conditions"}
        if not had_pod and _may_yet_start(job, now):
            resources.sign_of_life = "a Job of its is waiting for a pod"
    for pod in pods:
        resources = resources_of(pod)
        resources.pods.append(pod["metadata"]["name"])
        resources.sign_of_life = _life_in(pod, now) or resources.sign_of_life
    return list(runs.values())


async def remove_resources(cluster: Cluster, namespace: str, resources: RunResources) -> None:
    jobs, pods = jobs_path(namespace), core_path(namespace, "pods")
    await asyncio.gather(*(cluster.delete(f"{jobs}/{job}") for job in resources.jobs))
    await asyncio.gather(
        *(cluster.delete(f"{pods}/{pod}", gracePeriodSeconds=0) for pod in resources.pods),
        *(remove_protection(cluster, node, resources.run) for node in resources.protected_nodes),
    )


def _life_in(pod: Object, now: float) -> str | None:
    status, node = pod.get("status", {}), pod["spec"].get("nodeName")
    if diagnosis.is_running(status) and not diagnosis.ending(status):
        return f"its agent runs on {node}"
    if not diagnosis.cannot_start(status) and _may_yet_start(pod, now):
        return f"its pod is starting on {node}"
    return None


def _may_yet_start(made: Object, now: float) -> bool:
    """A live run would not have given up on it yet."""
    metadata = made["metadata"]
    stated = metadata.get("annotations", {}).get(names.START_TIMEOUT, "")
    limit = int(stated) if stated.isdecimal() else DEFAULT_START_TIMEOUT
    return now < datetime.fromisoformat(metadata["creationTimestamp"]).timestamp() + limit
