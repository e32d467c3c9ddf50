import sys
from pathlib import Path

import click

from runner.cli.options import cluster_options, inventory_option, limit_option
from runner.kube.settings import ClusterSettings


@click.command("nodes")
@limit_option
@inventory_option
@cluster_options
def command(limit: str | None, inventory: tuple[Path, ...], cluster_settings: ClusterSettings) -> None:
    """Show the nodes that a limit selects, and their groups."""
    import asyncio

    from runner.cli.hosts import selected_hosts
    from runner.report.escape import one_line
    from runner.report.style import print_table

    selection = asyncio.run(selected_hosts(cluster_settings, inventory, limit))
    if selection.reading:
        click.echo(one_line(f"limit: {selection.reading}"), err=True)
    rows = [
        (
            node.name,
            ("Ready" if node.ready else "NotReady") + (",SchedulingDisabled" if node.unschedulable else ""),
            ",".join(selection.inventory.group_names(host)),
            node.info.get("osImage", ""),
        )
        for host in selection.hosts
        if (node := host.node)
    ]
    print_table(sys.stdout, ("NAME", "STATUS", "GROUPS", "OS"), rows)
