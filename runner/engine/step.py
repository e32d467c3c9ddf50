"""Takes one host through one task, and records what came of it."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace

from runner.engine import debts, outcomes
from runner.engine.cursor import Cursor, Frame, Setback
from runner.engine.reporter import HIDDEN, censored
from runner.engine.scene import Scene
from runner.engine.state import HostState
from runner.engine.visit import Visit
from runner.model.events import Outcome, Status, TaskFinished, TaskInfo, TaskStarted
from runner.model.source import as_data
from runner.model.tasks import Task
from runner.plan.dataflow import produced


@dataclass(frozen=True)
class Passage:
    """How a host leaves a task."""

    setback: Setback | None = None
    frames: Sequence[Frame] = ()


async def run_task(
    scene: Scene,
    cursor: Cursor,
    info: TaskInfo,
    sharers: Sequence[HostState] = (),
    throttle: asyncio.Semaphore | None = None,
) -> Passage:
    stage, state = scene.stage, cursor.state
    async with throttle or nullcontext():
        stage.report.emit(TaskStarted(info, state.host.name))
        started = time.monotonic()
        visit = Visit(scene, cursor, sharers)
        with stage.report.hiding(lambda: visit.hidden):
            outcome = await visit.run()
    task, failed, lost = visit.task, outcome.status is Status.FAILED, outcome.status in outcomes.LOST
    ignored = (failed and visit.ignores_errors and not visit.rolled_back) or (
        lost and visit.ignores_unreachable
    )
    rescued = failed and not ignored and cursor.can_be_rescued
    for sharer in sharers or [state]:
        _remember(sharer, task, outcome, rescued)
    shown = censored(outcome) if visit.hidden else outcome
    if task in cursor.owed:
        shown = replace(shown, notes=[*shown.notes, "owed by an earlier run"])
    for _ in visit.frames if outcome.status is Status.OK and visit.frames else [None]:
        state.count(outcome, ignored=ignored, rescued=rescued)
    state.summary.rolled_back |= visit.rolled_back
    cursor.tasks_run += outcome.status is not Status.SKIPPED
    seconds = time.monotonic() - started
    delegate = HIDDEN if visit.hidden and visit.delegate else visit.delegate
    stage.report.emit(TaskFinished(info, state.host.name, shown, seconds, delegate, ignored, rescued))
    if not lost:
        await _notify(scene, cursor, visit, failed)
    if (failed or lost) and not ignored:
        reason = stage.report.mask(f"{info.name}: {shown.message or 'failed'}")
        return Passage(Setback(reason, stage.report.mask(shown.remedy), outcome.status))
    return Passage(frames=visit.frames)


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


async def _notify(scene: Scene, cursor: Cursor, visit: Visit, failed: bool) -> None:
    if cursor.frame.handlers:
        cursor.notified.discard(visit.task)
        cursor.owed.discard(visit.task)
        await debts.settle(scene, cursor, visit.task)
    if not failed:
        cursor.notified.update(visit.notifies)
    # While a batch runs the node is busy, and keeps its record by itself.
    if cursor.notified and not cursor.sent:
        await debts.record(scene, cursor)
