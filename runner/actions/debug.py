"""Print a message or a variable."""

from collections.abc import Mapping
from typing import Any, Self

from runner.actions.support.context import ActionContext
from runner.agent.result import Result
from runner.agent.spec import Parameters, exclusive, param
from runner.agent.traits import Traits
from runner.model.errors import UndefinedVariable

TRAITS = Traits(only_prints=True, never_splits=True, rendered_later=("var",), expressions=("var",))

EXAMPLE = """
- name: Show the node's zone
  debug:
    var: kplay_node.labels['topology.kubernetes.io/zone']
"""
RETURNS = {"msg": "The message. With `var`, the key is the expression and holds its value."}


class Params(Parameters):
    msg: Any = param("What to print.", "Hello world!")
    var: Any = param("An expression to print with its value, without `{{ }}`.", None)
    verbosity: int = param("Print only with at least so many `-v`.", 0)

    rules = (exclusive("msg", "var"),)

    @classmethod
    def parse(cls, args: Mapping[str, Any], *, expand_paths: bool = True) -> Self:
        params = super().parse(args, expand_paths=expand_paths)
        params.msg = args.get("msg", params.msg)  # Null is a value to print here, not a call for the default.
        return params


async def run(params: Params, context: ActionContext) -> Result:
    if params.verbosity > context.verbosity:
        return Result(skipped=True, skipped_reason="Verbosity threshold not met.")
    result = Result()
    if params.var is None:
        result.values["msg"] = params.msg
    else:
        try:
            value = context.scope.evaluate(params.var)
        except UndefinedVariable as error:
            value = f"<< {error.message} >>"
        result.values[str(context.scope.render(params.var))] = value
    context.show(result.values)
    return result
