"""Check variables against an argument spec. A role that has one gets this as its first task."""

from typing import Any

from runner.actions.support.argument_specs import faults
from runner.actions.support.context import ActionContext
from runner.agent.result import Result
from runner.agent.spec import Parameters, param
from runner.agent.traits import Traits
from runner.template import Scope

TRAITS = Traits(rendered_later=("argument_spec", "provided_arguments"), preliminary=True)

EXAMPLE = """
- name: Check the inputs
  validate_argument_spec:
    argument_spec:
      mirror_url: {type: str, required: true}
"""
RETURNS = {"argument_errors": "What is wrong, on failure."}


class Params(Parameters):
    argument_spec: Any = param("The options by name, as under `options` in meta/argument_specs.yml.")
    provided_arguments: Any = param("Values to check in place of the variables of those names.", {})
    validate_args_context: dict[str, Any] = param("Anything to repeat in the result, under this name.", {})


async def run(params: Params, context: ActionContext) -> Result:
    about: dict[str, Any] = {"validate_args_context": params.validate_args_context}
    if errors := _errors(params, context.scope):
        message = f"Validation of arguments failed: {'; '.join(errors)}"
        remedy = "Set the variable in the play, in the inventory or with -e."
        return Result(failed=True, remedy=remedy, msg=message, argument_errors=errors, **about)
    return Result(msg="The arg spec validation passed", **about)


def _errors(params: Params, scope: Scope) -> list[str]:
    spec = scope.open(params.argument_spec)  # Lazy, since a description may well hold `{{ }}`.
    values = {name: scope.get(name) for name in spec if name in scope.variables}
    return list(faults(spec, values | scope.render(params.provided_arguments)))
