"""Lets a node in lockstep run ahead through the tasks that it finds converged.

Those tasks are only predicted, in check mode, so a prediction can always be dropped. In its turn, a task
takes the predicted result if it comes to the very same call, and if no host of the play has done anything
since that could have changed a node.
"""

import asyncio
from collections.abc import Iterator
from contextlib import AsyncExitStack, suppress
from dataclasses import replace

from runner.agent.protocol.frames import to_json
from runner.agent.result import Result
from runner.engine.state.cursor import GraphPosition
from runner.engine.state.host_context import HostContext
from runner.engine.task.evaluator import Call, NeedsController, RenderedTask, Skip, evaluate
from runner.engine.task.loops import Item, loop_items
from runner.engine.task.pipeline_planner import MAX_BYTES, MAX_CALLS, PATIENCE, LoopProgress
from runner.model.calls import Connection
from runner.model.errors import KplayError
from runner.plan.dataflow import produced
from runner.plan.graph import Kind
from runner.template import NotYetKnown

_Place = tuple[GraphPosition, int]  # A task, and an item of its loop.
_Answer = asyncio.Future[Result | None]


class Predictions:
    def __init__(self, host: HostContext) -> None:
        self._host = host
        self._sent: dict[_Place, tuple[Call, _Answer]] = {}
        self._changes_when_sent = 0
        self._variable_changes_when_evaluated: int | None = None
        self._receiving: tuple[Connection, asyncio.Task[None]] | None = None
        # How many calls to predict at once. It starts over when some are dropped, which bounds the waste.
        self._length = MAX_CALLS

    async def take(self) -> tuple[Call, Result] | None:
        """The current task's prediction, if it holds and the task could only come to the same call again."""
        host, place = self._host, (self._host.cursor.position, 0)
        if (
            place not in self._sent
            or host.task.loop
            or self._changes_when_sent != host.play.possible_changes
            or self._variable_changes_when_evaluated != host.play.variable_changes
        ):
            return None
        call, answer = self._sent[place]
        result = await answer
        if not (result and _stands_for_real(call, result)):
            return None
        del self._sent[place]
        return call, result

    async def result_for(self, current: Call, loop: LoopProgress) -> Result | None:
        """None if the call must be sent as it is."""
        host = self._host
        place = host.cursor.position, loop.current
        if self._reaches(place) and self._changes_when_sent != host.play.possible_changes:
            await self._drop()
        if not _is_predictable(host, current.rendered):
            return None
        if not self._reaches(place):
            await self._send({place: current}, loop)
        if place not in self._sent:
            return None
        predicted, answer = self._sent.pop(place)
        if predicted.call != current.call:
            return None
        result = await answer
        if result and _stands_for_real(current, result):
            return result
        await self._drop()
        return None

    def note(self, rendered: RenderedTask, result: Result | None = None) -> None:
        """After each item that ran. A result is the module's own, before any `changed_when`."""
        if result is None or result.facts:
            self._host.play.variable_changes += 1
        if result and _is_predictable(self._host, rendered) and (rendered.check or _is_converged(result)):
            self._length = min(self._length + 1, MAX_CALLS)
        elif not _leaves_nodes_alone(self._host, rendered):
            self._host.play.possible_changes += 1

    def _reaches(self, place: _Place) -> bool:
        return bool(self._sent) and next(reversed(self._sent)) >= place

    async def _drop(self) -> None:
        self._sent, self._length = {}, 1
        if self._receiving and not self._receiving[1].done():
            await self._receiving[0].halt()

    async def _send(self, calls: dict[_Place, Call], loop: LoopProgress) -> None:
        host, size = self._host, 0
        self._sent = {}
        if self._length == 1:
            return
        changes, variable_changes = host.play.possible_changes, host.play.variable_changes
        from_agent = dict(host.run.connections.variables_of(host.state.host))
        with suppress(Exception):  # Whatever is wrong with a later task is reported in its turn.
            for place, step in _calls_after(host, loop):
                call = step.call
                size += len(to_json([call.args, call.environment]))
                size += sum(len(upload) for upload in call.uploads.values() if isinstance(upload, bytes))
                if size > MAX_BYTES:
                    break
                calls[place] = step
                if len(calls) >= self._length:
                    break
        if next(reversed(calls))[0] == host.cursor.position:
            return  # A pipeline runs the rest of a loop for real.
        async with AsyncExitStack() as stack:
            opening = host.run.connections.connection(host.state.host, host.cursor.vertex.segment)
            connection = await stack.enter_async_context(opening)
            host.run.interruption.check()
            has_learned = from_agent != host.run.connections.variables_of(host.state.host)
            self._changes_when_sent = changes
            self._variable_changes_when_evaluated = None if has_learned else variable_changes
            self._sent = {place: (call, _Answer()) for place, call in calls.items()}
            receiving = _receive(stack.pop_all(), connection, list(self._sent.values()))
            self._receiving = connection, asyncio.create_task(receiving)


