"""Sends a host's next calls in one ordered batch, where that cannot change any result.

The walk still visits each task in turn, and finds its answer waiting. The agent ends a batch at a
failure, and whatever it did not reach is then rendered afresh, as if no batch had been sent.
"""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from runner.agent.result import Result
from runner.engine.state.cursor import Cursor
from runner.engine.state.play_context import PlayContext
from runner.engine.task import outcomes
from runner.engine.task.arguments import setting
from runner.engine.task.loops import Item, loop_items
from runner.engine.task.pending_handlers import terms_of
from runner.engine.task.rendered_task import RenderedTask
from runner.engine.task.retries import first_false
from runner.engine.task.runtime_units import SERVICE_MODULES, started_by, stopped_by
from runner.engine.task.stop_start import start_left_behind
from runner.model.calls import ModuleCall
from runner.model.errors import KplayError, UnknownOutcome
from runner.model.events import Outcome
from runner.model.interruption import Interrupted
from runner.model.tasks import Task
from runner.plan.dataflow import produced
from runner.plan.graph import Kind, Vertex
from runner.template import NotYetKnown, Scope, TemplateStopped

MAX_CALLS = 100  # Bounds what a batch holds in memory, for each of a thousand hosts.
_PATIENCE = 0.5  # Seconds that the tasks in a batch wait for the template of one that could join them.
_FACT_MODULES = ("setup", "package_facts", "service_facts", "getent", "hostname")


@dataclass(eq=False)
class PipelinedCall:
    """An errand whose call is in a batch."""

    rendered: RenderedTask
    call: ModuleCall
    answer: asyncio.Future[Result | Exception | None] = field(default_factory=asyncio.Future)
    result: Result | None = None


@dataclass(eq=False)
class PipelinedTask:
    """One task's part of a batch: for each item, its errand or the reason that it is skipped."""

    cursor: Cursor
    vertex: Vertex
    items: list[Item]
    entries: list[PipelinedCall | Outcome]
    carrier: asyncio.Task[None] | None = None

    async def take(self, index: int) -> PipelinedCall | Outcome | None:
        """None if the batch ended before this item."""
        entry = self.entries[index] if index < len(self.entries) else None
        if not isinstance(entry, PipelinedCall):
            return entry
        answer = await entry.answer
        if isinstance(answer, Result):
            entry.result = answer
            entry.rendered.note_pending_handlers(entry.call, answer)
        if isinstance(answer, UnknownOutcome):
            raise answer  # The rest may have run too, so even `ignore_unreachable` must not send it again.
        if (
            not isinstance(answer, Result)
            or answer.facts
            or (answer.failed and not entry.call.continue_on_failure)
        ):
            self.entries = []
            self.cursor.sent.clear()
        if isinstance(answer, Exception):
            raise answer
        return entry if answer else None


class _PipelineEnd(Exception):
    pass


def send_ahead(play_context: PlayContext, cursor: Cursor) -> PipelinedTask | None:
    """Send what can go from the current task on, and return that task's part."""
    task = cursor.vertex.task
    assert task
    cursor.obstacle = None
    # In lockstep, no host may pass a task that the others have not finished.
    alone = len(play_context.batch) == 1 or (
        play_context.play.free and play_context.play.max_fail_percentage is None
    )
    worthwhile = alone or task.loop or task.module in SERVICE_MODULES
    if not play_context.run_context.options.pipelining:
        alone, worthwhile = False, task.module in SERVICE_MODULES
    if not worthwhile or play_context.run_context.interruption.requested or cursor.state.host.node is None:
        return None
    parts = _PipelinePlanner(play_context, cursor, alone).parts()
    calls = [entry for part in parts for entry in part.entries if isinstance(entry, PipelinedCall)]
    if not calls:
        return None
    parts[0].carrier = asyncio.create_task(_carry(play_context, cursor, calls))
    for part in parts[1:]:
        part.carrier = parts[0].carrier
        cursor.sent[cursor.frame.position_of_vertex(part.vertex)] = part
    return parts[0]


