"""Finds the start that belongs to a stop of the kubelet or the runtime, and refuses to part the two.

The node starts a stopped unit again when a batch ends, so a task that came later would find it running.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile

from runner.engine.state.cursor import Cursor
from runner.engine.state.play_context import PlayContext
from runner.engine.task.runtime_units import NAME_KEYS, SERVICE_MODULES, STARTING, started_with, stopped_by
from runner.model.calls import ModuleCall
from runner.model.errors import KplayError, Unreachable
from runner.model.hosts import Host
from runner.model.source import is_template
from runner.model.tasks import Task
from runner.plan.graph import Kind, Vertex
from runner.template import NotYetKnown


async def learn_units_before_stop(play_context: PlayContext, cursor: Cursor) -> None:
    """Only a node's agent knows the names of its units, so a stop that is its first task needs one early."""
    task, segment = cursor.vertex.task, cursor.vertex.segment
    if task is None or task.module not in SERVICE_MODULES or task.keywords.delegate_to:
        return
    if task.bulk_args or (state := task.args.get("state")) == "stopped" or is_template(state):
        with suppress(Unreachable):  # The task says so, unless it is skipped.
            await play_context.run_context.connections.learn_units(
                cursor.state.host, segment and play_context.run_context.report.masked_segment(segment)
            )


def refuse_unsafe_stop(call: ModuleCall, target: Host, play_context: PlayContext, cursor: Cursor) -> None:
    """For a call that travels alone."""
    units = stopped_by(call, play_context.run_context.connections.known_units(target))
    if units and target.node and (start := start_left_behind(play_context, cursor, units, cursor.vertex)):
        raise KplayError(
            f"kplay reaches the node through {units.pop()}, so the tasks from this stop to `{start.title}` "
            f"must be sent together, but {cursor.obstacle or 'this task cannot be sent ahead'}. "
            "Nothing was stopped.",
            "Move that before the stop or after the start, or do the steps in one `script` task.",
            cursor.vertex.task.position if cursor.vertex.task else None,
        )


def start_left_behind(
    play_context: PlayContext, cursor: Cursor, units: set[str], last: Vertex
) -> Task | None:
    """What may start one of these units after `last`, where a batch from the current task would end.

    A handler counts only if the node has work to do first: the batch's end is otherwise as good a start.
    """
    later = list(_tasks_after(play_context, cursor, last.number))
    candidates = [task for task in later if task]
    if any(_needs_node(play_context, task) for task in takewhile(bool, later) if task):
        candidates += _due_at_next_flush(play_context, cursor)
    return next((task for task in candidates if _may_start(play_context, cursor, task, units)), None)


def _tasks_after(play_context: PlayContext, cursor: Cursor, number: int) -> Iterator[Task | None]:
    """The rest of the play, from that vertex of the current graph on. None is a flush."""
    for frame in reversed(cursor.frames):
        for vertex in frame.graph:
            if vertex.number <= (number if frame is cursor.frame else frame.vertex.number):
                continue
            if vertex.kind is Kind.FLUSH:
                yield None
            elif vertex.kind is Kind.INCLUDE and vertex.task:
                yield from play_context.tasks_behind(vertex.task)
            elif vertex.task and (not frame.handlers or vertex.task in cursor.notified):
                yield vertex.task


def _needs_node(play_context: PlayContext, task: Task) -> bool:
    return task.module is None or play_context.run_context.project.registry.is_one_call(task.module)


def _due_at_next_flush(play_context: PlayContext, cursor: Cursor) -> list[Task]:
    due = set(cursor.notified)
    for task in filter(None, takewhile(bool, _tasks_after(play_context, cursor, cursor.vertex.number - 1))):
        with suppress(KplayError):
            due.update(play_context.handlers_notified_by(task, play_context.scope(cursor, task)))
    return [handler for handler in play_context.handlers if handler in due]


def _may_start(play_context: PlayContext, cursor: Cursor, task: Task, units: set[str]) -> bool:
    if task.module not in SERVICE_MODULES:
        return bool(started_with(task.module, task.args) & units)
    state = task.args.get("state")
    if task.bulk_args or not (state in STARTING or is_template(state)):
        return bool(task.bulk_args)
    name = next((task.args[key] for key in NAME_KEYS if key in task.args), "")
    if not task.loop:
        with suppress(KplayError, NotYetKnown):
            name = play_context.scope(cursor, task).ahead(()).render(name)
    return is_template(name) or str(name).removesuffix(".service") in units
