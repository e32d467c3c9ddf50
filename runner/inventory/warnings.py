"""What an inventory says that has no effect on this cluster."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from runner.agent.spelling import first_few
from runner.inventory.sources import Sources
from runner.model.errors import KplayError, near_miss

HOW_HOSTS_MATCH = "A host matches a node by name, address, `ansible_host` or short name: see `kplay nodes`."
_NAMES_SHOWN = 5


def off_cluster_hosts(names: Sequence[str], sources: Sources, nodes: Iterable[str]) -> Iterator[KplayError]:
    if names:
        yield KplayError(
            f"no task runs on a host that is no node of the cluster: {name_some(names)}"
            f"{near_miss(names[0], set(nodes) - sources.hosts.keys())}",
            HOW_HOSTS_MATCH,
            sources.hosts[names[0]].position,
        )


def unknown_children(sources: Sources, groups: Collection[str]) -> Iterator[KplayError]:
    for parent, group in sources.groups.items():
        for child, position in group.children.items():
            if child not in groups:
                yield KplayError(
                    f"`{child}`, a child of `{parent}`, is no group{near_miss(child, groups)}",
                    "Define it, or remove it from the children.",
                    position,
                )


def name_some(names: Iterable[str]) -> str:
    return first_few(names, _NAMES_SHOWN)
