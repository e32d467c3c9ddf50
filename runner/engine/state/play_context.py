"""One play while it runs: its variables, its handlers, and the graphs that its includes bring."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from runner.engine.state.host_state import HostState
from runner.engine.state.run_context import RunContext
from runner.engine.state.variables import PlayVariables
from runner.model.errors import KplayError
from runner.model.source import is_template
from runner.model.tasks import Play, Task, Variables
from runner.plan.compiler import compile_steps
from runner.plan.graph import Graph, JobSegment
from runner.plan.handlers import HandlerIndex
from runner.playbook.includes import IncludeReader
from runner.playbook.keywords import as_tuple
from runner.template import OMIT, NotYetKnown, Scope
from runner.template.suspension import RenderLock


class PlayContext:
    def __init__(self, run: RunContext, index: int, hosts: Sequence[HostState], prompted: Variables) -> None:
        self.run = run
        self.index = index
        self.play: Play = run.project.plays[index]
        self.graph = run.project.graphs[index]
        self.hosts = hosts
        self.batch = hosts
        self.variables = PlayVariables(run, self.play, prompted)
        self.handlers = list(self.play.handlers)
        self.ended = False  # By `meta: end_play`.
        self.possible_changes = 0  # How many items have run that could have changed any node.
        self.variable_changes = 0  # How often a variable may have changed, other than by `register`.
        self._excused: set[HostState] = set()
        self._handler_index: HandlerIndex | None = None
        self._handler_graph: Graph | None = None
        self._included: dict[tuple[Task, str], Graph] = {}
        loader = replace(
            run.project.loader, render=lambda value, known: run.templar.scope(known).render(value)
        )
        self._includes = IncludeReader(loader, self.variables.early)
        self._filling = RenderLock()  # Of the four caches above.

    @property
    def in_lockstep(self) -> bool:
        """Whether no host may pass a task that the others have not finished."""
        return len(self.batch) > 1 and not (self.play.free and self.play.max_fail_percentage is None)

    def begin_batch(self, batch: Sequence[HostState]) -> None:
        self.batch = batch
        self.recount()

    def recount(self) -> None:
        self.variable_changes += 1
        self.variables.set_hosts(
            self.hosts, self.batch, lambda state: not state.out and state not in self._excused
        )

    def excuse(self, state: HostState) -> None:
        """Take a host out of this play, though it has not failed."""
        self._excused.add(state)
        self.recount()

    def early_names(self, task: Task) -> set[str | None]:
        """A task's name on each host before anything has run; None where that cannot be told."""
        written = task.name or task.action

        def on(state: HostState) -> str | None:
            with suppress(KplayError, NotYetKnown):
                return str(self.variables.scope(state, task).ahead(()).render(written))
            return None

        return set(map(on, self.hosts if is_template(written) else self.hosts[:1]))

    def handlers_notified_by(self, task: Task, scope: Scope) -> list[Task]:
        if task.keywords.notify is None:
            return []
        with self._filling:
            if self._handler_index is None:
                self._handler_index = HandlerIndex(self.handlers, self._handler_name)
            index = self._handler_index
        rendered = scope.render(task.keywords.notify)
        names = [name for each in as_tuple(rendered) for name in as_tuple(each) if name not in (OMIT, "")]
        return [handler for name in names for handler in self._reached_by(index, str(name))]

    def handler_graph(self) -> Graph:
        if self._handler_graph is None:
            self._handler_graph = compile_steps(
                self.handlers, self.play, self.run.project.options.job_per, None
            )
        return self._handler_graph

    def included_graph(self, task: Task, args: Mapping[str, Any], segment: JobSegment | None) -> Graph:
        """Read and compile what an include names, once for all hosts."""
        key = task, repr(args)
        with self._filling:
            if key not in self._included:
                fragment = self._includes.read(task, args)
                self._included[key] = compile_steps(
                    fragment.steps, self.play, self.run.project.options.job_per, segment
                )
                if fragment.public_roles:
                    self.variables.add_roles(fragment.public_roles)
                if fragment.handlers:
                    self.handlers += fragment.handlers
                    self._handler_index = self._handler_graph = None
        return self._included[key]

    def tasks_behind(self, include: Task) -> list[Task]:
        """What an include will bring, as far as can be told without running it."""
        with self._filling:
            return self._includes.tasks_behind(include)

    def _reached_by(self, index: HandlerIndex, notification: str) -> list[Task]:
        try:
            return index.reached_by(notification)
        except KplayError as error:
            if self.run.project.config.error_on_missing_handler:
                raise
            self.run.events.warn(error)
            return []

    def _handler_name(self, handler: Task) -> str | None:
        return handler.name and rendered_name(handler, partial(self.variables.scope, None))


def rendered_name(task: Task, scope_of: Callable[[Task], Scope]) -> str:
    """A task's name, as it was written if it cannot be rendered."""
    try:
        return str(scope_of(task).render(task.name or task.action))
    except KplayError:
        return str(task.name or task.action)
