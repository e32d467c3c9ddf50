"""Takes one host through one task: each item is evaluated, run and judged, and the outcome is recorded."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from runner.agent.dispatch import explain
from runner.agent.guard import unit_log
from runner.agent.result import Failure, Result
from runner.engine.event_masking import HIDDEN, censored
from runner.engine.state import lost_at_boot
from runner.engine.state.connections import PLATFORM_VARIABLE
from runner.engine.state.cursor import GraphFrame, HostFailure
from runner.engine.state.host_context import HostContext
from runner.engine.state.host_state import HostState
from runner.engine.task import outcomes
from runner.engine.task.action_context import RunningAction
from runner.engine.task.evaluator import (
    Call,
    NeedsController,
    RenderedTask,
    Skip,
    Tolerance,
    evaluate,
    first_false,
    has_no_log,
    setting,
    tolerance_of,
)
from runner.engine.task.loops import Item, label_of, loop_items
from runner.engine.task.pipeline import Answered, Pipeline
from runner.engine.task.pipeline_planner import LoopProgress
from runner.model.errors import KplayError, TemplateError, UndefinedVariable
from runner.model.events import Outcome, Status, TaskFinished, TaskInfo, TaskStarted
from runner.model.interruption import Interrupted
from runner.model.source import as_data
from runner.model.tasks import Loop, Task, Variables
from runner.plan.dataflow import produced
from runner.plan.graph import Kind
from runner.playbook.keywords import typed
from runner.template import Scope, TemplateStopped

DEFAULT_RETRIES = 3
MAX_INCLUDE_DEPTH = 100


@dataclass(frozen=True)
class TaskExit:
    """How a host leaves a task."""

    failure: HostFailure | None = None
    frames: Sequence[GraphFrame] = ()  # What an include or a flush brings.


class TaskExecutor:
    def __init__(self, host: HostContext, pipeline: Pipeline, result_hosts: Sequence[HostState] = ()) -> None:
        """`result_hosts` take the result of a `run_once` task as their own."""
        self._host, self._run, self._task = host, host.run, host.task
        self._pipeline = pipeline
        self._result_hosts = result_hosts or [host.state]
        self._items: list[Item] = []
        self._an_item_failed = False
        self._tolerance = Tolerance()
        self._no_log: bool | None = None  # For a loop, whether any item so far had it.
        self._delegate: str | None = None
        self._frames: list[GraphFrame] = []
        self._notifies: list[Task] = []
        self._rolled_back = False

    async def run(self, info: TaskInfo) -> TaskExit:
        """Raises Interrupted if the user stopped the run before anything was done."""
        self._run.events.emit(TaskStarted(info, self._host.name))
        started = time.monotonic()
        with self._run.events.hiding(lambda: self._hidden):
            try:
                await self._learn_platform()
                scope, loop = self._host.scope(), self._task.loop
                outcome = await (self._run_loop(loop, scope) if loop else self._run_item(scope, 0))
            except KplayError as error:
                outcome = self._from_error(error)
        return await self._record(info, outcome, time.monotonic() - started)

    async def _learn_platform(self) -> None:
        """A task that reads the variable may be the first to need the node."""
        host, vertex = self._host.state.host, self._host.cursor.vertex
        if PLATFORM_VARIABLE in vertex.reads and host.node and not self._run.connections.variables_of(host):
            self._read_keywords(self._host.scope())
            async with self._run.connections.connection(host, vertex.segment):
                pass

    @property
    def _hidden(self) -> bool:
        return self._task.keywords.no_log is not None if self._no_log is None else self._no_log

    async def _run_loop(self, loop: Loop, scope: Scope) -> Outcome:
        try:
            self._items = self._pipeline.items_sent() or loop_items(loop, self._task.traits, scope)
        except KplayError as error:
            return self._without_items(scope, error)
        done: list[Outcome] = []
        latest: Variables = {}  # Each item sees the one before it under the `register` name.
        for index, item in enumerate(self._items):
            inner = scope.with_variables({**latest, **item.variables})
            try:
                if index and loop.pause:
                    await self._run.interruption.sleep(typed("pause", inner.render(loop.pause), float))
                outcome = await self._run_item(inner, index)
            except Interrupted:
                if not done:
                    raise
                cut_short = KplayError("the run was interrupted in the middle of this loop")
                return outcomes.of_loop([*done, outcomes.from_error(cut_short)])
            self._an_item_failed |= outcome.status is Status.FAILED and not self._ignores_failure
            values = {**outcome.values, **item.variables}
            done.append(replace(outcome, values=values, label=label_of(loop, item, inner)))
            latest = {self._task.register: values} if self._task.register else {}
            if outcome.status in outcomes.LOST or self._rolled_back or self._pipeline.has_ended_for_good:
                break
            if loop.break_when and first_false(inner.with_variables(latest), loop.break_when) is None:
                break
        return outcomes.of_loop(done)

    def _without_items(self, scope: Scope, error: KplayError) -> Outcome:
        """A loop over something undefined is no fault where `when` skips the task anyway."""
        self._read_keywords(scope)
        if isinstance(error, UndefinedVariable):
            try:
                if (condition := first_false(scope, self._task.keywords.when)) is not None:
                    return outcomes.skipped(condition)
            except TemplateError:
                pass
        return self._from_error(error)

    async def _run_item(self, scope: Scope, index: int) -> Outcome:
        try:
            self._read_keywords(scope)
            step: Skip | Call | NeedsController | Answered | None = await self._pipeline.take(index)
            if step is None:
                self._run.interruption.check()
                step = await self._pipeline.take_prediction() or evaluate(self._host, scope)
            if isinstance(step, Skip):
                return outcomes.skipped(step.condition)
            if isinstance(step, NeedsController):
                outcome = await self._run_on_controller(step.rendered, index)
                self._pipeline.predictions.note(step.rendered)
                return outcome
            if isinstance(step, Call):
                step = await self._pipeline.send(
                    step, self._tolerance, LoopProgress(self._items, index, self._an_item_failed)
                )
            self._pipeline.predictions.note(step.rendered, step.result)
            self._judge(step.rendered, scope, step.result)
            return self._outcome_of(step.rendered, scope, step.result, {})
        except Interrupted:
            raise
        except Exception as error:  # Even a fault of kplay's own must leave the other hosts running.
            self._host.play.possible_changes += 1
            if isinstance(error, KplayError):
                return self._from_error(error)
            return outcomes.outcome_of(explain(str(self._task.module), error), {}, ())

    def _read_keywords(self, scope: Scope) -> None:
        """Those that say how a result is taken. They come first, since anything else may fail."""
        self._no_log = bool(self._no_log) or has_no_log(self._task, scope)
        self._tolerance = tolerance_of(self._task, scope)
        for problem in self._tolerance.problems:
            self._run.events.warn(problem)

    async def _run_on_controller(self, rendered: RenderedTask, index: int) -> Outcome:
        host = self._host
        self._delegate = rendered.delegate.name if rendered.delegate else None
        if host.cursor.vertex.kind is Kind.INCLUDE:
            return self._include(rendered, index)
        if self._must_defer(rendered):
            host.state.defer(
                f"kplay runs on this node, and has no other to move to for `{rendered.module}`",
                "Let its pod run on a second node, or run the playbook from outside the cluster.",
            )
            return Outcome(Status.SKIPPED, message="kplay runs on this node", values={"changed": False})
        clears_itself = rendered.clears and self._run.registry.is_one_call(rendered.module)
        if host.cursor.frame.handlers and not clears_itself and not self._pipeline.is_busy:
            await host.handlers.clear(self._task)
        action = RunningAction(host, rendered, self._pipeline, self._fact_hosts(rendered))
        try:
            result = await self._retry(rendered, action)
        except Interrupted:
            if not action.began:
                raise
            raise KplayError("the run was interrupted while this task waited", "Run it again.") from None
        return self._outcome_of(rendered, rendered.scope, result, action.shown)

    def _must_defer(self, rendered: RenderedTask) -> bool:
        """Not after a change: the next run would not repeat it, and so might miss the need for a reboot."""
        state, own_node = self._host.state, self._run.options.rollout.own_node
        target = (rendered.delegate and rendered.delegate.node) or state.host.node
        return (
            target is not None
            and target is state.host.node
            and target.name == own_node
            and self._run.registry.traits(rendered.module).takes_node_down
            and not (rendered.check or state.was_changed or self._host.cursor.failure)
        )

    def _include(self, rendered: RenderedTask, index: int) -> Outcome:
        cursor = self._host.cursor
        if len(cursor.frames) > MAX_INCLUDE_DEPTH:
            message = f"includes may nest at most {MAX_INCLUDE_DEPTH} deep"
            raise KplayError(
                message, "Give the include a `when` that ends the recursion.", self._task.position
            )
        graph = self._host.play.included_graph(self._task, rendered.args, cursor.vertex.segment)
        variables = (*(item.variables for item in self._items[index : index + 1]), *cursor.frame.variables)
        self._frames.append(GraphFrame(graph, (*cursor.position, index, graph.serial), variables))
        return Outcome(Status.OK, values={"changed": False})

    async def _retry(self, rendered: RenderedTask, action: RunningAction) -> Result:
        task, scope = self._task, rendered.scope
        retries = max(setting(scope, "retries", task.retries, DEFAULT_RETRIES if task.until else 0), 0)
        for attempt in range(1, retries + 2):
            try:
                result = await self._attempt(rendered, action)
            except Failure as failure:
                result = failure.result
            if retries:
                result.values["attempts"] = attempt
            if not self._judge(rendered, scope, result) or not retries or self._is_last_try(scope, result):
                break
            if attempt > retries or result.rolled_back:
                _give_up(result, attempt, retries)
                break
            action.progress(f"retrying {task.title} ({retries - attempt + 1} left)", lasting=True)
            await action.sleep(max(setting(scope, "delay", task.delay, 5), 0))
        return result

    async def _attempt(self, rendered: RenderedTask, action: RunningAction) -> Result:
        task, scope, registry = self._task, rendered.scope, self._run.registry
        limit = setting(scope, "async", task.async_limit, 0)
        if registry.is_one_call(rendered.module):
            call = rendered.single_call()
            if limit and not rendered.check:
                return await action.send_async(call, limit, setting(scope, "poll", task.poll, 15))
            return await action.send(call)
        if found := registry.ansible_module(rendered.module):
            from runner.engine.task.action_plugins import ActionPlugin

            try:
                return await ActionPlugin(found, self._run, rendered, action).run()
            finally:
                self._no_log = self._no_log or action.no_log  # A plugin may ask for it.
        if limit:
            raise Failure(f"`{rendered.module}` cannot run with `async`", "Remove `async` from this task.")
        module, seconds = registry.load(rendered.module), setting(scope, "timeout", task.keywords.timeout, 0)
        params = module.Params.parse(rendered.args, expand_paths=False)
        try:
            async with asyncio.timeout(seconds or None):
                result: Result = await module.run(params, action)
        except TimeoutError:
            raise Failure(f"the task did not finish in {seconds} seconds", "Raise its `timeout`.") from None
        return result

    def _judge(self, rendered: RenderedTask, scope: Scope, result: Result) -> bool:
        """Take in the facts, and apply `changed_when` and `failed_when`. False if no retry could help."""
        task, keyword = self._task, "changed_when"
        outcomes.register_diff(result, self._run.registry.traits(rendered.module))
        if result.skipped:
            return False
        if result.facts and not result.failed:
            result.facts = self._run.fact_text.share(result.facts)
            for state in self._fact_hosts(rendered):
                state.add_facts(result.facts)
                state.gathered |= task.action.endswith("gather_facts")
        try:
            if task.changed_when:
                result.changed = self._all_hold(task.changed_when, scope, result)
            keyword = "failed_when"
            # A rollback undid other tasks' work too, so no condition can make it a success.
            if task.failed_when and not result.rolled_back:
                result.failed = self._all_hold(task.failed_when, scope, result)
                result.values["failed_when_result"] = result.failed
                if result.failed:
                    result.values["msg"] = result.values.get("msg") or "`failed_when` was true"
        except KplayError as error:
            _fail_for_condition(result, error)
            result.values[f"{keyword}_result"] = f"Error while evaluating conditional: {error.message}"
            return not isinstance(error, TemplateStopped)
        return True

    def _is_last_try(self, scope: Scope, result: Result) -> bool:
        try:
            return self._all_hold(self._task.until, scope, result) if self._task.until else not result.failed
        except KplayError as error:
            _fail_for_condition(result, error)
            return True

    def _all_hold(self, conditions: Sequence[Any], scope: Scope, result: Result) -> bool:
        fresh = {self._task.register: outcomes.registered(result)} if self._task.register else {}
        return first_false(scope.with_variables(fresh), conditions) is None

    def _fact_hosts(self, rendered: RenderedTask) -> Sequence[HostState]:
        written = self._task.keywords.delegate_facts
        if rendered.delegate and setting(rendered.scope, "delegate_facts", written, False):
            return [self._run.state(rendered.delegate)]
        return self._result_hosts

    def _outcome_of(
        self, rendered: RenderedTask, scope: Scope, result: Result, shown: dict[str, Any]
    ) -> Outcome:
        host, blockers = self._host, self._run.blockers
        self._rolled_back |= result.rolled_back
        notes = ["ran for real"] if self._run.options.check and not rendered.check else []
        if rendered.check and result.failed:
            if (result.missing and host.state.would_change) or blockers.may_be_removed(host.name, result):
                kept = {key: result.values[key] for key in ("msg", "diff") if key in result.values}
                result = Result(changed=True, diffs=result.diffs, **kept)
                with suppress(KplayError):  # The condition may read what only the real run will give.
                    result.changed = self._all_hold(self._task.changed_when, scope, result)
                notes.append("once the changes before it are made")
            elif host.reads_guesswork:
                return outcomes.rests_on_guesswork(result.values.get("msg"))
        if rendered.check and (
            result.changed or (result.unpredictable and self._task.changed_when != (False,))
        ):
            host.state.would_change = True
            blockers.note_change(host.name, self._run.registry.traits(rendered.module), rendered.args, result)
        if result.changed:
            self._note_change(rendered)
        if result.changed and not result.failed:
            self._notifies += host.play.handlers_notified_by(self._task, scope)
        return outcomes.outcome_of(result, shown, notes)

    def _note_change(self, rendered: RenderedTask) -> None:
        """From here on, a window that closes no longer stops the host or its delegate."""
        run, state = self._run, self._host.state
        only_asked = rendered.check and not run.options.check
        if not (only_asked or run.registry.traits(rendered.module).only_changes_inventory):
            state.was_changed = run.state(rendered.delegate or state.host).was_changed = True

    def _from_error(self, error: KplayError) -> Outcome:
        if isinstance(error, TemplateError) and self._host.reads_guesswork:
            return outcomes.rests_on_guesswork(error.message)
        return outcomes.from_error(error)

    async def _record(self, info: TaskInfo, outcome: Outcome, seconds: float) -> TaskExit:
        """Register, count, report and notify."""
        host, task = self._host, self._task
        failed, lost = outcome.status is Status.FAILED, outcome.status in outcomes.LOST
        ignored = self._tolerance.ignore_unreachable if lost else failed and self._ignores_failure
        final = (lost or (failed and await self._pipeline.stop())) if not ignored else False
        rescued = failed and not (ignored or final) and host.cursor.can_be_rescued
        for state in self._result_hosts:
            _register(state, task, outcome, rescued)
        shown = censored(outcome) if self._hidden else outcome
        if task in host.handlers.from_earlier_run:
            shown = replace(shown, notes=[*shown.notes, "owed by an earlier run"])
        for _ in range(len(self._frames) if outcome.status is Status.OK and self._frames else 1):
            host.state.count(outcome, ignored=ignored, rescued=rescued)
        lost_at_boot.add_notice(self._changed_host, shown)
        host.state.summary.rolled_back |= self._rolled_back
        host.cursor.tasks_run += outcome.status is not Status.SKIPPED
        delegate = HIDDEN if self._hidden and self._delegate else self._delegate
        self._run.events.emit(TaskFinished(info, host.name, shown, seconds, delegate, ignored, rescued))
        if not lost:
            await self._notify(() if failed else self._notifies)
        if (failed or lost) and not ignored:
            reason = f"{info.name}: {unit_log.shortened(shown.message or 'failed')}"
            return TaskExit(HostFailure(reason, shown.remedy, outcome.status, final))
        return TaskExit(frames=self._frames)

    @property
    def _changed_host(self) -> HostState:
        delegate = self._run.inventory.host(self._delegate) if self._delegate and not self._hidden else None
        return self._run.state(delegate) if delegate else self._host.state

    @property
    def _ignores_failure(self) -> bool:
        return self._tolerance.ignore_errors and not self._rolled_back

    async def _notify(self, notified: Sequence[Task]) -> None:
        handlers, is_handler = self._host.handlers, self._host.cursor.frame.handlers
        if is_handler:
            handlers.forget(self._task)
        handlers.notified.update(notified)
        if not self._pipeline.is_busy:  # Until then the node keeps its record by itself.
            if is_handler:
                await handlers.clear(self._task)
            await handlers.record()


def _register(state: HostState, task: Task, outcome: Outcome, rescued: bool) -> None:
    if task.register:
        state.assigned[task.register] = outcome.values
        state.unsure.discard(task.register)
    if outcomes.is_guesswork(outcome):
        state.unsure.update(produced(task))
    if rescued:
        described = {"name": str(task.name or ""), "action": str(task.action), "register": task.register}
        state.assigned["ansible_failed_task"] = described | {"args": as_data(task.args)}
        state.assigned["ansible_failed_result"] = outcome.values


def _give_up(result: Result, attempt: int, retries: int) -> None:
    result.values["attempts"] = min(attempt, retries)
    if result.values.get("failed_when_result") is False:
        # As in Ansible, `failed_when` has the last word on the task, but `register` still says `failed`.
        result.values["failed"] = True
    else:
        result.failed = True
        result.values["msg"] = result.values.get("msg") or f"`until` was still false after {attempt} tries"


def _fail_for_condition(result: Result, error: KplayError) -> None:
    """The module has run, so its result must not be lost with the condition."""
    cause = f"{result.values['msg']}; and then " if result.failed and result.values.get("msg") else ""
    result.failed, result.remedy = True, error.remedy
    result.values["msg"] = f"{cause}a condition on the result failed: {error.message}"
