"""Cordons, and whose they are.

An annotation records kplay's. It outlives a cordon that is lifted by hand, so the API server's own
record of who set `spec.unschedulable` has to agree with it.
"""

import asyncio
import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from runner.kube.client.cluster import Cluster, Object
from runner.kube.nodes import CORDON_ANNOTATION
from runner.kube.nodes.patching import FIELD_MANAGER, update_node
from runner.model.calls import RunIdentity
from runner.model.errors import ClusterError
from runner.model.hosts import Node

Action = Literal["cordon", "drain"]
Owner = Literal["cordon", "drain", "other"]


@dataclass(frozen=True, slots=True)
class Origin:
    run: str
    user: str
    playbook: str
    action: str

    def __str__(self) -> str:
        return f"the `{self.action}` of run {self.run} ({self.playbook}, by {self.user})"


def origin_of(node: Object) -> Origin | None:
    """The task that cordoned the node, if one of kplay's did."""
    if (action := owner_of(node)) is None or action == "other":
        return None
    record = json.loads(_record(node) or "")
    run, user, playbook = (str(record.get(key, "unknown")) for key in ("run", "user", "playbook"))
    return Origin(run, user, playbook, action)


def owner_of(node: Object) -> Owner | None:
    """Which of kplay's actions cordoned the node, `other` for anyone else, or None if it is schedulable."""
    if not node.get("spec", {}).get("unschedulable"):
        return None
    with suppress(KeyError, TypeError, ValueError):
        if not other_managers(node):
            return "drain" if json.loads(_record(node) or "")["action"] == "drain" else "cordon"
    return "other"


def other_managers(node: Object) -> list[str]:
    """The clients other than kplay that the API server credits with the cordon."""
    return [
        entry.get("manager", "")
        for entry in node["metadata"].get("managedFields", ())
        if "f:unschedulable" in entry.get("fieldsV1", {}).get("f:spec", {})
        and entry.get("manager") != FIELD_MANAGER
    ]


async def lift(cluster: Cluster, node: Node, check: bool = False, only: str | None = None) -> Object:
    """Lift kplay's cordon, or `only` the one with that record. Returns the Node as it was."""

    def lifted(seen: Object) -> Object | None:
        if _record(seen) is None or only not in (None, _record(seen)):
            return None
        patch: Object = {"metadata": {"annotations": {CORDON_ANNOTATION: None}}}
        return patch if owner_of(seen) == "other" else patch | {"spec": {"unschedulable": None}}

    return await update_node(cluster, node, lifted, check)


class Cordon:
    """One task's cordon, which it can take back without touching any that was there before."""

    def __init__(self, cluster: Cluster, node: Node, run: RunIdentity, action: Action) -> None:
        self.owner: Owner = action
        self.is_new = False
        self._cluster, self._node, self._action = cluster, node, action
        who = {"run": run.id, "user": run.user, "playbook": run.playbook}
        self._record = json.dumps({"version": 1, "action": action, **who})
        self._placing: asyncio.Task[Object] | None = None

    async def place(self, check: bool = False) -> None:
        def cordoned(seen: Object) -> Object | None:
            if owner := owner_of(seen):
                self.owner, self.is_new = owner, self.is_new and _record(seen) == self._record
                return None
            self.owner, self.is_new = self._action, True
            annotations = {CORDON_ANNOTATION: self._record}
            return {"metadata": {"annotations": annotations}, "spec": {"unschedulable": True}}

        # Shielded, or the patch could land just after an interrupted task has taken it back.
        self._placing = asyncio.create_task(update_node(self._cluster, self._node, cordoned, check))
        await asyncio.shield(self._placing)

    async def take_back(self) -> bool:
        """Whether there was anything to take back."""
        if self._placing:
            with suppress(ClusterError):
                await self._placing
        if not self.is_new:
            return False
        before = await lift(self._cluster, self._node, only=self._record)
        self.is_new = False
        return _record(before) == self._record and owner_of(before) == self._action


def _record(node: Object) -> str | None:
    record: str | None = node["metadata"].get("annotations", {}).get(CORDON_ANNOTATION)
    return record
