"""Sends a host's calls to its agent. Where no result can depend on it, later calls go in the same request.

The strategy still takes each task in turn, and the executor then finds its answer waiting. The agent ends a
pipeline at a failure. Whatever it did not reach is evaluated afresh, as if nothing had been sent ahead.
"""

import asyncio
from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from runner.agent.guard.units import WELL_KNOWN
from runner.agent.protocol.frames import PAYLOAD_LIMIT, to_json
from runner.agent.result import Result
from runner.engine.state.cursor import GraphPosition
from runner.engine.state.host_context import HostContext
from runner.engine.task import stop_start
from runner.engine.task.evaluator import (
    Call,
    NeedsController,
    RenderedTask,
    Skip,
    Tolerance,
    evaluate,
    first_false,
    tolerance_of,
    why_controller,
)
from runner.engine.task.loops import Item, loop_items
from runner.model.calls import Connection, ModuleCall
from runner.model.errors import UnknownOutcome
from runner.model.source import is_template
from runner.model.tasks import Task
from runner.plan.dataflow import produced
from runner.plan.graph import Kind
from runner.template import NotYetKnown, Scope

# These bound what a pipeline holds in memory, for each of a thousand hosts.
MAX_CALLS = 100
MAX_LOOP_CALLS = 1000
MAX_BYTES = 4 * 1024 * 1024
_MAX_BYTES_WHILE_STOPPED = PAYLOAD_LIMIT - MAX_BYTES
_PATIENCE = 0.5  # Seconds that a pipeline waits for the template of a task that could join it.
_CONSTANTS = ((), (False,), (True,))
_IN_EVERY_RESULT = {
    *("changed", "failed", "skipped", "msg", "warnings", "diff", "results", "ansible_facts", "unreachable"),
    *("rc", "stdout", "stdout_lines", "stderr", "stderr_lines", "failed_when_result", "attempts"),
}


class Answered(NamedTuple):
    rendered: RenderedTask
    result: Result


class LoopProgress(NamedTuple):
    """How far the current task is. One without a loop has no items."""

    items: list[Item]
    current: int
    has_failed: bool


@dataclass(eq=False)
class _Step:
    """One item of one task, evaluated. The answer is None if the agent did not reach it."""

    position: GraphPosition
    items: list[Item]
    index: int
    evaluation: Skip | Call
    answer: asyncio.Future[Result | Exception | None] | None = None


