"""Sends a host's calls to its agent. Where no result can depend on it, later calls go in the same request.

The strategy still takes each task in turn, and the executor then finds its answer waiting. The agent ends a
pipeline at a failure. Whatever it did not reach is evaluated afresh, as if nothing had been sent ahead.
"""

import asyncio
from collections import deque
from collections.abc import Callable, Collection
from contextlib import AsyncExitStack
from typing import NamedTuple

from runner.agent.guard.units import WELL_KNOWN
from runner.agent.result import Result
from runner.engine.state.cursor import GraphPosition
from runner.engine.state.host_context import HostContext
from runner.engine.task import stop_start
from runner.engine.task.evaluator import (
    Call,
    RenderedTask,
    Skip,
    Tolerance,
    why_controller,
)
from runner.engine.task.loops import Item
from runner.engine.task.pipeline_planner import Answer, LoopProgress, Planner, Step
from runner.engine.task.predictions import Predictions
from runner.model.calls import Connection, ModuleCall
from runner.model.errors import UnknownOutcome


class Answered(NamedTuple):
    rendered: RenderedTask
    result: Result


class Pipeline:
    def __init__(self, host: HostContext) -> None:
        self.predictions = Predictions(host)
        self._host = host
        self._steps: deque[Step] = deque()  # Those that the executor has yet to take.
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
        may_predict = host.run.options.pipelining and host.play.in_lockstep and not host.play.play.free
        if may_predict and (result := await self.predictions.result_for(first, loop)):
            return self._answered(first, result)
        async with AsyncExitStack() as stack:
            connection = await stack.enter_async_context(
                host.run.connections.connection(rendered.target, rendered.segment)
            )
            # A loop whose items keep failing would otherwise be evaluated again for each of them.
            may_extend = host.run.options.pipelining and self._cut_short_at != host.cursor.position
            steps = Planner(host, _vital_units(rendered, connection), may_extend).plan(first, tolerance, loop)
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
        self._note(call, result)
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

    async def take_prediction(self) -> Answered | None:
        predicted = None if self.is_busy else await self.predictions.take()
        return predicted and self._answered(*predicted)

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
        self._note(call.call, result)
        return Answered(call.rendered, result)

    def _note(self, call: ModuleCall, result: Result) -> None:
        self._host.handlers.note_call(call, result)
        self._host.run.files.secrets.add(result.secrets)


def _vital_units(rendered: RenderedTask, connection: Connection) -> Collection[str]:
    return (connection.units or WELL_KNOWN) if rendered.target.node else ()


def _expect(step: Step) -> Answer:
    step.answer = asyncio.get_running_loop().create_future()
    return step.answer


def _may_have_run(step: Step) -> bool:
    return bool(step.answer and isinstance(step.answer.result(), Result | UnknownOutcome))


async def _receive(
    held: AsyncExitStack, connection: Connection, calls: list[tuple[ModuleCall, Answer]]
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
