import os
import re
import shlex
import sys
from functools import partial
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
from runner.kube.settings import ClusterSettings, JobSettings

if TYPE_CHECKING:
    from runner.project.options import ProjectOptions

_ON_A_NODE = re.compile(r"([^/:]*):(.*)", re.DOTALL)


@click.command("cp")
@click.argument("source", type=click.Path(readable=False))
@click.argument("destination", type=click.Path(readable=False))
@limit_option
@forks_option
@no_hold_option
@hold_timeout_option
@variable_options
@cluster_options
@job_options
def command(
    source: str,
    destination: str,
    limit: str | None,
    forks: int | None,
    no_hold: bool,
    hold_timeout: float,
    project_options: "ProjectOptions",
    cluster_settings: ClusterSettings,
    job_settings: JobSettings,
) -> int:
    """Copy a file or a folder from nodes, or to them. The exit codes are those of `run`.

    \b
      kplay cp node-1:/var/log/syslog .
      kplay cp tools node-1:/opt/
      kplay cp -l storage :/etc/iscsi saved     (into saved/NODE/iscsi)
    """
    import asyncio

    from runner.cli.attached.console import Attached
    from runner.cli.attached.copying import download, upload
    from runner.project.options import RunOptions
    from runner.report.outputs import folded_outputs
    from runner.report.screen import Screen

    node, path, is_download = _remote_end(source, destination, limit)
    options = RunOptions(
        check=is_download,
        forks=forks,
        limit=node or limit,
        hold_timeout=hold_timeout,
        holds=not (no_hold or is_download),
        command=shlex.join(["cp", source, destination]),
    )
    work = partial(download, path, destination, not node) if is_download else partial(upload, source, path)
    for_several = node and f"For several, write `-l {node}` and `:PATH`."
    run = Attached("cp", work, project_options, options, for_several, node)
    code = asyncio.run(run.run(cluster_settings, job_settings, confirmed=False))
    Screen(sys.stdout).print(list(folded_outputs(run.outcomes)))
    return code


def _remote_end(source: str, destination: str, limit: str | None) -> tuple[str, str, bool]:
    """The node, if one is named, the path there, and whether that is the source."""
    from_node, to_node = _ON_A_NODE.fullmatch(source), _ON_A_NODE.fullmatch(destination)
    if not (remote := from_node or to_node) or (from_node and to_node):
        raise click.UsageError(
            "exactly one of the two paths must be on a node, as in `node-1:/etc/hosts`; "
            "put `./` before a local name that holds a colon"
        )
    if bool(remote[1]) == (limit is not None):
        raise click.UsageError("name the node as in `node-1:PATH`, or select nodes with -l and write `:PATH`")
    if not (source and destination) or (from_node and not remote[2]):
        raise click.UsageError("a path is empty")
    if to_node and not os.path.exists(source):
        raise click.UsageError(f"there is no file or folder {source!r} on this machine")
    return remote[1], remote[2] or ".", bool(from_node)