class Pipeline:
    def __init__(self, host: HostContext) -> None:
        self._host = host
        self._steps: deque[_Step] = deque()  # Those that the executor has yet to take.
        self._connection: Connection | None = None
        self._receiving: asyncio.Task[None] | None = None
        self._cut_short_at: GraphPosition | None = None
        self._stopped = False

    @property
    def is_busy(self) -> bool:
        return bool(self._steps)

    @property
    def has_current_task(self) -> bool:
        return bool(self._steps) and self._steps[0].position == self._host.cursor.position

    @property
    def has_ended_for_good(self) -> bool:
        """All that ran after a failure has been taken, and nothing more may run."""
        return self._stopped and not self.has_current_task

    def items_sent(self) -> list[Item]:
        """The current task's loop items, if it was evaluated ahead."""
        return self._steps[0].items if self.has_current_task else []

    async def send(self, first: Call, tolerance: Tolerance, loop: LoopProgress) -> Answered:
        """Run the current item's call, and send along what may follow it."""
        host, rendered = self._host, first.rendered
        if self.is_busy or not rendered.target.node:
            return Answered(
                rendered, await self.send_alone(rendered, first.call, host.run.interruption.check)
            )
        async with AsyncExitStack() as stack:
            connection = await stack.enter_async_context(
                host.run.connections.connection(rendered.target, rendered.segment)
            )
            # A loop whose items keep failing would otherwise be evaluated again for each of them.
            may_extend = host.run.options.pipelining and self._cut_short_at != host.cursor.position
            steps = _Planner(host, _vital_units(rendered, connection), may_extend).plan(
                first, tolerance, loop
            )
            host.run.interruption.check()
            if len(steps) == 1:
                return self._answered(first, await connection.call(first.call))
            self._steps, self._connection = deque(steps), connection
            calls = [
                (step.evaluation.call, _expect(step)) for step in steps if isinstance(step.evaluation, Call)
            ]
            self._receiving = asyncio.create_task(_receive(stack.pop_all(), connection, calls))
        answered = await self.take(loop.current)
        assert isinstance(answered, Answered)
        return answered

    async def send_alone(self, rendered: RenderedTask, call: ModuleCall, begin: Callable[[], None]) -> Result:
        """`begin` is called once the agent is there, and may still call it off."""
        host = self._host
        async with host.run.connections.connection(rendered.target, rendered.segment) as connection:
            if units := stop_start.stopped_by(call, host.run.registry, _vital_units(rendered, connection)):
                why = why_controller(rendered.task, host.run.registry) or "cannot be sent ahead"
                if start := stop_start.start_left_behind(host, host, units, from_current=False):
                    raise stop_start.refusal(host.task, units, start, f"`{host.task.title}` {why}")
            begin()
            result = await connection.call(call)
        host.handlers.note_call(call, result)
        return result

    async def take(self, index: int) -> Skip | Answered | None:
        """What became of an item of the current task. None if it is still to be evaluated and run."""
        if not self.has_current_task or self._steps[0].index != index:
            return None
        step = self._steps.popleft()
        if isinstance(step.evaluation, Skip):
            return step.evaluation
        assert step.answer
        answer = await step.answer
        if isinstance(answer, UnknownOutcome):
            raise answer  # The rest may have run too, so even `ignore_unreachable` must not send it again.
        if not isinstance(answer, Result) or answer.ends_pipeline(step.evaluation.call.continue_on_failure):
            self._steps.clear()
            self._cut_short_at = step.position
        if isinstance(answer, Exception):
            raise answer
        return self._answered(step.evaluation, answer) if answer else None

    async def stop(self) -> bool:
        """For a host that goes no further. Says whether later calls have run, and must still be taken."""
        if self._steps and self._connection and self._receiving:
            await self._connection.halt()
            await asyncio.shield(self._receiving)
        while self._steps and not _may_have_run(self._steps[-1]):
            self._steps.pop()
        self._stopped |= self.is_busy
        return self._stopped

    def discard(self) -> None:
        """The node is lost. The failure has named what may have run."""
        self._steps.clear()

    def _answered(self, call: Call, result: Result) -> Answered:
        self._host.handlers.note_call(call.call, result)
        return Answered(call.rendered, result)


_Answer = asyncio.Future[Result | Exception | None]


def _vital_units(rendered: RenderedTask, connection: Connection) -> Collection[str]:
    return (connection.units or WELL_KNOWN) if rendered.target.node else ()


def _expect(step: _Step) -> _Answer:
    step.answer = asyncio.get_running_loop().create_future()
    return step.answer


def _may_have_run(step: _Step) -> bool:
    return bool(step.answer and isinstance(step.answer.result(), Result | UnknownOutcome))


async def _receive(
    held: AsyncExitStack, connection: Connection, calls: list[tuple[ModuleCall, _Answer]]
) -> None:
    waiting = deque(calls)
    try:
        async with held:
            async for result in connection.pipeline([call for call, _ in calls]):
                waiting.popleft()[1].set_result(result)
    except Exception as error:
        for number, (_, answer) in enumerate(waiting):
            answer.set_result(error if number else _with_the_rest(error, [call for call, _ in waiting][1:]))
    else:
        for _, answer in waiting:
            answer.set_result(None)


def _with_the_rest(error: Exception, rest: list[ModuleCall]) -> Exception:
    """The agent may have got further than its last answer that arrived."""
    if not (rest and isinstance(error, UnknownOutcome)):
        return error
    titles = ", ".join(dict.fromkeys(f"`{call.title}`" for call in rest))
    return UnknownOutcome(f"{error.message}\nSent with it, and so may have run too: {titles}", error.remedy)


class _End(Exception):
    """Why nothing further can join the pipeline."""


