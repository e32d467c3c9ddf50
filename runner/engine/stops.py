"""Finds the start that belongs to a stop of the kubelet or the runtime, and refuses to part the two.

The node starts a stopped unit again when a batch ends, so a task that came later would find it running.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile

from runner.engine.cursor import Cursor
from runner.engine.runtime_units import NAME_KEYS, SERVICE_MODULES, STARTING, started_with, stopped_by
from runner.engine.scene import Scene
from runner.model.calls import ModuleCall
from runner.model.errors import KplayError, Unreachable
from runner.model.hosts import Host
from runner.model.source import is_template
from runner.model.tasks import Task
from runner.plan.graph import Kind, Vertex
from runner.template import NotYetKnown


async def learn_units_before_stop(scene: Scene, cursor: Cursor) -> None:
    """Only a node's agent knows the names of its units, so a stop that is its first task needs one early."""
    task, link = cursor.vertex.task, cursor.vertex.link
    if task is None or task.module not in SERVICE_MODULES or task.keywords.delegate_to:
        return
    if task.bulk_args or (state := task.args.get("state")) == "stopped" or is_template(state):
        with suppress(Unreachable):  # The task says so, unless it is skipped.
            await scene.stage.pool.learn_units(
                cursor.state.host, link and scene.stage.report.masked_link(link)
            )


def refuse_unsafe_stop(call: ModuleCall, target: Host, scene: Scene, cursor: Cursor) -> None:
    """For a call that travels alone."""
    units = stopped_by(call, scene.stage.pool.known_units(target))
    if units and target.node and (start := start_left_behind(scene, cursor, units, cursor.vertex)):
        raise KplayError(
            f"kplay reaches the node through {units.pop()}, so the tasks from this stop to `{start.title}` "
            f"must be sent together, but {cursor.obstacle or 'this task cannot be sent ahead'}. "
            "Nothing was stopped.",
            "Move that before the stop or after the start, or do the steps in one `script` task.",
            cursor.vertex.task.position if cursor.vertex.task else None,
        )


def start_left_behind(scene: Scene, cursor: Cursor, units: set[str], last: Vertex) -> Task | None:
    """What may start one of these units after `last`, where a batch from the current task would end.

    A handler counts only if the node has work to do first: the batch's end is otherwise as good a start.
    """
    later = list(_tasks_after(scene, cursor, last.number))
    candidates = [task for task in later if task]
    if any(_needs_node(scene, task) for task in takewhile(bool, later) if task):
        candidates += _due_at_next_flush(scene, cursor)
    return next((task for task in candidates if _may_start(scene, cursor, task, units)), None)


def _tasks_after(scene: Scene, cursor: Cursor, number: int) -> Iterator[Task | None]:
    """The rest of the play, from that vertex of the current graph on. None is a flush."""
    for frame in reversed(cursor.frames):
        for vertex in frame.graph:
            if vertex.number <= (number if frame is cursor.frame else frame.vertex.number):
                continue
            if vertex.kind is Kind.FLUSH:
                yield None
            elif vertex.kind is Kind.INCLUDE and vertex.task:
                yield from scene.tasks_behind(vertex.task)
            elif vertex.task and (not frame.handlers or vertex.task in cursor.notified):
                yield vertex.task


def _needs_node(scene: Scene, task: Task) -> bool:
    return task.module is None or scene.stage.project.catalog.is_one_call(task.module)


def _due_at_next_flush(scene: Scene, cursor: Cursor) -> list[Task]:
    due = set(cursor.notified)
    for task in filter(None, takewhile(bool, _tasks_after(scene, cursor, cursor.vertex.number - 1))):
        with suppress(KplayError):
            due.update(scene.handlers_notified_by(task, scene.scope(cursor, task)))
    return [handler for handler in scene.handlers if handler in due]


def _may_start(scene: Scene, cursor: Cursor, task: Task, units: set[str]) -> bool:
    if task.module not in SERVICE_MODULES:
        return bool(started_with(task.module, task.args) & units)
    state = task.args.get("state")
    if task.bulk_args or not (state in STARTING or is_template(state)):
        return bool(task.bulk_args)
    name = next((task.args[key] for key in NAME_KEYS if key in task.args), "")
    if not task.loop:
        with suppress(KplayError, NotYetKnown):
            name = scene.scope(cursor, task).ahead(()).render(name)
    return is_template(name) or str(name).removesuffix(".service") in units
