from pathlib import Path
from typing import TYPE_CHECKING

import click

from runner.cli.fleet_options import watch_options
from runner.cli.git_options import git_options
from runner.cli.options import (
    FILE,
    cluster_options,
    job_options,
    output_option,
    project_options,
    run_options,
    yes_option,
)
from runner.kube.settings import ClusterSettings, JobSettings

if TYPE_CHECKING:
    from runner.cli.git_project import GitProject
    from runner.fleet.watch_options import WatchOptions
    from runner.project.options import ProjectOptions, RunOptions
    from runner.project.project import Project


@click.command("watch")
@git_options(polls=True)
@project_options
@watch_options
@run_options
@output_option
@click.option("--report", "reports", multiple=True, type=FILE, help="Keep the latest run's report here.")
@yes_option
@cluster_options
@job_options
def command(
    project_options: "ProjectOptions",
    watch_options: "WatchOptions",
    run_options: "RunOptions",
    cluster_settings: ClusterSettings,
    job_settings: JobSettings,
    git: "GitProject | None",
    output: str,
    reports: tuple[Path, ...],
    yes: bool,
) -> int:
    """Converge the matching nodes, then each one that arrives or reboots.

    A failure is tried again, but never an unknown or rolled-back outcome. Exits with 0 when it is stopped,
    and with 2 or 4 if the play halts.
    """
    import asyncio

    from runner.cli.terminal import SECRETS
    from runner.cli.watching import WatchConsole
    from runner.model.errors import KplayError
    from runner.model.hosts import LOCAL_NAMES
    from runner.project.project import load_project
    from runner.project.unknown_tags import with_tag_warnings

    def load(options: "ProjectOptions", run: "RunOptions") -> "Project":
        watch_options.check(run)
        project = with_tag_warnings(load_project(options, SECRETS, tags=run.tags), run.tags)
        if all(play.hosts in LOCAL_NAMES for play in project.plays):
            raise KplayError("every play is for localhost, so there is no node to watch", "Use `kplay run`.")
        return project

    if source := git.source(load, cluster_settings, job_settings.namespace) if git else None:
        watch_options.check(run_options)  # A bad flag is no fault of a commit's.
        loaded = asyncio.run(source.start())
        project, run_options = loaded.project, loaded.options
    else:
        project = load(project_options, run_options)
    console = WatchConsole(
        project, run_options, watch_options, as_json=output == "json", reports=reports, git=source
    )
    return asyncio.run(console.watch(cluster_settings, job_settings, confirmed=yes))
