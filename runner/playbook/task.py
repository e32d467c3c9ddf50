"""Reads one task."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

from runner.model.errors import KplayError, LoadErrors
from runner.model.hosts import LOCALHOST
from runner.model.source import derived, position_of
from runner.model.tasks import IncludeContext, Loop, Task
from runner.playbook import keywords
from runner.playbook.invocation import Modules, mistakes, objections, read_invocation
from runner.playbook.keywords import as_tuple, check_variable_name, expect, inherit, refuse_unknown
from runner.playbook.problems import Problems

_LOOP_CONTROL = {field.name for field in fields(Loop)} - {"terms", "lookup"}


def read_task(entry: Mapping[str, Any], around: IncludeContext, modules: Modules, problems: Problems) -> Task:
    known = keywords.HANDLER if around.handlers else keywords.TASK
    collections = around.keywords.collections + as_tuple(entry.get("collections"))
    invocation = read_invocation(entry, known, modules, collections)
    inherited = inherit(around.keywords, entry)
    if "local_action" in entry:
        inherited = replace(inherited, delegate_to=LOCALHOST)
    if (register := entry.get("register")) is not None:
        check_variable_name(register, entry)
    name = entry.get("name")
    task = Task(
        action=invocation.action,
        module=invocation.module,
        traits=modules.traits(invocation.module),
        args=invocation.args,
        bulk_args=invocation.bulk_args,
        include_context=around,
        keywords=inherited,
        position=position_of(entry),
        name=None if name is None else derived(str(name), name),
        register=register and str(register),
        loop=_read_loop(entry),
        changed_when=as_tuple(entry.get("changed_when")),
        failed_when=as_tuple(entry.get("failed_when")),
        until=as_tuple(entry.get("until")),
        retries=entry.get("retries"),
        delay=entry.get("delay", 5),
        async_limit=entry.get("async"),
        poll=entry.get("poll", 15),
        listen=tuple(str(topic) for topic in as_tuple(entry.get("listen"))),
    )
    for objection in objections(invocation, modules):
        problems.add(objection, fatal=not task.optional)
    for mistake in mistakes(invocation, modules, complete=not inherited.module_defaults):
        problems.add(mistake, fatal=not (task.optional or task.failed_when or inherited.ignore_errors))
    _check_include(task, entry)
    return task


def _read_loop(entry: Mapping[str, Any]) -> Loop | None:
    forms = [
        key for key in entry if str(key).startswith("with_") or (key == "loop" and entry[key] is not None)
    ]
    control = expect(dict, entry.get("loop_control"), "`loop_control`", entry)
    refuse_unknown(control, _LOOP_CONTROL, "`loop_control`")
    if len(forms) > 1:
        message = f"this task has two loops, `{forms[0]}` and `{forms[1]}`"
        raise KplayError(message, "Keep one; the `product` filter nests lists.", position_of(forms[1]))
    if not forms:
        return None
    settings = {str(name): value for name, value in control.items() if value is not None}
    settings["break_when"] = as_tuple(control.get("break_when"))
    lookup = None if forms[0] == "loop" else derived(forms[0].removeprefix("with_"), forms[0])
    return Loop(entry[forms[0]], lookup, **settings)


def _check_include(task: Task, entry: Mapping[str, Any]) -> None:
    if task.traits.imports and task.loop:
        dynamic = f"include_{task.traits.imports}"
        raise KplayError(f"`{task.module}` cannot loop", f"Use `{dynamic}`.", task.position)
    misplaced = [key for key in entry if key in keywords.TASK - keywords.DYNAMIC_INCLUDE]
    if task.traits.includes and misplaced:
        remedy = "To give it to the included tasks, put it under `apply`, or put the include in a block."
        raise LoadErrors(
            KplayError(f"`{key}` cannot be set on `{task.module}`", remedy, position_of(key))
            for key in misplaced
        )
