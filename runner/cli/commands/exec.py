import sys
from typing import TYPE_CHECKING

import click

from runner.cli.fleet_options import output_option
from runner.cli.options import cluster_options, job_options, limit_option, variable_options
from runner.kube.settings import ClusterSettings, JobSettings

if TYPE_CHECKING:
    from runner.project.options import ProjectOptions


@click.command("exec")
@click.argument("argv", nargs=-1, required=True, metavar="-- COMMAND...")
@limit_option
@click.option("--timeout", type=click.IntRange(min=1), metavar="SECONDS", help="End the command after this.")
@click.option("-f", "--forks", type=click.IntRange(min=1), help="How many nodes at once.  [default: all]")
@output_option
@click.option("-v", "--verbose", is_flag=True, help="Do not fold equal output.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask before running on every node.")
@variable_options
@cluster_options
@job_options
def command(
    argv: tuple[str, ...],
    limit: str | None,
    timeout: int | None,
    forks: int | None,
    output: str,
    verbose: bool,
    yes: bool,
    project_options: "ProjectOptions",
    cluster_settings: ClusterSettings,
    job_settings: JobSettings,
) -> int:
    """Run one command as root on the hosts.

    No shell reads it and nothing in it is expanded: for a pipe, write `-- sh -c '...'`. The exit codes are
    those of `run`.
    """
    import asyncio
    import json

    from runner.cli.one_task import OneTask
    from runner.project.options import RunOptions
    from runner.report.outputs import folded_outputs, output_fields
    from runner.report.screen import Screen

    args = {"argv": list(argv), "expand_argument_vars": False}
    # The title goes to the audit log, so it leaves out the arguments, which may be secret.
    title = f"exec {argv[0].partition(' ')[0]}"
    task = OneTask(title, "command", args, project_options, RunOptions(forks=forks, limit=limit), timeout)
    code = asyncio.run(task.run(cluster_settings, job_settings, confirmed=yes))
    if output == "json":
        fields = {host: output_fields(outcome) for host, outcome in sorted(task.outcomes.items())}
        click.echo(json.dumps(fields, indent=2))
    else:
        Screen(sys.stdout).print(list(folded_outputs(task.outcomes, verbose)))
    return code
