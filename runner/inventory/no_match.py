"""Why a pattern has selected nothing to run on."""

from collections.abc import Iterable, Sequence

from runner.inventory.inventory import Inventory
from runner.inventory.matching import internal_address
from runner.inventory.warnings import HOW_HOSTS_MATCH, name_some
from runner.model.errors import KplayError, near_miss
from runner.model.hosts import Node


def no_node_error(inventory: Inventory, subject: str, patterns: Sequence[str]) -> KplayError:
    """`subject` is what to call the `patterns`."""
    message, sources = f"no node matches {subject}", inventory.sources
    matched = list(dict.fromkeys(name for pattern in patterns for name in inventory.names_in(pattern)))
    if inside := [name for name in matched if name not in inventory.off_cluster]:
        return KplayError(f"{message}, which leaves out {name_some(inside)}", "Widen the limit.")
    if matched:
        hosts = name_some(_with_address(name, inventory.listed_address(name)) for name in matched)
        nodes = name_nodes(inventory.nodes.values())
        return KplayError(
            f"{message}: none of its hosts is a node. They are {hosts}; the nodes are {nodes or 'none'}",
            f"Check the kubeconfig's context. {HOW_HOSTS_MATCH}",
        )
    if sources.static and not sources.hosts:
        why = sources.why_empty or f"the inventory {', '.join(sources.names)} lists no host"
        return KplayError(f"{message}: {why}", "Name an inventory with -i.")
    remedy = "`kplay nodes` shows the nodes and their groups."
    if word := next((word for pattern in patterns for word in inventory.unknown_words(pattern)), None):
        where = f"in {', '.join(sources.names)}" if sources.names else "and no inventory is in use"
        hint = near_miss(word, [*inventory.groups, *inventory.hosts])
        return KplayError(f"{message}: there is no group, host or label `{word}` {where}{hint}", remedy)
    if empty := [pattern for pattern in patterns if pattern in inventory.groups]:
        return KplayError(f"{message}: the group `{empty[0]}` is empty", remedy)
    return KplayError(message, remedy)


def name_nodes(nodes: Iterable[Node]) -> str:
    return name_some(_with_address(node.name, internal_address(node)) for node in nodes)


def _with_address(name: str, address: str | None) -> str:
    return f"{name} ({address})" if address and address != name else name
