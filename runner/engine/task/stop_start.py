"""Finds the start that belongs to a stop of the kubelet or the runtime, so that the two are not parted.

No task can be sent to a node while one of those is down. And the node starts a stopped unit again when a
pipeline ends, so a task that came later would find it running.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from itertools import takewhile
from typing import Any

from runner.agent.traits import Traits
from runner.engine.state.host_context import HostContext
from runner.model.calls import ModuleCall
from runner.model.errors import KplayError
from runner.model.source import is_template
from runner.model.tasks import Task
from runner.plan.graph import Kind
from runner.project.registry import Registry
from runner.template import NotYetKnown

_NAME_KEYS = ("name", "service", "unit")
_STARTING = ("started", "restarted", "reloaded")
_START_COMMAND = re.compile(
    r"\bsystemctl\s[^;&|\n]*?\b(?:(?:re)?start|enable\s+--now)\s([^;&|\n]+)|\bservice\s+(\S+)\s+(?:re)?start\b"
)


def stopped_by(call: ModuleCall, registry: Registry, vital: Collection[str]) -> set[str]:
    if call.check or call.args.get("state") != "stopped" or not registry.traits(call.module).controls_service:
        return set()
    return {unit for unit in _units_named(call.args) if f"{unit}.service" in vital}


def started_by(call: ModuleCall, registry: Registry) -> set[str]:
    return set() if call.check else _started_with(registry.traits(call.module), call.args)


def start_left_behind(
    host: HostContext, end: HostContext, units: set[str], from_current: bool
) -> Task | None:
    """What may start one of these units after a pipeline from `host`'s task to `end`'s.

    `from_current` says that the pipeline stops short of the latter.
    A handler counts only if the node has work to do first: the pipeline's end is otherwise as good a start.
    """
    later = list(_rest_of_play(end, from_current))
    candidates = [task for task in later if task]
    if any(_needs_node(host, task) for task in takewhile(bool, later) if task):
        candidates += _due_at_next_flush(host)
    return next((task for task in candidates if _may_start(host, task, units)), None)


def refusal(stop: Task, units: set[str], start: Task, obstacle: str) -> KplayError:
    return KplayError(
        f"kplay reaches the node through {min(units)}, so the tasks from this stop to `{start.title}` "
        f"must be sent together, but {obstacle}. Nothing was stopped.",
        "Move that before the stop or after the start, or do the steps in one `script` task.",
        stop.position,
    )


def _units_named(args: Mapping[str, Any]) -> set[str]:
    return {str(args[key]).removesuffix(".service") for key in _NAME_KEYS if key in args}


def _started_with(traits: Traits, args: Mapping[str, Any]) -> set[str]:
    if not traits.runs_command:
        return _units_named(args) if traits.controls_service and args.get("state") in _STARTING else set()
    argv = args.get("argv")
    line = " ".join(map(str, argv)) if isinstance(argv, list) else str(args.get("cmd", ""))
    named = " ".join(words for found in _START_COMMAND.findall(line) for words in found)
    return {word.removesuffix(".service") for word in re.findall(r"[\w.@-]+", named)}


def _rest_of_play(host: HostContext, from_current: bool) -> Iterator[Task | None]:
    """The tasks that can follow, on any path. None is a flush."""
    for frame in reversed(host.cursor.frames):
        current = [frame.vertex] if from_current and frame is host.cursor.frame else []
        for vertex in (*current, *frame.graph.following(frame.vertex)):
            if vertex.kind is Kind.FLUSH:
                yield None
            elif vertex.kind is Kind.INCLUDE and vertex.task:
                yield from host.play.tasks_behind(vertex.task)
            elif vertex.task and (not frame.handlers or vertex.task in host.handlers.notified):
                yield vertex.task


def _needs_node(host: HostContext, task: Task) -> bool:
    return task.module is None or host.run.registry.is_one_call(task.module)


def _due_at_next_flush(host: HostContext) -> list[Task]:
    due = set(host.handlers.notified)
    for task in filter(None, takewhile(bool, _rest_of_play(host, from_current=True))):
        with suppress(KplayError):
            due.update(host.play.handlers_notified_by(task, host.scope(task)))
    return [handler for handler in host.play.handlers if handler in due]


def _may_start(host: HostContext, task: Task, units: set[str]) -> bool:
    if not task.traits.controls_service:
        return bool(_started_with(task.traits, task.args) & units)
    state = task.args.get("state")
    if task.bulk_args or not (state in _STARTING or is_template(state)):
        return bool(task.bulk_args)
    name = next((task.args[key] for key in _NAME_KEYS if key in task.args), "")
    if not task.loop:
        with suppress(KplayError, NotYetKnown):
            name = host.scope(task).ahead(()).render(name)
    return is_template(name) or str(name).removesuffix(".service") in units
