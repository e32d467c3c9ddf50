"""Keep figures of your own, which the recap and the JSON report show."""

from typing import Any

from runner.actions.support.context import ActionContext
from runner.agent.result import Result
from runner.agent.spec import Parameters, param
from runner.agent.traits import Traits
from runner.playbook.keywords import check_variable_name

TRAITS = Traits(never_splits=True)
EXAMPLE = """
- name: Count the nodes that need a reboot
  set_stats:
    data:
      need_reboot: "{{ 1 if marker.stat.exists else 0 }}"
"""
RETURNS = {"ansible_stats": "`data`, `per_host` and `aggregate`, as they were given."}


class Params(Parameters):
    data: dict[str, Any] = param("The names and their values.", {})
    per_host: bool = param("Keep them for this host, and not for the whole run.", False)
    aggregate: bool = param("Add each value to the earlier one of that name, or else replace it.", True)


async def run(params: Params, context: ActionContext) -> Result:
    data = params.data
    for name in data:
        check_variable_name(name)
    context.set_stats(data, per_host=params.per_host, aggregate=params.aggregate)
    return Result(ansible_stats={"data": data, "per_host": params.per_host, "aggregate": params.aggregate})