class _Planner:
    """Finds what may follow a call in its request. From a stop of the runtime to its start, all must."""

    def __init__(self, host: HostContext, units: Collection[str], may_extend: bool) -> None:
        self._host, self._registry, self._units = host, host.run.registry, units
        self._may_extend = may_extend
        self._unknown = set(produced(host.task))  # The variables that the pipeline's own tasks will set.
        self._registered: dict[str, Mapping[str, Any]] = {}
        self._ahead = host
        self._steps: list[_Step] = []
        self._calls = self._bytes = 0
        self._stopped: set[str] = set()  # The units that are down after the steps so far.
        self._steps_before_stop = 0
        self._current_is_sent = True

    def plan(self, first: Call, tolerance: Tolerance, loop: LoopProgress) -> list[_Step]:
        """Raises KplayError if the first call is a stop whose start cannot travel with it."""
        self._add(first, tolerance, loop.items, loop.current)
        obstacle = "nothing that follows can be sent ahead"
        try:
            if loop.current + 1 < len(loop.items) or self._may_add_task:
                self._ahead = self._host.lookahead(self._unknown)
                self._add_what_follows(first, loop)
        except _End as end:
            obstacle = str(end)
        if self._stopped and (
            start := stop_start.start_left_behind(
                self._host, self._ahead, self._stopped, not self._current_is_sent
            )
        ):
            if not self._steps_before_stop:
                raise stop_start.refusal(self._host.task, self._stopped, start, obstacle)
            return self._steps[: self._steps_before_stop]
        return self._steps

    @property
    def _may_add_item(self) -> bool:
        return bool(self._stopped) or (
            self._may_extend and self._calls < MAX_LOOP_CALLS and self._bytes < MAX_BYTES
        )

    @property
    def _may_add_task(self) -> bool:
        """In lockstep, no host may pass a task that the others have not finished."""
        play = self._host.play
        alone = len(play.batch) == 1 or (play.play.free and play.play.max_fail_percentage is None)
        return bool(self._stopped) or (self._may_add_item and alone and self._calls < MAX_CALLS)

    def _add_what_follows(self, first: Call, loop: LoopProgress) -> None:
        ahead, segment = self._ahead, self._host.cursor.vertex.segment
        try:
            self._check_call(first)
            self._add_items(loop.items, loop.current + 1)
            if loop.has_failed:
                raise _End(f"an item of `{ahead.task.title}` has failed")
            while self._may_add_task:
                ahead.cursor.advance(failed=False)
                self._current_is_sent = False
                if ahead.cursor.done:
                    return
                vertex = ahead.cursor.vertex
                if vertex.task and not ahead.selects(vertex):
                    continue
                if vertex.kind is not Kind.TASK:
                    raise _End(f"`{vertex.label}` stands between them")
                if vertex.segment is not segment and not self._stopped:
                    return
                self._add_task(ahead.task)
        except _End:
            raise
        except NotYetKnown as name:
            what = "the result of a task before it" if str(name) in self._registered else f"`{name}`"
            raise _End(f"`{ahead.task.title}` reads {what}, which is not known until then") from None
        except Exception as error:  # It is reported in its turn.
            cause = f" ({error})" if ahead.task.keywords.no_log in (None, False) else ""
            raise _End(f"`{ahead.task.title}` cannot be rendered yet{cause}") from None

    def _add_task(self, task: Task) -> None:
        if self._stopped and task.traits.only_prints:
            self._check_printing(task)  # It needs no node, and runs in its turn.
            return
        keywords = task.keywords
        if why := why_controller(task, self._registry):
            raise _End(f"`{task.title}` {why}")
        if not self._stopped and (
            keywords.throttle or (keywords.any_errors_fatal and self._host.play.play.free)
        ):
            raise _End(f"`{task.title}` waits for other hosts")
        self._unknown.update(produced(task))
        with self._host.run.events.hiding(lambda: keywords.no_log is not None):
            items = loop_items(task.loop, task.traits, self._scope()) if task.loop else []
        if items or not task.loop:
            self._add_items(items, 0)

    def _add_items(self, items: list[Item], first: int) -> None:
        """Those of the task that is looked at, from that index on."""
        task = self._ahead.task
        self._note_register(task)
        for index in range(first, len(items) or 1):
            if not self._may_add_item:
                raise _End("the pipeline is full")
            scope = self._scope().with_variables(items[index].variables) if items else self._scope()
            with self._host.run.events.hiding(lambda: task.keywords.no_log is not None):
                evaluation = evaluate(self._ahead, scope)
            if isinstance(evaluation, NeedsController):
                raise _End(f"`{task.title}` {evaluation.why}")
            if isinstance(evaluation, Call):
                self._check_call(evaluation)
            self._add(evaluation, tolerance_of(task, scope), items, index)
        self._current_is_sent = True
        position = self._ahead.cursor.position
        if any(
            isinstance(step.evaluation, Call)
            for step in self._steps[-(len(items) or 1) :]
            if step.position == position
        ):
            self._check_node_decides(task, items)

    def _add(self, evaluation: Skip | Call, tolerance: Tolerance, items: list[Item], index: int) -> None:
        if isinstance(evaluation, Call):
            rendered, call = evaluation
            if tolerance.ignore_errors or rendered.task.failed_when == (False,):
                evaluation = Call(rendered, replace(call, continue_on_failure=True))
            if not self._stopped:
                self._steps_before_stop = len(self._steps)
            self._stopped |= stop_start.stopped_by(call, self._registry, self._units)
            if self._stopped:
                self._stopped -= stop_start.started_by(call, self._registry)
            self._calls += 1
        self._steps.append(_Step(self._ahead.cursor.position, items, index, evaluation))

    def _check_call(self, evaluation: Call) -> None:
        rendered, call = evaluation
        self._host.play.handlers_notified_by(
            rendered.task, rendered.scope
        )  # An unknown one fails it afterwards.
        # The limit on a request is meant for one task, so no call may fail for the others' size.
        self._bytes += len(to_json([call.args, call.environment]))
        if not self._stopped:
            self._bytes += sum(len(upload) for upload in call.uploads.values() if isinstance(upload, bytes))
        if self._bytes > (_MAX_BYTES_WHILE_STOPPED if self._stopped else MAX_BYTES):
            raise _End(f"with `{call.title}` their arguments are too large for one request")

    def _check_node_decides(self, task: Task, items: list[Item]) -> None:
        """The agent goes on unless a module fails, so the controller must have nothing to add to that."""
        if (
            task.traits.brings_facts
            or task.failed_when not in ((), (False,))
            or (items and is_template(task.keywords.ignore_errors))
            or (task.keywords.notify and self._ahead.cursor.frame.handlers)
            or (task.changed_when not in _CONSTANTS and not self._stopped)
        ):
            raise _End(f"what follows `{task.title}` depends on its result")
        # A `changed_when` can only fail by being broken, which is no reason to refuse every stop.
        for variables in (
            [item.variables for item in items] or [{}] if task.changed_when not in _CONSTANTS else ()
        ):
            with suppress(NotYetKnown):
                first_false(self._scope_with_results().with_variables(variables), task.changed_when)

    def _check_printing(self, task: Task) -> None:
        """It must not fail in its turn, when the tasks after it have run."""
        with suppress(NotYetKnown), self._host.run.events.hiding(lambda: task.keywords.no_log is not None):
            scope = self._scope_with_results()
            items = loop_items(task.loop, task.traits, scope) if task.loop else []
            for each in [scope.with_variables(item.variables) for item in items] if task.loop else [scope]:
                if not tolerance_of(task, each).ignore_errors:
                    evaluate(self._ahead, each)
                    self._ahead.play.handlers_notified_by(task, each)
        self._unknown.update(produced(task))
        self._note_register(task)
        self._current_is_sent = True
        self._check_node_decides(task, [])

    def _note_register(self, task: Task) -> None:
        if task.register:
            keys = getattr(self._registry.load(str(task.module)), "RETURNS", None)
            self._registered[task.register] = _FutureResult(task.register, keys)

    def _scope(self) -> Scope:
        scope = self._ahead.scope()
        return scope if self._stopped else scope.within(_PATIENCE)

    def _scope_with_results(self) -> Scope:
        return self._scope().ahead(self._unknown - self._registered.keys()).with_variables(self._registered)


class _FutureResult(Mapping[str, Any]):
    """The result of a task that has yet to run. Its values are unknown, but a mistyped key shows."""

    def __init__(self, name: str, keys: Mapping[str, str] | None) -> None:
        self._name, self._keys = name, keys

    def __getitem__(self, key: str) -> Any:
        if self._keys is None or key in self._keys or key in _IN_EVERY_RESULT:
            raise NotYetKnown(self._name)
        raise KeyError(key)

    def __iter__(self) -> Iterator[str]:
        return iter(_IN_EVERY_RESULT.union(self._keys or ()))

    def __len__(self) -> int:
        return sum(1 for _ in self)
