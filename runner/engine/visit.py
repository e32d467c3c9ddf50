"""One host at one task: its loop, its conditions, and what a dry run can and cannot tell."""

from collections.abc import Sequence
from dataclasses import replace

from runner.agent.dispatch import explain
from runner.agent.result import Result
from runner.engine import outcomes
from runner.engine.arguments import setting
from runner.engine.attempts import carry_out, first_false
from runner.engine.cursor import Cursor, Frame
from runner.engine.debts import settle_before_handler, terms_of
from runner.engine.errand import Errand
from runner.engine.interruption import Interrupted
from runner.engine.lookahead import Sent, send_ahead
from runner.engine.loops import Item, label_of, loop_items
from runner.engine.scene import Scene
from runner.engine.state import HostState
from runner.engine.stops import learn_units_before_stop
from runner.model.errors import KplayError, TemplateError, UndefinedVariable
from runner.model.events import Outcome, Status
from runner.model.tasks import Loop, Task, Variables
from runner.plan.graph import Kind
from runner.playbook.keywords import typed
from runner.template import Scope

MAX_INCLUDE_DEPTH = 100


class Visit:
    def __init__(self, scene: Scene, cursor: Cursor, sharers: Sequence[HostState] = ()) -> None:
        assert cursor.vertex.task
        self.task: Task = cursor.vertex.task
        self.delegate: str | None = None
        self.frames: list[Frame] = []  # What an include brings.
        self.notifies: list[Task] = []
        self.hidden = self.task.keywords.no_log is not None  # Until `no_log` is known to be false.
        self.ignores_errors = False
        self.ignores_unreachable = False
        self.rolled_back = False
        self._scene, self._stage, self._cursor, self._sharers = scene, scene.stage, cursor, sharers
        self._vertex = cursor.vertex
        self._secret_item = False

    async def run(self) -> Outcome:
        """Raises Interrupted if the user stopped the run before anything was done."""
        try:
            scope = self._scene.scope(self._cursor, self.task)
            await learn_units_before_stop(self._scene, self._cursor)
            try:
                sent = self._cursor.sent.pop(self._cursor.place, None) or send_ahead(
                    self._scene, self._cursor
                )
            except KplayError:
                self._read_policy(scope)
                raise
            if self.task.loop:
                return await self._loop(self.task.loop, scope, sent)
            return await self._item(scope, None, 0, sent)
        except KplayError as error:
            return self._from_error(error)

    async def _loop(self, loop: Loop, scope: Scope, sent: Sent | None) -> Outcome:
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
                    await self._stage.interruption.sleep(typed("pause", inner.render(loop.pause), float))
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

    async def _item(self, scope: Scope, item: Item | None, index: int, sent: Sent | None) -> Outcome:
        try:
            if sent:
                self._read_policy(scope)  # First, since the answer may be that the node is lost.
            if sent and (early := await sent.take(index)):
                if isinstance(early, Outcome):
                    return early
                early.errand.scope = scope
                return await self._finish(early.errand, early.result)
            self._stage.interruption.check()
            errand = self._prepare(scope)
            if isinstance(errand, Outcome):
                return errand
            if self._vertex.kind is Kind.INCLUDE:
                return self._include(errand, item, index)
            await settle_before_handler(self._scene, self._cursor, errand)
            return await self._finish(errand, None)
        except KplayError as error:
            return self._from_error(error)
        except Interrupted:
            raise
        except Exception as error:  # Even a fault of kplay's own must leave the other hosts running.
            return outcomes.outcome_of(explain(str(self.task.module), error), {}, ())

    def _prepare(self, scope: Scope) -> Errand | Outcome:
        try:
            if (condition := first_false(scope, self.task.keywords.when)) is not None:
                return outcomes.skipped(condition)
        finally:
            self._read_policy(scope)
        errand = Errand(self._scene, self._cursor, self._vertex, scope, self._sharers)
        errand.owes, errand.settles = terms_of(self._scene, self._cursor, errand)
        self.delegate = errand.delegate.name if errand.delegate else None
        return errand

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
                    self._stage.report.warn(error)

    async def _finish(self, errand: Errand, answer: Result | None) -> Outcome:
        state = self._cursor.state
        try:
            result = await carry_out(errand, self._stage.project.catalog, answer)
        except Interrupted:
            if not errand.began:
                raise
            raise KplayError("the run was interrupted while this task waited", "Run it again.") from None
        self.rolled_back |= result.rolled_back
        notes = ["ran for real"] if self._stage.options.check and not errand.check else []
        host, blockers = state.host.name, self._stage.blockers
        excused = (result.missing and state.would_change) or blockers.may_be_removed(host, result)
        if errand.check and result.failed and excused:
            kept = {key: result.values[key] for key in ("msg", "diff") if key in result.values}
            result = Result(changed=True, diffs=result.diffs, **kept)
            notes.append("once the changes before it are made")
        elif errand.check and result.failed and self._rests_on_guesswork():
            return outcomes.unpredictable(
                f"it reads a result that a dry run lacks: {result.values.get('msg')}"
            )
        if errand.check and (result.changed or (result.unpredictable and self.task.changed_when != (False,))):
            state.would_change = True
            blockers.note_change(host, errand.module, errand.args, result)
        if result.changed and not result.failed:
            self.notifies += self._scene.handlers_notified_by(self.task, errand.scope)
        return outcomes.outcome_of(result, errand.shown, notes)

    def _include(self, errand: Errand, item: Item | None, index: int) -> Outcome:
        cursor = self._cursor
        if len(cursor.frames) > MAX_INCLUDE_DEPTH:
            message = f"includes may nest at most {MAX_INCLUDE_DEPTH} deep"
            raise KplayError(
                message, "Give the include a `when` that ends the recursion.", self.task.position
            )
        graph = self._scene.included_graph(self.task, errand.args, self._vertex.link)
        variables = (*([item.variables] if item else []), *cursor.frame.variables)
        self.frames.append(Frame(graph, (*cursor.place, index, graph.serial), variables))
        return Outcome(Status.OK, values={"changed": False})

    def _from_error(self, error: KplayError) -> Outcome:
        if isinstance(error, TemplateError) and self._rests_on_guesswork():
            return outcomes.unpredictable(f"it reads a result that a dry run lacks: {error.message}")
        return outcomes.from_error(error)

    def _rests_on_guesswork(self) -> bool:
        return not self._vertex.reads.isdisjoint(self._cursor.state.unsure)
