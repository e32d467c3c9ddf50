import sys
from typing import TYPE_CHECKING

import click

from runner.cli.options import cluster_options, job_options, limit_option, variable_options
from runner.kube.settings import ClusterSettings, JobSettings

if TYPE_CHECKING:
    from runner.project.options import ProjectOptions


@click.command("facts")
@limit_option
@click.option("--filter", "globs", multiple=True, metavar="GLOB", help="Only such facts, as in 'distri*'.")
@click.option("--subset", "subsets", multiple=True, metavar="NAME", help="As `gather_subset` in a play.")
@variable_options
@cluster_options
@job_options
def command(
    limit: str | None,
    globs: tuple[str, ...],
    subsets: tuple[str, ...],
    project_options: "ProjectOptions",
    cluster_settings: ClusterSettings,
    job_settings: JobSettings,
) -> int:
    """Print the hosts' facts as JSON, by node. It changes nothing."""
    import asyncio
    import json

    from runner.cli.one_task import OneTask
    from runner.model.events import Status
    from runner.project.options import RunOptions
    from runner.report.outputs import folded_outputs
    from runner.report.plain import plain
    from runner.report.screen import Screen

    given = {"filter": globs, "gather_subset": subsets}
    args = {name: ",".join(words).split(",") for name, words in given.items() if words}
    task = OneTask("facts", "setup", args, project_options, RunOptions(check=True, limit=limit))
    code = asyncio.run(task.run(cluster_settings, job_settings, confirmed=True))
    failed = {host: outcome for host, outcome in task.outcomes.items() if outcome.status is not Status.OK}
    facts = {
        host: outcome.values.get("ansible_facts", {})
        for host, outcome in task.outcomes.items()
        if host not in failed
    }
    click.echo(json.dumps(plain(facts), indent=2, sort_keys=True))
    if failed:
        Screen(sys.stderr).print(list(folded_outputs(failed)))
    return code
