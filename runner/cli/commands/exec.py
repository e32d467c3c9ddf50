import sys
from dataclasses import replace
from typing import TYPE_CHECKING

import click

from runner.cli.options import (
    cluster_options,
    forks_option,
    hold_timeout_option,
    job_options,
    limit_option,
    no_hold_option,
    variable_options,
)
from runner.cli.tables import Layout, layout_options
from runner.kube.settings import ClusterSettings, JobSettings

if TYPE_CHECKING:
    from runner.cli.ad_hoc import AdHoc
    from runner.project.options import ProjectOptions, RunOptions


@click.command("exec")
@click.argument("argv", nargs=-1, metavar="-- COMMAND...")
@limit_option
@click.option("--raw", is_flag=True, help="On one node: pass on stdin, stdout, stderr and the exit status.")
@click.option("--follow", is_flag=True, help="Show each line as it comes, with its node's name.")
@click.option("-m", "--module-name", "module", metavar="MODULE", help="Run this module, and no command.")
@click.option("-a", "--args", metavar="ARGS", help="The module's arguments: name=value pairs, or JSON.")
@click.option("-C", "--check", is_flag=True, help="With -m, change nothing; predict what would change.")
@click.option("-D", "--diff", is_flag=True, help="With -m, show each change as a diff.")
@click.option("--timeout", type=click.IntRange(min=1), metavar="SECONDS", help="End the command after this.")
@forks_option
@no_hold_option
@hold_timeout_option
@layout_options("text", "rc,stdout")
@click.option("-v", "--verbose", is_flag=True, help="Do not fold equal output, and show a change's values.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask before running on every node.")
@variable_options
@cluster_options
@job_options
def command(
    argv: tuple[str, ...],
    limit: str | None,
    raw: bool,
    follow: bool,
    module: str | None,
    args: str | None,
    check: bool,
    diff: bool,
    timeout: int | None,
    forks: int | None,
    no_hold: bool,
    hold_timeout: float,
    layout: Layout,
    verbose: bool,
    yes: bool,
    project_options: "ProjectOptions",
    cluster_settings: ClusterSettings,
    job_settings: JobSettings,
) -> int:
    """Run one command, or one module, as root on the hosts.

    No shell reads a command and nothing in it is expanded: for a pipe, write `-- sh -c '...'`. The exit codes
    are those of `run`, but with --raw the command's own.
    """
    import asyncio
    import shlex

    from runner.cli.exec_hints import warn_of_shell_syntax, warn_of_unread_stdin
    from runner.cli.terminal import with_live_output
    from runner.project.options import RunOptions

    module = module or (None if args is None else "command")
    mistakes = {
        "give a command after `--`, or a module with -m, and not both": bool(argv) == bool(module),
        "--raw takes a command after `--`, and goes with neither -m nor --follow": raw and (module or follow),
        "--raw and --follow print the output as it comes, so they take no -o or --columns": (raw or follow)
        and layout.form != "text",
        "--check and --diff belong to -m: what a command would do cannot be told": argv and (check or diff),
    }
    if mistake := next((text for text, is_made in mistakes.items() if is_made), None):
        raise click.UsageError(mistake)
    options = RunOptions(check, diff, forks=forks, limit=limit, hold_timeout=hold_timeout, holds=not no_hold)
    if module:
        run = _module_run(
            module, args or "", timeout, project_options, with_live_output(options, follow, sys.stderr)
        )
    else:
        warn_of_shell_syntax(argv)
        # The title goes to the pod's log, so it leaves out the arguments, which may be secret.
        title, options = f"exec {argv[0].partition(' ')[0]}", replace(options, command=shlex.join(argv))
        if raw:
            from runner.cli.attached.raw import RawCommand

            passthrough = RawCommand(title, argv, timeout, project_options, options)
            return passthrough.exit_status(cluster_settings, job_settings)
        run = _command_run(title, argv, timeout, follow, project_options, options)
    code = asyncio.run(run.run(cluster_settings, job_settings, confirmed=yes))
    if follow and not module:
        _print_endings(run)
    else:
        _print_outcomes(run, layout, verbose, of_module=bool(module))
    warn_of_unread_stdin()
    return code


def _module_run(
    module: str, args: str, timeout: int | None, variables: "ProjectOptions", options: "RunOptions"
) -> "AdHoc":
    from runner.cli.ad_hoc import AdHoc, module_task
    from runner.cli.terminal import SECRETS
    from runner.project.project import load_project

    project = load_project(variables, SECRETS)
    task = module_task(project, module, args, timeout)
    # Another module's arguments may be a password or a file's content.
    command = args if task.traits.runs_command and not options.check else ""
    return AdHoc(project, [task], replace(options, command=command))


def _command_run(
    title: str,
    argv: tuple[str, ...],
    timeout: int | None,
    follow: bool,
    variables: "ProjectOptions",
    options: "RunOptions",
) -> "AdHoc":
    from runner.cli.ad_hoc import AdHoc, plain_task
    from runner.cli.terminal import SECRETS, with_live_output
    from runner.project.project import load_project

    if follow:
        from runner.cli.attached.lines import FollowedCommand

        return FollowedCommand(title, argv, timeout, variables, options)
    project = load_project(variables, SECRETS)
    task = plain_task(project, title, "command", {"argv": list(argv), "expand_argument_vars": False}, timeout)
    return AdHoc(project, [task], with_live_output(options, False, sys.stderr))


def _print_outcomes(run: "AdHoc", layout: Layout, verbose: bool, *, of_module: bool) -> None:
    from runner.report.outputs import folded_outputs, module_fields, output_fields
    from runner.report.screen import Screen

    if layout.form == "text":
        Screen(sys.stdout).print(list(folded_outputs(run.outcomes, verbose, of_module=of_module)))
        return
    fields = module_fields if of_module else output_fields
    records = {host: fields(outcome) for host, outcome in sorted(run.outcomes.items())}
    has_output = any("stdout" in record for record in records.values())
    layout.print(records, ("status", *("rc", "stdout", "stderr") * has_output, "message"))
    if layout.columns:  # They may not tell a node that failed from one that lacks the value.
        _print_endings(run)


def _print_endings(run: "AdHoc") -> None:
    """Of the nodes on which something went wrong, unless the user has stopped it all."""
    from runner.report.details import TROUBLE
    from runner.report.outputs import folded_outputs
    from runner.report.screen import Screen

    odd = {host: it for host, it in run.outcomes.items() if it.status in TROUBLE or it.warnings}
    if not run.interruption.requested:
        Screen(sys.stderr).print(list(folded_outputs(odd)))
