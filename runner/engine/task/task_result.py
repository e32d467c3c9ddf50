"""Takes one host through one task, and records what came of it."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace

from runner.engine.state.cursor import Cursor, GraphFrame, HostFailure
from runner.engine.state.event_masking import HIDDEN, censored
from runner.engine.state.host_state import HostState
from runner.engine.state.play_context import PlayContext
from runner.engine.task import outcomes, pending_handlers
from runner.engine.task.executor import TaskExecutor
from runner.model.events import Outcome, Status, TaskFinished, TaskInfo, TaskStarted
from runner.model.source import as_data
from runner.model.tasks import Task
from runner.plan.dataflow import produced


@dataclass(frozen=True)
class TaskExit:
    """How a host leaves a task."""

    failure: HostFailure | None = None
    frames: Sequence[GraphFrame] = ()


async def run_task(
    play_context: PlayContext,
    cursor: Cursor,
    info: TaskInfo,
    result_hosts: Sequence[HostState] = (),
    throttle: asyncio.Semaphore | None = None,
) -> TaskExit:
    run_context, state = play_context.run_context, cursor.state
    async with throttle or nullcontext():
        run_context.report.emit(TaskStarted(info, state.host.name))
        started = time.monotonic()
        executor = TaskExecutor(play_context, cursor, result_hosts)
        with run_context.report.hiding(lambda: executor.hidden):
            outcome = await executor.run()
    task, failed, lost = executor.task, outcome.status is Status.FAILED, outcome.status in outcomes.LOST
    ignored = (failed and executor.ignores_errors and not executor.rolled_back) or (
        lost and executor.ignores_unreachable
    )
    rescued = failed and not ignored and cursor.can_be_rescued
    for sharer in result_hosts or [state]:
        _remember(sharer, task, outcome, rescued)
    shown = censored(outcome) if executor.hidden else outcome
    if task in cursor.owed:
        shown = replace(shown, notes=[*shown.notes, "owed by an earlier run"])
    for _ in executor.frames if outcome.status is Status.OK and executor.frames else [None]:
        state.count(outcome, ignored=ignored, rescued=rescued)
    state.summary.rolled_back |= executor.rolled_back
    cursor.tasks_run += outcome.status is not Status.SKIPPED
    seconds = time.monotonic() - started
    delegate = HIDDEN if executor.hidden and executor.delegate else executor.delegate
    run_context.report.emit(TaskFinished(info, state.host.name, shown, seconds, delegate, ignored, rescued))
    if not lost:
        await _notify(play_context, cursor, executor, failed)
    if (failed or lost) and not ignored:
        reason = run_context.report.mask(f"{info.name}: {shown.message or 'failed'}")
        return TaskExit(HostFailure(reason, run_context.report.mask(shown.remedy), outcome.status))
    return TaskExit(frames=executor.frames)


def _remember(state: HostState, task: Task, outcome: Outcome, rescued: bool) -> None:
    if task.register:
        state.assigned[task.register] = outcome.values
        state.unsure.discard(task.register)
    if outcomes.is_guesswork(outcome):
        state.unsure.update(produced(task))
    if rescued:
        described = {"name": str(task.name or ""), "action": str(task.action), "register": task.register}
        state.assigned["ansible_failed_task"] = described | {"args": as_data(task.args)}
        state.assigned["ansible_failed_result"] = outcome.values


async def _notify(play_context: PlayContext, cursor: Cursor, executor: TaskExecutor, failed: bool) -> None:
    if cursor.frame.handlers:
        cursor.notified.discard(executor.task)
        cursor.owed.discard(executor.task)
        await pending_handlers.settle(play_context, cursor, executor.task)
    if not failed:
        cursor.notified.update(executor.notifies)
    # While a batch runs the node is busy, and keeps its record by itself.
    if cursor.notified and not cursor.sent:
        await pending_handlers.record(play_context, cursor)
