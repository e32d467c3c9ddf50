"""Which version of each playbook each node last ran, going by its records."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from runner.cluster_access import Selection
from runner.engine.run import hosts_in_plays
from runner.fleet.digest import digests
from runner.inventory import Inventory
from runner.kube.nodes.records import PREFIX, Record, Unreadable, record_key, records_on
from runner.project.project import Project


class State(StrEnum):
    CURRENT = "current"
    LATEST = "latest"  # With no playbook to compare with: the version that was run last on any node.
    OTHER = "another version"
    NEVER = "never ran"


@dataclass(frozen=True, slots=True)
class NodeStatus:
    node: str
    playbook: str
    state: State | Unreadable
    record: Record | None = None


def against(project: Project, selection: Selection) -> Iterator[NodeStatus]:
    """For the nodes that the playbook is for, and any other that has run it."""
    [(path, digest)] = digests(project).items()
    nodes = [host.node for host in selection.inventory.hosts.values() if host.node]
    inventory = Inventory(project.sources, nodes)
    meant = {host.name for host in hosts_in_plays(project, inventory, list(inventory.hosts.values()))}
    for host in selection.hosts:
        if host.node and ((found := records_on(host.node).get(record_key(path.stem))) or host.name in meant):
            yield _status_of(host.name, path.stem, found, digest, State.CURRENT)


def among_themselves(selection: Selection) -> Iterator[NodeStatus]:
    """For every playbook that one of the nodes has run."""
    nodes = {host.name: records_on(host.node) for host in selection.hosts if host.node}
    keys: Sequence[str] = sorted({key for records in nodes.values() for key in records})
    for key in keys:
        readable = [found for records in nodes.values() if isinstance(found := records.get(key), Record)]
        last = max(readable, key=lambda record: record.time, default=None)
        playbook, digest = (last.playbook, last.digest) if last else (key.removeprefix(PREFIX), "")
        for name, records in nodes.items():
            yield _status_of(name, playbook, records.get(key), digest, State.LATEST)


def _status_of(
    node: str, playbook: str, found: Record | Unreadable | None, digest: str, same: State
) -> NodeStatus:
    if isinstance(found, Record):
        return NodeStatus(node, playbook, same if found.digest == digest else State.OTHER, found)
    return NodeStatus(node, playbook, found or State.NEVER)
