"""Finds the faults that can be proved before any node is touched."""

import os
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path

from runner.model.errors import KplayError
from runner.model.source import Authored, Position, is_template, position_of
from runner.model.tasks import Play, Task, Variables
from runner.plan.dataflow import templates_of
from runner.plan.handlers import HandlerIndex
from runner.playbook.folders import walk_files
from runner.playbook.includes import IncludeReader, plain_arguments
from runner.playbook.invocation import no_module
from runner.playbook.keywords import as_tuple
from runner.playbook.problems import Problems
from runner.playbook.steps import LoaderContext
from runner.template import Plugins, UnknownPlugin, check_syntax


def check_play(
    play: Play, loader: LoaderContext, plugins: Plugins, problems: Problems, *, thorough: bool
) -> None:
    """`thorough` also reads what a templated include might bring, and the roles' template files."""
    tasks, complete = _reachable_tasks(play, loader, problems, thorough)
    for task in tasks:
        _check_templates(task, plugins, problems)
    for task in [*tasks, *filter(None, [play.gather_facts])]:
        _check_not_replaced(task, loader, problems)
        _check_collections(task, loader, problems)
    if complete and loader.config.error_on_missing_handler:
        _check_notifications(tasks, problems)
    if thorough:
        _check_roles(tasks, play, loader, plugins, problems)


def _reachable_tasks(
    play: Play, loader: LoaderContext, problems: Problems, thorough: bool
) -> tuple[list[Task], bool]:
    """The tasks and handlers of a play and its dynamic includes, and whether the run can bring no other."""
    undecided: list[Task] = []

    def guess(include: Task) -> Iterator[Variables]:
        if not include.bulk_args and (args := plain_arguments(include)) is not None:
            yield args
            return
        undecided.append(include)
        if thorough and include.role and include.traits.includes == "tasks":
            yield from ({"file": str(path)} for path in _matching(include.role.path / "tasks", "*.y*ml"))

    found = Problems()
    steps = IncludeReader(loader, play.vars).walk(play.steps + play.handlers, guess, found)
    tasks = [step for step in steps if isinstance(step, Task)]
    # Only a host that reaches the include meets these faults, so they do not stop the run.
    for problem in found.errors + found.warnings:
        problems.add(problem, fatal=False)
    return tasks, not undecided and not found.errors


def _check_not_replaced(task: Task, loader: LoaderContext, problems: Problems) -> None:
    """A role that was read after this task may have brought its own module of the same name."""
    gathers_by_alias = task.traits.gathers_facts and task.action in task.traits.aliases
    names = (task.action, str(task.module)) if gathers_by_alias else (task.action,)
    for name in filter(loader.modules.local.module, names if task.module else ()):
        error = no_module(name, loader.modules)
        error.position = error.position or task.position
        problems.add(error)


def _check_collections(task: Task, loader: LoaderContext, problems: Problems) -> None:
    """Ansible looks for a short name first in the task's `collections`, which include its role's own."""
    if task.module is None or "." in task.action:
        return
    homes = loader.modules.collections(task.module)
    for collection in takewhile(lambda each: each not in homes, map(str, task.keywords.collections)):
        for folder in loader.roles.collection_folders(collection, task.include_context.playbook_dir):
            files = (folder / "plugins" / kind / f"{task.action}.py" for kind in ("modules", "action"))
            if any(map(os.path.isfile, files)):
                message = f"`{task.action}` here is `{collection}.{task.action}`, which kplay does not have"
                remedy = f"Write `{homes[0]}.{task.action}` to use kplay's."
                problems.add(KplayError(message, remedy, task.position))


def _check_templates(task: Task, plugins: Plugins, problems: Problems) -> None:
    for error in check_syntax(plugins, *templates_of(task)):
        # A filter may stand in the branch of an expression that is never taken.
        problems.add(error, fatal=not task.optional and not isinstance(error, UnknownPlugin))
    if task.loop and task.loop.lookup and task.loop.lookup not in plugins.lookups:
        message = f"no lookup `{task.loop.lookup}` for `with_{task.loop.lookup}`"
        problems.add(KplayError(message, position=position_of(task.loop.lookup)), fatal=not task.optional)


def _check_notifications(tasks: Sequence[Task], problems: Problems) -> None:
    handlers = [task for task in tasks if task.include_context.handlers]
    if any(is_template(handler.name) for handler in handlers):
        return
    index = HandlerIndex(handlers, lambda handler: handler.name)
    for task in tasks:
        for notification in as_tuple(task.keywords.notify):
            if isinstance(notification, str) and not is_template(notification):
                with problems.collecting(fatal=not task.optional):
                    index.reached_by(notification)


def _check_roles(
    tasks: Sequence[Task], play: Play, loader: LoaderContext, plugins: Plugins, problems: Problems
) -> None:
    roles = {task.role.path: task.role for task in tasks if task.role}
    errors = check_syntax(plugins, [play.vars, *([role.defaults, role.vars] for role in roles.values())])
    errors += check_syntax(plugins, [[task.keywords.vars, task.role and task.role.params] for task in tasks])
    for folder in (play.directory, *roles):
        errors += _template_faults(folder / "templates", loader, plugins)
    for error in errors:
        problems.add(error, fatal=False)


def _matching(folder: Path, pattern: str) -> Iterator[Path]:
    return (path for path in walk_files(folder) if path.match(pattern))


def _template_faults(folder: Path, loader: LoaderContext, plugins: Plugins) -> Iterator[KplayError]:
    for path in _matching(folder, "*.j2"):
        text = loader.files.read_bytes(path).decode(errors="surrogateescape")
        if not text.startswith("#jinja2:"):  # Its delimiters may be others.
            yield from check_syntax(plugins, Authored(text, Position(str(path), 1, 1)))
