"""Nodes as the cluster describes them, and hosts as a play sees them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

LOCALHOST = "localhost"
LOCAL_NAMES = (LOCALHOST, "127.0.0.1")


@dataclass(frozen=True, slots=True)
class Node:
    name: str
    uid: str = ""
    labels: Mapping[str, str] = field(default_factory=dict)
    annotations: Mapping[str, str] = field(default_factory=dict)
    taints: Sequence[Mapping[str, Any]] = ()
    unschedulable: bool = False
    info: Mapping[str, Any] = field(default_factory=dict)
    addresses: Sequence[Mapping[str, str]] = ()
    conditions: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    resource_version: str = field(default="", compare=False)

    @classmethod
    def from_object(cls, node: Mapping[str, Any]) -> Self:
        metadata, spec, status = node["metadata"], node.get("spec", {}), node.get("status", {})
        return cls(
            name=metadata["name"],
            uid=metadata["uid"],
            labels=metadata.get("labels", {}),
            annotations=metadata.get("annotations", {}),
            taints=spec.get("taints", []),
            unschedulable=spec.get("unschedulable", False),
            info=status.get("nodeInfo", {}),
            addresses=status.get("addresses", []),
            conditions={condition["type"]: condition for condition in status.get("conditions", [])},
            resource_version=metadata.get("resourceVersion", ""),
        )

    @property
    def ready(self) -> bool:
        return self.conditions.get("Ready", {}).get("status") == "True"

    @property
    def boot_id(self) -> str:
        """Empty until the kubelet has reported."""
        return str(self.info.get("bootID") or "")


@dataclass(frozen=True, slots=True, eq=False)
class Host:
    """A name that a play can target: a node, or else the machine that kplay runs on.

    The exception is an `off_cluster` host: another machine, with variables, that is never a task's target.
    """

    name: str
    node: Node | None = None  # Its name need not be the host's.
    off_cluster: bool = False


def nodes_of(hosts: Iterable[Host]) -> list[Node]:
    """Each once, though two hosts may stand for it."""
    return list({host.node.name: host.node for host in hosts if host.node}.values())
