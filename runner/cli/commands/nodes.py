from typing import TYPE_CHECKING, Any

import click

from runner.cli.options import cluster_options, limit_option, variable_options
from runner.cli.tables import Layout, layout_options
from runner.kube.settings import ClusterSettings

if TYPE_CHECKING:
    from runner.inventory import Inventory
    from runner.model.hosts import Host
    from runner.project.options import ProjectOptions

_NODE_COLUMNS = ("name", "status", "groups", "os")
_COLUMNS = (*_NODE_COLUMNS, "host", "matched_by")


@click.command("nodes")
@limit_option
@layout_options("table", "name,info.kubeletVersion")
@variable_options
@cluster_options
def command(
    limit: str | None, layout: Layout, project_options: "ProjectOptions", cluster_settings: ClusterSettings
) -> None:
    """Show the nodes that a limit selects, their groups, and the inventory's host for each."""
    import asyncio

    from runner.cli.hosts import cluster_inventory
    from runner.cluster_access import select
    from runner.inventory.no_match import name_nodes
    from runner.report.escape import one_line
    from runner.report.plain import plain

    inventory = asyncio.run(cluster_inventory(cluster_settings, project_options))
    selection = select(inventory, limit)
    hosts = [host for host in selection.hosts if host.node]
    unlisted = inventory.nodes.keys() - {host.node.name for host in inventory.hosts.values() if host.node}
    notes = {
        "inventory": inventory.sources.hosts and ", ".join(inventory.sources.names),
        "not in it": not limit and name_nodes(inventory.nodes[name] for name in sorted(unlisted)),
        "limit": selection.reading,
    }
    for name, note in notes.items():
        if note:
            click.echo(one_line(f"{name}: {note}"), err=True)
    named = inventory.names_in(limit) if limit else inventory.off_cluster
    hosts += [inventory.off_cluster[name] for name in named if name in inventory.off_cluster]
    records = {host.name: plain(_record(host, inventory)) for host in hosts}
    named_as_nodes = all(host.node and host.node.name == host.name for host in hosts)
    layout.print(records, _NODE_COLUMNS if named_as_nodes else _COLUMNS, host_header=None)


def _record(host: "Host", inventory: "Inventory") -> dict[str, Any]:
    from runner.cli.terminal import SECRETS

    record = dict.fromkeys(_COLUMNS) | {"groups": inventory.group_names(host), "host": host.name}
    if not (node := host.node):
        return record
    return record | {
        "name": node.name,
        "status": ("Ready" if node.ready else "NotReady") + ",SchedulingDisabled" * node.unschedulable,
        "os": node.info.get("osImage", ""),
        "matched_by": SECRETS.mask(inventory.matched_by.get(host.name, "name")),
        "addresses": {each["type"]: each["address"] for each in reversed(node.addresses)},
        "info": node.info,
        "labels": node.labels,
        "annotations": node.annotations,
        "taints": node.taints,
    }