async def _carry(play_context: PlayContext, cursor: Cursor, calls: list[PipelinedCall]) -> None:
    waiting = iter(calls)
    try:
        async with play_context.run_context.connections.connection(
            cursor.state.host, calls[0].rendered.segment
        ) as connection:
            play_context.run_context.interruption.check()
            async for result in connection.pipeline([early.call for early in calls]):
                next(waiting).answer.set_result(result)
    except (KplayError, Interrupted) as error:
        unanswered = list(waiting)
        for number, early in enumerate(unanswered, 1):
            early.answer.set_result(error if number > 1 else _with_the_rest(error, unanswered[1:]))
    finally:
        for early in waiting:
            early.answer.set_result(None)


def _with_the_rest(error: Exception, rest: list[PipelinedCall]) -> Exception:
    """The agent may have got further than its last answer that arrived."""
    if not (rest and isinstance(error, UnknownOutcome)):
        return error
    titles = ", ".join(dict.fromkeys(f"`{early.call.title}`" for early in rest))
    return UnknownOutcome(f"{error.message}\nSent with it, and so may have run too: {titles}", error.remedy)


class _PipelinePlanner:
    def __init__(self, play_context: PlayContext, cursor: Cursor, alone: bool) -> None:
        self._play_context, self._cursor, self._alone = play_context, cursor, alone
        self._parts: list[PipelinedTask] = []
        self._pending: set[str] = set()  # Variables that tasks in the batch will set.
        self._stopped: set[str] = set()  # Units that are down at the end of the batch so far.
        self._before_stop = 0  # How many parts precede that stop.
        self._calls = 0

    def parts(self) -> list[PipelinedTask]:
        try:
            for vertex in self._path():
                self._add(vertex)
                if not self._calls:
                    break  # The first task is skipped; the next will look ahead for itself.
        except _PipelineEnd as obstacle:
            self._cursor.obstacle = str(obstacle)
        if self._stopped and start_left_behind(
            self._play_context, self._cursor, self._stopped, self._parts[-1].vertex
        ):
            return self._parts[: self._before_stop]
        return self._parts

    def _path(self) -> Iterator[Vertex]:
        """The tasks along the `ok` edges. Only a stopped unit is a reason to go past a block's edge."""
        frame = self._cursor.frame
        first = vertex = frame.vertex
        while True:
            if vertex.kind is not Kind.TASK:
                self._pass(vertex)
            elif vertex is first or self._play_context.wants(self._cursor, frame, vertex):
                same_job = vertex.segment is first.segment and self._calls < MAX_CALLS
                if vertex is not first and not self._stopped and not (self._alone and same_job):
                    return
                yield vertex
            vertex = frame.graph.after(vertex)

    def _pass(self, vertex: Vertex) -> None:
        frame = self._cursor.frame
        plain = vertex.kind in (Kind.BLOCK, Kind.ALWAYS, Kind.END, Kind.ROLE, Kind.ROLE_END)
        repeated = vertex.kind is Kind.ROLE and vertex.role and self._cursor.has_run(vertex.role)
        if not self._stopped or not plain or repeated or vertex.number in frame.failing_at:
            what = "the end of the file" if vertex.kind is Kind.EXIT else f"`{vertex.label}`"
            raise _PipelineEnd(f"{what} stands between them")

    def _add(self, vertex: Vertex) -> None:
        task, frame = vertex.task, self._cursor.frame
        assert task
        if self._stopped and task.module == "debug":
            return  # It needs no node, and runs in its turn.
        if reason := self._why_not(task):
            raise _PipelineEnd(f"`{task.title}` {reason}")
        producers = frame.graph.producers(vertex)
        if producers and any(part.vertex in producers for part in self._parts):
            raise _PipelineEnd(f"`{task.title}` reads the result of a task before it")
        self._pending.update(produced(task))
        try:
            scope = self._play_context.scope(self._cursor, task).ahead(self._pending)
            with self._play_context.run_context.report.hiding(lambda: task.keywords.no_log is not None):
                part = self._render(vertex, task, scope.within(_PATIENCE) if self._optional else scope)
        except _PipelineEnd:
            raise
        except NotYetKnown as unknown:
            raise _PipelineEnd(
                f"`{task.title}` reads `{unknown}`, which the tasks before it may change"
            ) from None
        except Exception as error:  # It is reported when the walk gets there.
            if isinstance(error, TemplateStopped) and not (self._parts or task.loop):
                raise  # The walk is there, and would only wait as long again.
            cause = f" ({error})" if task.keywords.no_log in (None, False) else ""
            raise _PipelineEnd(f"`{task.title}` cannot be rendered yet{cause}") from None
        self._note_units(part)
        self._parts.append(part)
        if self._decides_what_follows(task):
            raise _PipelineEnd(f"what follows `{task.title}` depends on its result")

    @property
    def _optional(self) -> bool:
        """Whether batching the next task would only save time."""
        return bool(self._parts) and not self._stopped

    def _why_not(self, task: Task) -> str | None:
        keywords, loop = task.keywords, task.loop
        if task.module is None or not self._play_context.run_context.project.registry.is_one_call(
            task.module
        ):
            return "runs on the controller"
        needs_controller = {
            "until": task.until or task.retries,
            "async": task.async_limit,
            "delegate_to": keywords.delegate_to,
            "run_once": keywords.run_once,
            "throttle": keywords.throttle and self._optional,
            "any_errors_fatal": keywords.any_errors_fatal and self._play_context.play.free and self._optional,
            "loop_control": loop and (loop.pause or loop.break_when),
        }
        return next((f"has `{keyword}`" for keyword, used in needs_controller.items() if used), None)

    def _render(self, vertex: Vertex, task: Task, scope: Scope) -> PipelinedTask:
        items = loop_items(task.loop, task.module, scope) if task.loop else []
        scopes = [scope.with_variables(item.variables) for item in items] if task.loop else [scope]
        return PipelinedTask(
            self._cursor, vertex, items, [self._entry(vertex, task, each) for each in scopes]
        )

    def _entry(self, vertex: Vertex, task: Task, scope: Scope) -> PipelinedCall | Outcome:
        if (condition := first_false(scope, task.keywords.when)) is not None:
            return outcomes.skipped(condition)
        rendered = RenderedTask(self._play_context, self._cursor, vertex, scope)
        if not rendered.on_own_node:
            raise _PipelineEnd(f"`{task.title}` runs on the controller")
        self._play_context.handlers_notified_by(
            task, scope
        )  # An unknown handler would fail it after the fact.
        rendered.notifies, rendered.clears = terms_of(self._play_context, self._cursor, rendered)
        tolerant = task.failed_when == (False,) or setting(
            scope, "ignore_errors", task.keywords.ignore_errors, False
        )
        self._calls += 1
        return PipelinedCall(rendered, replace(rendered.single_call(), continue_on_failure=tolerant))

    def _note_units(self, part: PipelinedTask) -> None:
        vital = self._play_context.run_context.connections.known_units(self._cursor.state.host)
        for call in (entry.call for entry in part.entries if isinstance(entry, PipelinedCall)):
            if not self._stopped:
                self._before_stop = len(self._parts)
            self._stopped = (self._stopped | stopped_by(call, vital)) - started_by(call)

    def _decides_what_follows(self, task: Task) -> bool:
        """Whether it brings facts, or the controller may yet fail it or notify the next handler."""
        if task.failed_when not in ((), (False,)) or (self._cursor.frame.handlers and task.keywords.notify):
            return True
        if task.module in _FACT_MODULES:
            return True
        # A `changed_when` can only fail by being broken, which is no reason to refuse a stop.
        return task.changed_when not in ((), (False,), (True,)) and not self._stopped
