import sys
from typing import TYPE_CHECKING

import click

from runner.cli.options import cluster_options, limit_option, variable_options
from runner.kube.settings import ClusterSettings

if TYPE_CHECKING:
    from runner.inventory import Inventory
    from runner.model.hosts import Host
    from runner.project.options import ProjectOptions

_HEADERS = ("NAME", "STATUS", "GROUPS", "OS", "HOST", "MATCHED BY")
_NONE = "<none>"


@click.command("nodes")
@limit_option
@variable_options
@cluster_options
def command(limit: str | None, project_options: "ProjectOptions", cluster_settings: ClusterSettings) -> None:
    """Show the nodes that a limit selects, their groups, and the inventory's host for each."""
    import asyncio

    from runner.cli.hosts import cluster_inventory
    from runner.cluster_access import select
    from runner.inventory.no_match import name_nodes
    from runner.report.escape import one_line
    from runner.report.style import print_table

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
    shown = len(_HEADERS) if any(not host.node or host.node.name != host.name for host in hosts) else -2
    print_table(sys.stdout, _HEADERS[:shown], [_row(host, inventory)[:shown] for host in hosts])


def _row(host: "Host", inventory: "Inventory") -> tuple[str, ...]:
    from runner.cli.terminal import SECRETS

    groups = ",".join(inventory.group_names(host))
    if not (node := host.node):
        return _NONE, _NONE, groups, _NONE, host.name, _NONE
    status = ("Ready" if node.ready else "NotReady") + (",SchedulingDisabled" if node.unschedulable else "")
    matched_by = SECRETS.mask(inventory.matched_by.get(host.name, "name"))
    return node.name, status, groups, node.info.get("osImage", ""), host.name, matched_by
