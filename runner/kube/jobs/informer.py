"""The three watches of a run (its pods, their events, the nodes), whatever the number of nodes."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from typing import Any

from runner.kube import names
from runner.kube.client.cluster import NODES, Cluster, Object, core_path
from runner.kube.jobs import diagnosis
from runner.model.errors import ClusterError, KplayError, Unreachable
from runner.model.hosts import Node


@dataclass(slots=True, eq=False)
class JobStatus:
    """What the cluster has said about one Job. Only the Job's first pod counts."""

    job: str
    node: Node
    pod: str = ""
    uid: str = ""
    pod_status: dict[str, Any] = field(default_factory=dict)
    ending: str | None = None  # Why the agent is gone for good.
    pod_removed: bool = False
    started_uid: str | None = None
    pulling: bool = False
    refusal: Unreachable | None = None  # Why the Job has no pod.
    obstacle: Unreachable | None = None  # Why its pod has no container.
    _news: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def running(self) -> bool:
        # The kubelet sends the event at once, and the status up to a second later.
        return self.started_uid == self.uid or diagnosis.is_running(self.pod_status)

    def announce(self) -> None:
        self._news.set()
        self._news = asyncio.Event()

    async def news(self, seconds: float | None = None) -> bool:
        """Wait for a change, and say whether one came in time."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                return await self._news.wait()
        return False


class Informer:
    def __init__(self, cluster: Cluster, namespace: str, run_id: str) -> None:
        self.nodes: dict[str, Node] = {}
        self.nodes_listed = asyncio.Event()
        self.failure: KplayError | None = None  # Why no further pod can be expected.
        self.pods_seen = 0
        self._cluster = cluster
        self._namespace = namespace
        self._selector = {"labelSelector": f"{names.RUN}={names.label_value(run_id)}"}
        self._by_job: dict[str, JobStatus] = {}
        self._by_node: dict[str, set[JobStatus]] = {}  # By the Node's UID.
        self._tasks: list[asyncio.Task[None]] = []

    async def start(self) -> None:
        """Return once nothing that happens to a new Job can be missed."""
        watch, pods_listed, events_listed = self._cluster.watch, asyncio.Event(), asyncio.Event()
        pods = watch(core_path(self._namespace, "pods"), self._selector, listed=pods_listed)
        events = watch(core_path(self._namespace, "events"), listed=events_listed, only_news=True)
        self._tasks = [
            asyncio.create_task(self._follow(pods, self._on_pod, pods_listed, essential=True)),
            asyncio.create_task(self._follow(events, self._on_event, events_listed)),
            asyncio.create_task(self._follow(watch(NODES, listed=self.nodes_listed), self._on_node)),
        ]
        await pods_listed.wait()
        await events_listed.wait()

    async def stop(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def expect(self, job: str, node: Node) -> JobStatus:
        status = self._by_job[job] = JobStatus(job, node)
        self._by_node.setdefault(node.uid, set()).add(status)
        return status

    def lingering(self) -> list[JobStatus]:
        """The Jobs whose pods are still in the cluster."""
        return [status for status in self._by_job.values() if status.uid]

    def fail(self, error: KplayError) -> None:
        self.failure = error
        for status in self._by_job.values():
            status.announce()

    async def _follow(
        self,
        changes: AsyncGenerator[tuple[str, Object]],
        handle: Callable[[str, Object], None],
        settled: asyncio.Event | None = None,
        essential: bool = False,
    ) -> None:
        try:
            async with aclosing(changes):
                async for kind, changed in changes:
                    handle(kind, changed)
        except ClusterError as error:
            if essential:  # The others only make kplay quicker.
                self.fail(error)
            elif error.status != 403 and not self.failure:
                self._cluster.warn(KplayError(f"the run goes on without a watch: {error}", error.remedy))
        finally:
            if settled:
                settled.set()

    def _on_pod(self, kind: str, pod: Object) -> None:
        metadata = pod["metadata"]
        status = self._by_job.get(_job_of(metadata["name"]))
        if not status or status.uid not in ("", metadata["uid"]):
            return
        self.pods_seen += not status.uid
        status.pod, status.uid = metadata["name"], metadata["uid"]
        status.pod_status = pod.get("status", status.pod_status)
        if kind == "DELETED" or "deletionTimestamp" in metadata:
            status.ending = status.ending or f"the pod {status.pod} was deleted"
        status.ending = status.ending or diagnosis.ending(status.pod_status)
        if kind == "DELETED":
            status.pod_removed = True
            del self._by_job[status.job]
            self._by_node[status.node.uid].discard(status)
        status.announce()

    def _on_event(self, kind: str, event: Object) -> None:
        about, reason = event.get("involvedObject", {}), event.get("reason", "")
        name, is_job = about.get("name", ""), about.get("kind") == "Job"
        status = self._by_job.get(name if is_job else _job_of(name))
        if not status or kind == "DELETED":
            return
        problem = diagnosis.from_warning(reason, event.get("message", ""))
        if is_job:
            status.refusal = problem
        elif problem or event.get("type") == "Normal":
            status.obstacle, status.pulling = problem, reason == "Pulling"
        if reason == "Started" and about.get("fieldPath") == f"spec.containers{{{names.CONTAINER}}}":
            status.started_uid = about.get("uid")
        status.announce()

    def _on_node(self, kind: str, changed: Object) -> None:
        name = changed["metadata"]["name"]
        if kind == "DELETED":
            self.nodes.pop(name, None)
        else:
            self.nodes[name] = Node.from_object(changed)
        for status in self._by_node.get(changed["metadata"]["uid"], ()):
            if kind == "DELETED":
                status.ending = status.ending or "the Node was deleted"
            else:
                status.node = self.nodes[name]
            status.announce()


def _job_of(pod: str) -> str:
    return pod.rpartition("-")[0]
