import re
from typing import TYPE_CHECKING

import click

from runner.cli.options import (
    cluster_options,
    hold_timeout_option,
    job_options,
    limit_option,
    output_option,
    variable_options,
    yes_option,
)
from runner.cli.rollout_options import batch_sizes
from runner.kube.settings import ClusterSettings, JobSettings

if TYPE_CHECKING:
    from runner.project.options import ProjectOptions


def _run_id(written: str) -> str:
    if not re.fullmatch("[0-9a-f]{10}", run_id := written.strip().lower()):
        raise click.BadParameter(
            f"`{written}` is not a run's id, such as 5f3a9c1e07. `kplay undo` lists them."
        )
    return run_id


@click.command("undo")
@click.argument("run_id", required=False, type=_run_id, metavar="[RUN]")
@limit_option
@click.option("-C", "--check", is_flag=True, help="Change nothing; show what would be put back.")
@click.option("-D", "--diff", is_flag=True, help="Show each change as a diff.")
@click.option("--force", is_flag=True, help="Also put back files that have changed since the run.")
@click.option(
    "--serial",
    type=batch_sizes,
    default="1",
    show_default=True,
    metavar="SIZES",
    help="How many nodes at once, as in 3, 25% or 1,25%.",
)
@hold_timeout_option
@output_option
@click.option("-v", "--verbose", count=True, help="Unfold the results.")
@yes_option
@variable_options
@cluster_options
@job_options
def command(
    run_id: str | None,
    limit: str | None,
    check: bool,
    diff: bool,
    force: bool,
    serial: tuple[str, ...],
    hold_timeout: float,
    output: str,
    verbose: int,
    yes: bool,
    project_options: "ProjectOptions",
    cluster_settings: ClusterSettings,
    job_settings: JobSettings,
) -> int:
    """Put back the files that a run with --keep-undo changed, and repeat its restarts.

    Without RUN, list the runs that can be undone. The exit codes are those of `run`.
    """
    import asyncio
    import json

    from runner.cli.console import Console
    from runner.cli.undoing import Undoing
    from runner.model.events import ExitCode
    from runner.project.options import RunOptions

    options = RunOptions(check=check, diff=diff, verbosity=verbose, limit=limit, hold_timeout=hold_timeout)
    undoing = Undoing(run_id, force, project_options)
    survey = undoing.survey(options)
    code = asyncio.run(survey.run(cluster_settings, job_settings, confirmed=True))
    if code == ExitCode.INTERRUPTED:
        return code
    if run_id is None:
        survey.warn_of_silent_nodes()
        if output == "json":
            click.echo(json.dumps(survey.kept_runs(), indent=2))
        else:
            survey.print_kept_runs()
        return code
    survey.require_kept(run_id)
    project = undoing.project(survey.outcomes, () if check else serial)
    console = Console(project, options, as_json=output == "json")
    return asyncio.run(console.run(cluster_settings, job_settings, confirmed=yes))
