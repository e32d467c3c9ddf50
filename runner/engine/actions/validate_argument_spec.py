"""Check variables against an argument spec. A role that has one gets this as its first task."""

from collections.abc import Iterator, Mapping
from typing import Any

from runner.agent.convert import convert
from runner.agent.result import Result
from runner.agent.spec import Parameters, param
from runner.engine.context import ActionContext
from runner.model.errors import near_miss
from runner.template import OMIT, Scope, unblocked

EXAMPLE = """
- name: Check the inputs
  validate_argument_spec:
    argument_spec:
      mirror_url: {type: str, required: true}
"""
RETURNS = {"argument_errors": "What is wrong, on failure."}

_TYPES: Mapping[str, Any] = {
    "bool": bool,
    "int": int,
    "float": float,
    "list": list[Any],
    "dict": dict[str, Any],
    "str": str,
    "path": str,
}


class Params(Parameters):
    argument_spec: Any = param("The options by name, as under `options` in meta/argument_specs.yml.")
    provided_arguments: Any = param("Values to check in place of the variables of those names.", {})
    validate_args_context: dict[str, Any] = param("Anything to repeat in the result, under this name.", {})


async def run(params: Params, context: ActionContext) -> Result:
    about: dict[str, Any] = {"validate_args_context": params.validate_args_context}
    if errors := await unblocked(_errors, params, context.scope):
        message = f"Validation of arguments failed: {'; '.join(errors)}"
        remedy = "Set the variable in the play, in the inventory or with -e."
        return Result(failed=True, remedy=remedy, msg=message, argument_errors=errors, **about)
    return Result(msg="The arg spec validation passed", **about)


def _errors(params: Params, scope: Scope) -> list[str]:
    spec = scope.open(params.argument_spec)  # Lazy, since a description may well hold `{{ }}`.
    values = {name: scope.get(name) for name in spec if name in scope.variables}
    return list(_check_all(spec, values | scope.render(params.provided_arguments), ""))


def _check_all(spec: Mapping[str, Any], values: Mapping[str, Any], path: str) -> Iterator[str]:
    accepted = [word for name in spec for word in (name, *((spec[name] or {}).get("aliases") or ()))]
    for name in values.keys() - accepted:
        yield f"there is no option `{path}{name}`{near_miss(name, accepted)}"
    for name in spec:
        option = spec[name] or {}
        given = [values[word] for word in (name, *(option.get("aliases") or ())) if word in values]
        value = given[0] if given and given[0] is not OMIT else None
        if value is not None:
            yield from _check(option, value, f"{path}{name}")
        elif option.get("required") and not given:
            yield f"`{path}{name}` is required"


def _check(option: Mapping[str, Any], value: Any, name: str) -> Iterator[str]:
    kind = option.get("type", "str")
    try:
        value = convert(value, _TYPES.get(kind, Any), expand_paths=False)
        members = value if kind == "list" else [value]
        members = [convert(each, _TYPES.get(option.get("elements", "raw"), Any), False) for each in members]
    except ValueError as error:
        yield f"`{name}` {error}"
        return
    for member in members:
        choices = [str(choice) for choice in option.get("choices") or ()]
        if choices and str(member) not in choices:
            yield f"`{name}` must be one of {', '.join(choices)}, not {member!r}"
        if option.get("options") and isinstance(member, dict):
            yield from _check_all(option["options"], member, f"{name}.")
