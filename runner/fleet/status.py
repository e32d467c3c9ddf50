"""Which version of each playbook each node last ran, going by its records."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from runner.cluster_access import Selection
from runner.engine.run import hosts_in_plays
from runner.fleet.digest import digests
from runner.inventory import Inventory
from runner.kube.nodes.records import PREFIX, Record, Unreadable, record_key, records_on
from runner.model.hosts import nodes_of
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
    inventory = Inventory(project.sources, list(selection.inventory.nodes.values()))
    meant = {
        node.name for node in nodes_of(hosts_in_plays(project, inventory, list(inventory.hosts.values())))
    }
    for node in nodes_of(selection.hosts):
        if (found := records_on(node).get(record_key(path.stem))) or node.name in meant:
            yield _status_of(node.name, path.stem, found, digest, State.CURRENT)


def among_themselves(selection: Selection) -> Iterator[NodeStatus]:
    """For every playbook that one of the nodes has run."""
    nodes = {node.name: records_on(node) for node in nodes_of(selection.hosts)}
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
