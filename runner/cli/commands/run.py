import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from runner.cli.durations import duration_with_unit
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
    from runner.project.options import ProjectOptions, RunOptions
    from runner.project.project import Project


@click.command("run")
@git_options(polls=False)
@project_options
@run_options
@output_option
@click.option(
    "--report",
    "reports",
    multiple=True,
    type=FILE,
    help="Also write a .xml (JUnit), .json, .html, .md, .csv or .prom.",
)
@click.option("--follow", is_flag=True, help="Show what each command prints, as it comes.")
@click.option(
    "--keep-undo",
    type=duration_with_unit,
    metavar="TIME",
    help="Keep the old files on each node for `kplay undo`, for a time such as 12h or 7d.",
)
@yes_option
@click.option(
    "--syntax-check", is_flag=True, help="Only check the playbook, and list what kplay lacks for it."
)
@click.option("--strict", is_flag=True, help="With --syntax-check, exit with 1 for a warning too.")
@click.option("--list-hosts", is_flag=True, help="Only list each play's nodes.")
@click.option("--list-tasks", is_flag=True, help="Only list the tasks.")
@click.option("--list-tags", is_flag=True, help="Only list the tags.")
@click.option(
    "--contexts",
    multiple=True,
    metavar="NAMES",
    help="Run on these clusters in order, as in 'staging,prod-*', and stop at the first that fails.",
)
@cluster_options
@job_options
def command(
    project_options: "ProjectOptions",
    run_options: "RunOptions",
    cluster_settings: ClusterSettings,
    job_settings: JobSettings,
    git: "GitProject | None",
    output: str,
    reports: tuple[Path, ...],
    follow: bool,
    keep_undo: float | None,
    yes: bool,
    syntax_check: bool,
    strict: bool,
    contexts: tuple[str, ...],
    **listed: bool,
) -> int:
    """Run playbooks on nodes. A PLAYBOOK is a file, or a name from `kplay list`.

    Exits with 0 if all is well, 1 if nothing ran, 2 if a task failed, 3 if not converged, 4 if a node was
    unreachable, 5 if one was deferred, and 130 if interrupted.
    """
    import asyncio

    from runner.cli import listings
    from runner.cli.console import Console
    from runner.cli.terminal import SECRETS, with_live_output
    from runner.project.project import load_project
    from runner.project.unknown_tags import with_tag_warnings
    from runner.report.escape import one_line

    def load(options: "ProjectOptions", run: "RunOptions") -> "Project":
        limited = run.limit is not None and not any(listed.values())
        return with_tag_warnings(load_project(options, SECRETS, tags=run.tags, limited=limited), run.tags)

    if strict and not syntax_check:
        raise click.UsageError("--strict belongs to --syntax-check: add that, or leave --strict out.")
    if contexts and git and git.options.status:
        raise click.UsageError(
            "--git-status keeps the last good commit in one cluster, so it cannot go with --contexts: "
            "leave it out, or run each cluster with --context."
        )
    project = None
    if git:
        only_cluster = None if contexts else cluster_settings  # `choose_clusters` checks the pin of several.
        project, run_options = git.check_out(load, only_cluster, job_settings.namespace)
        project_options = project.options
    if syntax_check:  # It reads more than a run does, so it loads for itself.
        return listings.syntax_check(project_options, run_options, strict=strict)
    project = project or load(project_options, run_options)
    clusters = [cluster_settings]
    if contexts:
        from runner.cli.several_clusters import ClustersConsole, choose_clusters

        clusters = choose_clusters(contexts, cluster_settings, project.sources)
    if any(listed.values()):
        for cluster in clusters:
            if contexts:
                click.echo(one_line(f"context: {cluster.context}"))
            asyncio.run(listings.print_lists(project, run_options, cluster, **listed))
        return 0
    run_options = with_live_output(run_options, follow, sys.stdout if output == "text" else None)
    run_options = replace(run_options, keep_undo=keep_undo or 0)
    if contexts:
        several = ClustersConsole(project, run_options, as_json=output == "json", reports=reports)
        return asyncio.run(several.run_each(clusters, job_settings, confirmed=yes))
    console = Console(project, run_options, as_json=output == "json", reports=reports)
    return asyncio.run(console.run(cluster_settings, job_settings, confirmed=yes))
