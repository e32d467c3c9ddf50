"""The units that kplay's own stream runs through. Once one is stopped, no further task can be sent."""

from collections.abc import Iterator
from typing import Any

from runner.agent.runtime.units import VITAL
from runner.engine.cursor import Cursor
from runner.engine.scene import Scene
from runner.model.calls import ModuleCall
from runner.model.errors import KplayError
from runner.model.hosts import Host
from runner.model.source import is_template
from runner.model.tasks import Task
from runner.plan.graph import Kind

UNITS = frozenset(unit.removesuffix(".service") for unit in VITAL)
SERVICE_MODULES = ("service", "systemd")
_STARTING = ("started", "restarted", "reloaded")


def unit_of(args: Any) -> str:
    return str(next((args[key] for key in ("name", "service", "unit") if key in args), "")).removesuffix(
        ".service"
    )


def stopped_by(call: ModuleCall) -> set[str]:
    return _units_with_state(call, ("stopped",))


def started_by(call: ModuleCall) -> set[str]:
    return _units_with_state(call, _STARTING)


def _units_with_state(call: ModuleCall, states: tuple[str, ...]) -> set[str]:
    acts = call.module in SERVICE_MODULES and not call.check and call.args.get("state") in states
    return {unit_of(call.args)} & UNITS if acts else set()


def start_follows(scene: Scene, cursor: Cursor, units: set[str]) -> Task | None:
    """A later task of the play that may start one of these units."""
    return next((task for task in _later_tasks(scene, cursor) if _may_start(task, units)), None)


def refuse_unsafe_stop(call: ModuleCall, target: Host, scene: Scene, cursor: Cursor) -> None:
    """For a call that travels alone: the tasks up to the unit's start would never arrive."""
    units = stopped_by(call)
    if units and target.node and (start := start_follows(scene, cursor, units)):
        raise KplayError(
            f"kplay reaches the node through {units.pop()}, so the tasks from this stop to `{start.title}` "
            f"must be sent together, but {cursor.obstacle or 'this task cannot be sent ahead'}. "
            "Nothing was stopped.",
            "Move that before the stop or after the start, or do the steps in one `script` task.",
            cursor.vertex.task.position if cursor.vertex.task else None,
        )


def _later_tasks(scene: Scene, cursor: Cursor) -> Iterator[Task]:
    for frame in reversed(cursor.frames):
        for vertex in frame.graph:
            if vertex.number <= frame.vertex.number:
                continue
            if vertex.kind is Kind.INCLUDE and vertex.task:
                yield from scene.tasks_behind(vertex.task)
            elif vertex.task and (not frame.handlers or vertex.task in cursor.notified):
                yield vertex.task


def _may_start(task: Task, units: set[str]) -> bool:
    if task.module not in SERVICE_MODULES:
        return False
    state = task.args.get("state")
    named = unit_of(task.args) in units or any(
        is_template(task.args.get(key)) for key in ("name", "service", "unit")
    )
    return bool(task.bulk_args) or (named and (state in _STARTING or is_template(state)))
