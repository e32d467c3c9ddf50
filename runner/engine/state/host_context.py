"""One host in one play: where it is, what its task sees, and which tasks it runs."""

from collections.abc import Collection, Sequence
from copy import copy
from typing import Self

from runner.engine.state.cursor import Cursor, HostFailure
from runner.engine.state.host_state import HostState
from runner.engine.state.play_context import PlayContext, rendered_name
from runner.model.source import is_template
from runner.model.tasks import Task
from runner.plan.graph import Vertex
from runner.playbook.keywords import as_tuple
from runner.template import Scope


class HostContext:
    def __init__(self, play: PlayContext, state: HostState) -> None:
        self.play = play
        self.run = play.run
        self.state = state
        self.name = state.host.name
        self.handlers = state.pending_handlers
        self.cursor = Cursor(play.graph)
        self.shared_failure: HostFailure | None = None  # Another host's, to be taken at the next step.
        self._unknown: Collection[str] | None = None
        self.handlers.begin_play(play.play)

    @property
    def task(self) -> Task:
        assert self.cursor.vertex.task
        return self.cursor.vertex.task

    @property
    def reads_guesswork(self) -> bool:
        """Whether the current task reads a result that a dry run lacks."""
        return not self.cursor.vertex.reads.isdisjoint(self.state.unsure)

    def lookahead(self, unknown: Collection[str]) -> Self:
        """A copy to advance past tasks that have yet to run. What they could change raises NotYetKnown."""
        ahead = copy(self)
        ahead.cursor, ahead._unknown = self.cursor.lookahead(), unknown
        return ahead

    def scope(self, task: Task | None = None) -> Scope:
        """What a task sees; by default the current one."""
        scope = self.play.variables.scope(self.state, task or self.task, *self.cursor.frame.variables)
        return scope if self._unknown is None else scope.ahead(self._unknown)

    def selects(self, vertex: Vertex) -> bool:
        """Whether the tags, `--start-at-task` and the notifications let it run a vertex of its graph."""
        task, start = vertex.task, self.run.start
        if task is None:  # A flush may run an earlier run's handlers, so it waits until the start is certain.
            return start is None or start.found
        if self.cursor.frame.handlers:
            return task in self.handlers.notified
        if (
            task is self.play.play.gather_facts
            and self.state.gathered
            and self.state.config.gathering == "smart"
        ):
            return False
        if task.action != "gather_facts" and self.is_before_start(vertex):
            return False
        return self.cursor.in_handler or self.run.options.tags.wants(self._tags(task))

    def is_before_start(self, vertex: Vertex) -> bool:
        start = self.run.start
        return bool(start and start.is_ahead_of((self.play.index, *self.cursor.frame.position_of(vertex))))

    def offer_name_as_start(self) -> None:
        """A templated name may turn out to be the one that `--start-at-task` gives."""
        start, vertex = self.run.start, self.cursor.vertex
        task = None if self.cursor.frame.handlers else vertex.task
        if start and task and is_template(task.name or task.action) and self.is_before_start(vertex):
            start.offer((self.play.index, *self.cursor.position), task, rendered_name(task, self.scope))

    def _tags(self, task: Task) -> Sequence[str]:
        tags = task.keywords.tags
        if not any(map(is_template, tags)):
            return tags
        rendered = self.scope(task).render(tags)
        return [part.strip() for each in rendered for tag in as_tuple(each) for part in str(tag).split(",")]
