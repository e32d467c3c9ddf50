"""Runs tasks that come from the command line, and from no playbook."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from runner.cli.console import Console
from runner.model.errors import KplayError
from runner.model.events import Event, Notice, Outcome, Progress, RunStarted, TaskFinished
from runner.model.source import Authored
from runner.model.tasks import IncludeContext, Keywords, Play, Targets, Task
from runner.plan.compiler import compile_plays
from runner.playbook.missing_modules import no_module
from runner.playbook.play_defaults import AS_ROOT
from runner.playbook.problems import Problems
from runner.playbook.task import read_task
from runner.project.options import RunOptions
from runner.project.project import Project
from runner.report.text import TextReport


def plain_task(
    project: Project, title: str, module: str, args: Mapping[str, Any], timeout: int | None = None
) -> Task:
    """Its arguments are plain text, so never templates."""
    keywords, traits = Keywords(vars=(AS_ROOT,), timeout=timeout), project.registry.traits(module)
    return Task(module, module, args, IncludeContext(Path.cwd()), keywords, name=title, traits=traits)


def module_task(project: Project, module: str, written: str, timeout: int | None) -> Task:
    """`written` is read as a playbook's task would be, or is JSON."""
    is_json = written.lstrip().startswith("{") and not written.lstrip().startswith(("{{", "{%"))
    args = project.loader.files.parse_yaml(written, "-a") if is_json else Authored(written)
    problems, around = Problems(), IncludeContext(Path.cwd(), keywords=Keywords(vars=(AS_ROOT,)))
    entry = {"name": f"exec -m {module}", "action": {"module": module, "args": args}}
    if not is_json:
        entry["action"] = Authored(f"{module} {written}")
    task = read_task(entry, around, project.registry, problems)
    problems.raise_errors()
    if task.module is None:
        raise no_module(module, project.registry, None, ())
    if task.traits.imports or task.traits.includes or task.traits.steers_play:
        raise KplayError(f"`{module}` works only in a play", "Write a playbook, and use `kplay run`.")
    return replace(task, keywords=replace(task.keywords, timeout=timeout))


def play_of(
    name: str, tasks: Sequence[Task], hosts: Sequence[str] = (), serial: tuple[str, ...] = ()
) -> Play:
    """For the hosts of exactly these names, or else for all."""
    written = ",".join(hosts) or "all"
    targets = Targets(written, serial, tuple(hosts))
    return Play(name, _command_of(tasks[0]), written, lambda _groups: targets, Path.cwd(), tasks=tuple(tasks))


def with_plays(project: Project, task: Task, plays: Sequence[Play]) -> Project:
    """The run is named after that task. With no playbook, it leaves no record on the Nodes."""
    options = replace(project.options, playbooks=(task.title,))
    graphs = compile_plays(plays, options.job_per)
    return replace(project, options=options, paths=[Path(_command_of(task))], plays=plays, graphs=graphs)


def _command_of(task: Task) -> str:
    return task.title.partition(" ")[0]


class AdHoc(Console):
    """Keeps each host's last outcome and its facts, and leaves stdout to its caller."""

    def __init__(
        self, project: Project, tasks: Sequence[Task], options: RunOptions, play_name: str = ""
    ) -> None:
        play = play_of(play_name or _command_of(tasks[0]), tasks)
        super().__init__(with_plays(project, tasks[0], [play]), options)
        self._text = TextReport(sys.stderr)
        self.outcomes: dict[str, Outcome] = {}
        self.facts: dict[str, dict[str, Any]] = {}

    def tell(self, event: Event) -> None:
        if isinstance(event, TaskFinished):
            self.outcomes[event.host] = event.outcome
            self.facts.setdefault(event.host, {}).update(event.outcome.values.get("ansible_facts", {}))
        elif isinstance(event, Notice | Progress) or (isinstance(event, RunStarted) and not event.check):
            super().tell(event)
