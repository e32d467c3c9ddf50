"""Renders a task's module, arguments, environment and keywords for one host."""

from typing import Any

from runner.model.errors import KplayError
from runner.model.source import is_template, position_of
from runner.model.tasks import Task
from runner.playbook.invocation import no_module
from runner.playbook.key_values import parse_key_values
from runner.playbook.keywords import TYPES, typed
from runner.project.registry import Registry
from runner.template import OMIT, Scope, TemplateStopped

_LARGEST_SETTING = 10**15  # No clock or counter takes much more.

# These keep their text until they are used: as conditions, as variables, or as the included tasks' keywords.
_RENDERED_LATER = {
    "assert": ("that", "fail_msg", "msg", "success_msg"),
    "debug": ("var",),
    "include_tasks": ("apply",),
    "include_role": ("apply",),
    "validate_argument_spec": ("argument_spec", "provided_arguments"),
}


def setting(scope: Scope, keyword: str, written: Any, default: Any) -> Any:
    """A keyword's value, rendered and of its type."""
    value = None if written is None else scope.render(written)
    if value is None or value is OMIT:
        return default
    value = typed(keyword, value, TYPES.get(keyword, str), written)
    if isinstance(value, int) and abs(value) > _LARGEST_SETTING:
        message = f"`{keyword}` may be at most {_LARGEST_SETTING:,}"
        raise KplayError(message, "Give a smaller number.", position_of(written))
    return value


def module_of(task: Task, scope: Scope, registry: Registry) -> str:
    if task.module:
        return task.module
    if not is_template(task.action):
        raise no_module(task.action, registry, task.role)
    written = str(scope.render(task.action))
    name = registry.resolve(written)
    if name is None or not registry.is_one_call(name):
        remedy = "A templated `action` must name a module that runs on the node."
        raise KplayError(f"no module `{written}` to run here", remedy, position_of(task.action))
    return name


def arguments_of(task: Task, module: str, scope: Scope, registry: Registry) -> dict[str, Any]:
    defaults: dict[str, Any] = {}
    for layer in task.keywords.module_defaults:
        for name, values in layer.items():
            if registry.resolve(name) == module:
                defaults = values
    args: dict[str, Any] = {}
    for bulk in (defaults, *task.bulk_args):
        args |= _mapping(scope.render(bulk), bulk)
    spellings, later = registry.parameters(module).spellings(), _RENDERED_LATER.get(module, ())
    for written, value in task.args.items():
        name = str(scope.render(written))
        rendered = value if name in later else scope.render(value)
        # The task's own `dest` replaces a default `path`.
        for other in [other for other in args if spellings.get(other) == spellings.get(name, name)]:
            if other not in task.args:
                del args[other]
        args[name] = rendered
    return {name: value for name, value in args.items() if value is not OMIT}


def environment_of(task: Task, scope: Scope) -> dict[str, str]:
    environment: dict[str, Any] = {}
    for written in task.keywords.environment:
        # A play's environment may read facts, which cannot be there before they are gathered.
        gathering = task.module == "setup"
        entries = (
            [{key: written[key]} for key in written] if gathering and isinstance(written, dict) else [written]
        )
        for entry in entries:
            try:
                environment |= _mapping(scope.render(entry), entry)
            except KplayError as error:
                if not gathering or isinstance(error, TemplateStopped):
                    raise
    return {str(name): str(value) for name, value in environment.items()}


def _mapping(value: Any, written: Any) -> dict[str, Any]:
    if isinstance(value, dict):
        return value
    if value in (None, OMIT, "", []):
        return {}
    if isinstance(value, str) and not (split := parse_key_values(value))[1].strip():
        return split[0]
    raise KplayError(
        f"this must give a mapping, but gave {type(value).__name__}", position=position_of(written)
    )
