"""Reads the command line anew in each commit of a Git repository, whose ansible.cfg bears on it."""

import asyncio
import sys
from collections.abc import Callable, Mapping
from contextvars import Context
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import click

from runner.cli.ansible_options import forget_ansible_config
from runner.cli.options import project_options, run_options
from runner.cli.terminal import SECRETS, print_error
from runner.cluster_access import ClusterAccess
from runner.fleet.git.options import GitOptions
from runner.fleet.git.source import GitDependencies, GitSource
from runner.inventory import Inventory
from runner.kube.admin.git_status import GitStatusStore
from runner.kube.settings import ClusterSettings
from runner.model.background import in_background
from runner.model.errors import KplayError
from runner.project.options import ProjectOptions, RunOptions
from runner.project.project import Project
from runner.report.screen import Screen
from runner.report.style import line

Load = Callable[[ProjectOptions, RunOptions], Project]


@dataclass(frozen=True)
class GitProject:
    options: GitOptions
    folder: Path
    flags: Mapping[str, Any]

    def check_out(
        self, load: Load, cluster: ClusterSettings | None, namespace: str
    ) -> tuple[Project, RunOptions]:
        """For a single run: goes into the commit in force, and returns its project and options."""
        source = self.source(load, cluster, namespace)
        loaded = asyncio.run(source.start())
        Screen(sys.stderr).print([line(str(source.status), "heading")])
        return loaded.project, loaded.options

    def source(self, load: Load, cluster: ClusterSettings | None, namespace: str) -> GitSource:
        """A commit loads if `load` returns, and its inventory suits the limit and the cluster, if given."""
        context = click.get_current_context()

        async def load_here() -> tuple[Project, RunOptions]:
            # In a thread, so that a watch goes on answering; in no context, since that holds a run's timers.
            loading = Context().run(in_background, partial(self._load, context, load))
            project, options = await asyncio.wrap_future(loading)
            if cluster and project.sources.context:
                async with ClusterAccess(cluster, project.sources) as access:
                    await access.cluster()
            return project, options

        name = self.options.status
        store = GitStatusStore(cluster, namespace, name) if cluster and name else None
        warn = partial(print_error, label="warning")
        return GitSource(self.options, self.folder, GitDependencies(load_here, store, SECRETS, warn))

    def _load(self, context: click.Context, load: Load) -> tuple[Project, RunOptions]:
        try:
            with context.scope(cleanup=False):
                forget_ansible_config()
                project_options, run_options = _options(**self.flags)
                project = load(project_options, run_options)
            if run_options.limit is not None:
                Inventory(project.sources, []).limit(run_options.limit, allow_unknown=True)
        except KplayError:
            raise
        except Exception as error:  # Whatever a commit does to the loader, the last good one must go on.
            raise KplayError(f"loading ended in {type(error).__name__}: {error}") from error
        return project, run_options


@project_options
@run_options
def _options(project_options: ProjectOptions, run_options: RunOptions, **_: Any) -> tuple[Any, ...]:
    return project_options, run_options