def _is_predictable(host: HostContext, rendered: RenderedTask) -> bool:
    """Whether check mode gives the task's real result, at least where it finds nothing to change."""
    is_plain = rendered.target is rendered.host and rendered.target.node and not rendered.clears
    return bool(is_plain and (rendered.check or host.run.registry.traits(rendered.module).predicts_exactly))


def _stands_for_real(step: Call, result: Result) -> bool:
    return step.call.check or _is_converged(result)


def _is_converged(result: Result) -> bool:
    return not (result.changed or result.failed or result.skipped)


def _leaves_nodes_alone(host: HostContext, rendered: RenderedTask) -> bool:
    traits = host.run.registry.traits(rendered.module)
    return bool(traits.only_prints or traits.sets_variables) and not rendered.task.until


def _calls_after(host: HostContext, loop: LoopProgress) -> Iterator[tuple[_Place, Call]]:
    """The likely calls after the current one, up to the first thing that could change a node."""
    unknown = set(produced(host.task))
    ahead, segment = host.lookahead(unknown), host.cursor.vertex.segment
    items: list[Item] | None = loop.items
    first = loop.current + 1
    while True:
        task = ahead.task
        with host.run.events.hiding(lambda: ahead.task.keywords.no_log is not None):
            try:
                steps = list(_evaluated(ahead, items, first))
            except NotYetKnown as name:
                if str(name) not in unknown or not task.traits.predicts_exactly:
                    return
                steps = []  # It is sent in its turn, and may well find nothing to change.
        for index, step in steps:
            if isinstance(step, Call) and _is_predictable(host, step.rendered):
                yield (ahead.cursor.position, index), step
            elif not (isinstance(step, Skip) or _leaves_nodes_alone(host, step.rendered)):
                return
        if task.traits.brings_facts or task.failed_when not in ((), (False,)):
            return
        unknown.update(produced(task))
        ahead.cursor.advance(failed=False)
        while not ahead.cursor.done and ahead.cursor.vertex.task and not ahead.selects(ahead.cursor.vertex):
            ahead.cursor.advance(failed=False)
        if ahead.cursor.done or (vertex := ahead.cursor.vertex).kind is not Kind.TASK:
            return
        if vertex.segment is not segment or ahead.task.traits.steers_play or ahead.task.keywords.throttle:
            return
        items, first = None, 0


def _evaluated(
    ahead: HostContext, items: list[Item] | None, first: int
) -> Iterator[tuple[int, Skip | Call | NeedsController]]:
    task, scope = ahead.task, ahead.scope().within(PATIENCE)
    if not task.loop:
        yield from [] if first else [(0, evaluate(ahead, scope))]
        return
    items = loop_items(task.loop, task.traits, scope) if items is None else items
    if len(items) - first > MAX_CALLS:
        raise NotYetKnown("item")  # A pipeline serves so long a loop better.
    for index in range(first, len(items)):
        yield index, evaluate(ahead, scope.with_variables(items[index].variables))


async def _receive(held: AsyncExitStack, connection: Connection, sent: list[tuple[Call, _Answer]]) -> None:
    calls = [
        replace(call, check=True, prediction="all" if call.check else "converged") for (_, call), _ in sent
    ]
    answers = (answer for _, answer in sent)
    try:
        async with held:
            with suppress(KplayError):  # Nothing ran. The next real call finds that the node is lost.
                async for result in connection.pipeline(calls):
                    next(answers).set_result(result)
    finally:
        for answer in answers:
            answer.set_result(None)
