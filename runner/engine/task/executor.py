"""One host at one task: its loop, its conditions, and what a dry run can and cannot tell."""

from collections.abc import Sequence
from dataclasses import replace

from runner.agent.dispatch import explain
from runner.agent.result import Result
from runner.engine.state.cursor import Cursor, GraphFrame
from runner.engine.state.host_state import HostState
from runner.engine.state.play_context import PlayContext
from runner.engine.task import outcomes
from runner.engine.task.arguments import setting
from runner.engine.task.loops import Item, label_of, loop_items
from runner.engine.task.pending_handlers import settle_before_handler, terms_of
from runner.engine.task.pipelining import PipelinedTask, send_ahead
from runner.engine.task.rendered_task import RenderedTask
from runner.engine.task.retries import carry_out, first_false
from runner.engine.task.stop_start import learn_units_before_stop
from runner.model.errors import KplayError, TemplateError, UndefinedVariable
from runner.model.events import Outcome, Status
from runner.model.interruption import Interrupted
from runner.model.tasks import Loop, Task, Variables
from runner.plan.graph import Kind
from runner.playbook.keywords import typed
from runner.template import Scope

MAX_INCLUDE_DEPTH = 100


class TaskExecutor:
    def __init__(
        self, play_context: PlayContext, cursor: Cursor, result_hosts: Sequence[HostState] = ()
    ) -> None:
        assert cursor.vertex.task
        self.task: Task = cursor.vertex.task
        self.delegate: str | None = None
        self.frames: list[GraphFrame] = []  # What an include brings.
        self.notifies: list[Task] = []
        self.hidden = self.task.keywords.no_log is not None  # Until `no_log` is known to be false.
        self.ignores_errors = False
        self.ignores_unreachable = False
        self.rolled_back = False
        self._play_context, self._run_context, self._cursor, self._result_hosts = (
            play_context,
            play_context.run_context,
            cursor,
            result_hosts,
        )
        self._vertex = cursor.vertex
        self._secret_item = False

    async def run(self) -> Outcome:
        """Raises Interrupted if the user stopped the run before anything was done."""
        try:
            scope = self._play_context.scope(self._cursor, self.task)
            await learn_units_before_stop(self._play_context, self._cursor)
            try:
                sent = self._cursor.sent.pop(self._cursor.position, None) or send_ahead(
                    self._play_context, self._cursor
                )
            except KplayError:
                self._read_policy(scope)
                raise
            if self.task.loop:
                return await self._loop(self.task.loop, scope, sent)
            return await self._item(scope, None, 0, sent)
        except KplayError as error:
            return self._from_error(error)

    async def _loop(self, loop: Loop, scope: Scope, sent: PipelinedTask | None) -> Outcome:
        try:
            items = sent.items if sent else loop_items(loop, self.task.module, scope)
        except KplayError as error:
            return self._without_items(scope, error)
        done: list[Outcome] = []
        latest: Variables = {}  # Each item sees the one before it under the `register` name.
        for index, item in enumerate(items):
            inner = scope.with_variables({**latest, **item.variables})
            try:
                if index and loop.pause:
                    await self._run_context.interruption.sleep(
                        typed("pause", inner.render(loop.pause), float)
                    )
                outcome = await self._item(inner, item, index, sent)
            except Interrupted:
                if not done:
                    raise
                outcome = outcomes.from_error(
                    KplayError("the run was interrupted in the middle of this loop")
                )
                return outcomes.of_loop([*done, outcome])
            values = {**outcome.values, **item.variables}
            done.append(replace(outcome, values=values, label=label_of(loop, item, inner)))
            latest = {self.task.register: values} if self.task.register else {}
            if outcome.status in outcomes.LOST or self.rolled_back:
                break
            if loop.break_when and first_false(inner.with_variables(latest), loop.break_when) is None:
                break
        return outcomes.of_loop(done)

    def _without_items(self, scope: Scope, error: KplayError) -> Outcome:
        """A loop over something undefined is no fault where `when` skips the task anyway."""
        self._read_policy(scope)
        if isinstance(error, UndefinedVariable):
            try:
                if (condition := first_false(scope, self.task.keywords.when)) is not None:
                    return outcomes.skipped(condition)
            except TemplateError:
                pass
        return self._from_error(error)

    async def _item(self, scope: Scope, item: Item | None, index: int, sent: PipelinedTask | None) -> Outcome:
        try:
            if sent:
                self._read_policy(scope)  # First, since the answer may be that the node is lost.
            if sent and (early := await sent.take(index)):
                if isinstance(early, Outcome):
                    return early
                early.rendered.scope = scope
                return await self._finish(early.rendered, early.result)
            self._run_context.interruption.check()
            rendered = self._prepare(scope)
            if isinstance(rendered, Outcome):
                return rendered
            if self._vertex.kind is Kind.INCLUDE:
                return self._include(rendered, item, index)
            await settle_before_handler(self._play_context, self._cursor, rendered)
            return await self._finish(rendered, None)
        except KplayError as error:
            return self._from_error(error)
        except Interrupted:
            raise
        except Exception as error:  # Even a fault of kplay's own must leave the other hosts running.
            return outcomes.outcome_of(explain(str(self.task.module), error), {}, ())

    def _prepare(self, scope: Scope) -> RenderedTask | Outcome:
        try:
            if (condition := first_false(scope, self.task.keywords.when)) is not None:
                return outcomes.skipped(condition)
        finally:
            self._read_policy(scope)
        rendered = RenderedTask(self._play_context, self._cursor, self._vertex, scope, self._result_hosts)
        rendered.notifies, rendered.clears = terms_of(self._play_context, self._cursor, rendered)
        self.delegate = rendered.delegate.name if rendered.delegate else None
        return rendered

    def _read_policy(self, scope: Scope) -> None:
        """The keywords that say how a result is taken. One that cannot be rendered errs on the safe side."""
        keywords = self.task.keywords
        try:
            self._secret_item |= setting(scope, "no_log", keywords.no_log, False)
            self.hidden = self._secret_item
        except KplayError:
            self.hidden = self._secret_item = True
        for keyword, attribute in (
            ("ignore_errors", "ignores_errors"),
            ("ignore_unreachable", "ignores_unreachable"),
        ):
            try:
                setattr(self, attribute, setting(scope, keyword, getattr(keywords, keyword), False))
            except KplayError as error:
                setattr(self, attribute, False)
                if not isinstance(error, UndefinedVariable):
                    self._run_context.report.warn(error)

    async def _finish(self, rendered: RenderedTask, answer: Result | None) -> Outcome:
        state = self._cursor.state
        try:
            result = await carry_out(rendered, self._run_context.project.registry, answer)
        except Interrupted:
            if not rendered.began:
                raise
            raise KplayError("the run was interrupted while this task waited", "Run it again.") from None
        self.rolled_back |= result.rolled_back
        notes = ["ran for real"] if self._run_context.options.check and not rendered.check else []
        host, blockers = state.host.name, self._run_context.blockers
        excused = (result.missing and state.would_change) or blockers.may_be_removed(host, result)
        if rendered.check and result.failed and excused:
            kept = {key: result.values[key] for key in ("msg", "diff") if key in result.values}
            result = Result(changed=True, diffs=result.diffs, **kept)
            notes.append("once the changes before it are made")
        elif rendered.check and result.failed and self._rests_on_guesswork():
            return outcomes.unpredictable(
                f"it reads a result that a dry run lacks: {result.values.get('msg')}"
            )
        if rendered.check and (
            result.changed or (result.unpredictable and self.task.changed_when != (False,))
        ):
            state.would_change = True
            blockers.note_change(host, rendered.module, rendered.args, result)
        if result.changed and not result.failed:
            self.notifies += self._play_context.handlers_notified_by(self.task, rendered.scope)
        return outcomes.outcome_of(result, rendered.shown, notes)

    def _include(self, rendered: RenderedTask, item: Item | None, index: int) -> Outcome:
        cursor = self._cursor
        if len(cursor.frames) > MAX_INCLUDE_DEPTH:
            message = f"includes may nest at most {MAX_INCLUDE_DEPTH} deep"
            raise KplayError(
                message, "Give the include a `when` that ends the recursion.", self.task.position
            )
        graph = self._play_context.included_graph(self.task, rendered.args, self._vertex.segment)
        variables = (*([item.variables] if item else []), *cursor.frame.variables)
        self.frames.append(GraphFrame(graph, (*cursor.position, index, graph.serial), variables))
        return Outcome(Status.OK, values={"changed": False})

    def _from_error(self, error: KplayError) -> Outcome:
        if isinstance(error, TemplateError) and self._rests_on_guesswork():
            return outcomes.unpredictable(f"it reads a result that a dry run lacks: {error.message}")
        return outcomes.from_error(error)

    def _rests_on_guesswork(self) -> bool:
        return not self._vertex.reads.isdisjoint(self._cursor.state.unsure)
