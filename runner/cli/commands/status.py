import sys
from typing import TYPE_CHECKING

import click

from runner.cli.fleet_options import output_option
from runner.cli.options import cluster_options, complete_playbook, limit_option, variable_options
from runner.kube.settings import ClusterSettings

if TYPE_CHECKING:
    from runner.fleet.status import NodeStatus
    from runner.project.options import ProjectOptions

_HEADERS = ("NODE", "PLAYBOOK", "OUTCOME", "WHEN", "BY", "DIGEST", "VERSION")


@click.command("status")
@click.argument("names", nargs=-1, metavar="[PLAYBOOK]...", shell_complete=complete_playbook)
@limit_option
@variable_options
@output_option
@cluster_options
def command(
    names: tuple[str, ...],
    limit: str | None,
    project_options: "ProjectOptions",
    output: str,
    cluster_settings: ClusterSettings,
) -> None:
    """Show what each node last ran, and how it went.

    It reads the records on the Nodes and starts no Job. For the hosts' real state, use
    `kplay run --check --fail-on-change`.
    """
    import asyncio
    import json
    from dataclasses import asdict, replace

    from runner.cli.terminal import SECRETS
    from runner.cluster_access import ClusterAccess, Selection, select
    from runner.fleet.status import against, among_themselves
    from runner.project.project import load_project
    from runner.report.style import print_table

    projects = [load_project(replace(project_options, playbooks=(name,)), SECRETS) for name in names]
    sources = (projects[0] if projects else load_project(project_options, SECRETS)).sources

    async def selected() -> Selection:
        async with ClusterAccess(cluster_settings, sources) as cluster_access:
            return select(await cluster_access.inventory(), limit)

    selection = asyncio.run(selected())
    found = [status for project in projects for status in against(project, selection)]
    statuses = found if projects else list(among_themselves(selection))
    if output == "json":
        click.echo(json.dumps(list(map(asdict, statuses)), indent=2))
    elif statuses:
        print_table(sys.stdout, _HEADERS, map(_row, statuses))
    else:
        click.echo(f"None of these nodes has run {'or is meant to run that' if names else 'a playbook'}.")


def _row(status: "NodeStatus") -> tuple[str, ...]:
    if not (record := status.record):
        return (status.node, status.playbook, *"----", status.state)
    outcome = ", ".join([record.outcome, *record.remarks])
    details = (outcome, record.time, record.user, record.digest or "-")
    return (status.node, status.playbook, *details, status.state)
