"""Annotations that keep cluster-autoscaler and Karpenter from removing a node while a run works on it.

A third annotation says which run set which of them, so that anyone else's is never removed.
"""

import asyncio
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import Self

from runner.kube import names
from runner.kube.client.cluster import Cluster
from runner.model.calls import RunIdentity
from runner.model.errors import ClusterError
from runner.model.hosts import Node

AUTOSCALER_KEYS = ("cluster-autoscaler.kubernetes.io/scale-down-disabled", "karpenter.sh/do-not-disrupt")
PROTECTING_RUN = f"{names.PREFIX}marks"
HEARTBEAT_SECONDS = 15
UPDATES_AT_ONCE = 16
CONFLICT_ATTEMPTS = 6

Change = Callable[[Mapping[str, str]], Mapping[str, str | None]]


@dataclass(frozen=True, slots=True)
class ProtectingRun:
    run: str
    user: str
    seen: int  # When the run was last known to be alive, by the API server's clock.
    keys: list[str]

    @classmethod
    def read(cls, annotations: Mapping[str, str]) -> Self | None:
        try:
            protecting = json.loads(annotations[PROTECTING_RUN])
            keys = [key for key in AUTOSCALER_KEYS if key in protecting["keys"]]
            return cls(str(protecting["run"]), str(protecting["user"]), int(protecting["seen"]), keys)
        except (KeyError, TypeError, ValueError):
            return None

    def __str__(self) -> str:
        return json.dumps({"version": 1, **asdict(self)})


async def remove_protection(cluster: Cluster, node: str, run: str, seen: Node | None = None) -> None:
    def unprotected(annotations: Mapping[str, str]) -> Mapping[str, None]:
        protecting = ProtectingRun.read(annotations)
        if not protecting or protecting.run != run:
            return {}
        return dict.fromkeys(
            [PROTECTING_RUN, *(key for key in protecting.keys if annotations.get(key) == "true")]
        )

    await _annotate(cluster, node, unprotected, seen)


class ScaleDownProtection:
    """A run's annotations, set and removed in the background. A failure is only a warning."""

    def __init__(self, cluster: Cluster, run: RunIdentity, watched: Mapping[str, Node]) -> None:
        self._cluster = cluster
        self._watched = watched
        self._run = names.label_value(run.id)
        self._user = run.user
        self._wanted: dict[str, None] = {}
        self._latest: dict[str, asyncio.Task[None]] = {}
        self._window = asyncio.Semaphore(UPDATES_AT_ONCE)
        self._heartbeat: asyncio.Task[None] | None = None
        self._bearer: str | None = None  # The node whose annotation the heartbeat refreshes.
        self._bearer_left = asyncio.Event()
        self._protected: set[str] = set()
        self._failure: ClusterError | None = None

    def set(self, node: Node) -> None:
        if node.name not in self._wanted:
            self._wanted[node.name] = None
            self._heartbeat = self._heartbeat or asyncio.create_task(self._beat())
            self._reconcile_soon(node.name)

    async def written(self, name: str) -> None:
        """In a large fleet, a node's annotations may be long in the queue."""
        if latest := self._latest.get(name):
            await asyncio.shield(latest)

    def remove(self, name: str) -> None:
        if name in self._wanted:
            del self._wanted[name]
            if name == self._bearer:
                self._bearer_left.set()
            self._reconcile_soon(name)

    async def close(self) -> list[str]:
        if self._heartbeat:
            self._heartbeat.cancel()
        for name in list(self._wanted):
            self.remove(name)
        await asyncio.gather(*self._latest.values())
        if not self._failure:
            return []
        if self._protected and self._failure.status != 403:
            return [f"nodes may still be marked against scale-down: {self._failure}. Run `kplay clean`."]
        return [f"nodes were not marked against scale-down: {self._failure}. {self._failure.remedy or ''}"]

    def _reconcile_soon(self, name: str) -> None:
        self._latest[name] = asyncio.create_task(self._reconcile(name, self._latest.get(name)))

    async def _reconcile(self, name: str, previous: asyncio.Task[None] | None) -> None:
        if previous:
            await previous
        async with self._window:
            try:
                if name in self._wanted and not (self._failure and self._failure.status == 403):
                    await self._protect(name)
                elif name in self._protected:
                    await remove_protection(self._cluster, name, self._run, self._watched.get(name))
                    self._protected.discard(name)
            except ClusterError as error:
                self._failure = error

    async def _protect(self, name: str) -> None:
        def protected(annotations: Mapping[str, str]) -> Mapping[str, str]:
            # This run holds the node, so an earlier run is over, and its annotations pass to this one.
            earlier = ProtectingRun.read(annotations)
            absent = [key for key in AUTOSCALER_KEYS if key not in annotations]
            keys = sorted({*absent, *(earlier.keys if earlier else ())})
            protecting = ProtectingRun(self._run, self._user, int(self._cluster.api.server_time()), keys)
            return dict.fromkeys(absent, "true") | {PROTECTING_RUN: str(protecting)}

        was_protected = name in self._protected
        self._protected.add(name)  # First, since a patch whose answer is lost may have been applied.
        try:
            await _annotate(self._cluster, name, protected, self._watched.get(name))
        except ClusterError as error:
            if error.status == 403 and not was_protected:
                self._protected.discard(name)
            raise

    async def _beat(self) -> None:
        """Shows `kplay clean` that the run lives while it has no pod, as during a reboot."""
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(HEARTBEAT_SECONDS):
                    await self._bearer_left.wait()
            self._bearer_left.clear()
            with suppress(ClusterError):
                for name in [name for name in reversed(self._wanted) if name in self._protected]:
                    self._bearer = name
                    if name in self._wanted and await _annotate(self._cluster, name, self._refreshed):
                        break

    def _refreshed(self, annotations: Mapping[str, str]) -> Mapping[str, str]:
        protecting = ProtectingRun.read(annotations)
        if not protecting or protecting.run != self._run:
            return {}
        return {PROTECTING_RUN: str(replace(protecting, seen=int(self._cluster.api.server_time())))}


async def _annotate(
    cluster: Cluster, name: str, change: Change, seen: Node | None = None, attempts: int = CONFLICT_ATTEMPTS
) -> bool:
    """Patch the very version of the node that `change` saw. False if there was nothing to change.

    `seen` saves reading the node. It may be stale, so it never decides that there is nothing to do.
    """
    node = seen if seen and change(seen.annotations) else await cluster.node(name)
    if not node or not (annotations := change(node.annotations)):
        return False
    metadata = {"annotations": annotations, "resourceVersion": node.resource_version}
    try:
        await cluster.patch_node(name, {"metadata": metadata})
    except ClusterError as error:
        if error.status not in (404, 409) or attempts == 1:
            raise
        return await _annotate(cluster, name, change, attempts=attempts - 1)
    return True
