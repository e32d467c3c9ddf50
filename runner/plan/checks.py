"""Finds the faults that can be proved before any node is touched."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from runner.model.errors import KplayError
from runner.model.hosts import LOCAL_NAMES
from runner.model.source import Authored, Position, is_template, position_of
from runner.model.tasks import Play, Task, Variables
from runner.plan.dataflow import templates_of
from runner.plan.handlers import HandlerIndex
from runner.playbook.folders import walk_files
from runner.playbook.includes import IncludeReader, plain_arguments
from runner.playbook.keywords import as_tuple
from runner.playbook.missing_modules import no_module
from runner.playbook.problems import Problems
from runner.playbook.steps import LoaderContext
from runner.template import Plugins, UnknownPlugin, check_syntax


def check_play(
    play: Play,
    loader: LoaderContext,
    plugins: Plugins,
    problems: Problems,
    on_missing: Callable[[Play, Task, KplayError], None],
    *,
    thorough: bool,
) -> None:
    """`thorough` also reads what a templated include might bring, and the roles' template files.

    `on_missing` hears of each module that is missing or needs SSH. It matters only if the run selects it.
    """
    tasks, complete = _reachable_tasks(play, loader, problems, thorough)
    missing = _missing_modules([*tasks, *filter(None, [play.gather_facts])], loader)
    for task, error in (*missing, *_needing_ssh(tasks, play, loader)):
        on_missing(play, task, error)
    for task in tasks:
        _check_templates(task, plugins, problems)
    if complete and loader.config.error_on_missing_handler:
        _check_notifications(tasks, problems)
    if thorough:
        _check_roles(tasks, play, loader, plugins, problems)


def _missing_modules(tasks: Sequence[Task], loader: LoaderContext) -> Iterator[tuple[Task, KplayError]]:
    for task in tasks:
        if not is_template(task.action) and loader.modules.module_of(task) is None:
            name = task.module if task.module and task.traits.gathers_facts else task.action
            error = no_module(name, loader.modules, task.role, task.keywords.collections)
            error.position = error.position or task.position
            yield task, error


def _needing_ssh(
    tasks: Sequence[Task], play: Play, loader: LoaderContext
) -> Iterator[tuple[Task, KplayError]]:
    for task in tasks:
        module = loader.modules.ansible_module(loader.modules.module_of(task))
        delegate = task.keywords.delegate_to
        may_stay = play.hosts in LOCAL_NAMES or (delegate is not None and delegate not in LOCAL_NAMES)
        if module and (refusal := module.refusal(may_stay)):
            refusal.position = position_of(task.action) or task.position
            yield task, refusal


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


def _check_templates(task: Task, plugins: Plugins, problems: Problems) -> None:
    for error in check_syntax(plugins, *templates_of(task)):
        # A filter may stand in the branch of an expression that is never taken.
        problems.add(error, fatal=not task.optional and not isinstance(error, UnknownPlugin))
    if task.loop and task.loop.lookup and task.loop.lookup not in plugins.lookups:
        message = f"no lookup `{task.loop.lookup}` for `with_{task.loop.lookup}`"
        remedy = plugins.lookups.unknown(task.loop.lookup).remedy
        problems.add(KplayError(message, remedy, position_of(task.loop.lookup)), fatal=not task.optional)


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
