"""Set variables on the host for the rest of the run. Every other parameter is a variable's name."""

from runner.actions.support.context import ActionContext
from runner.agent.result import Failure, Result
from runner.agent.spec import Parameters, param
from runner.agent.traits import Traits
from runner.playbook.keywords import check_variable_name

TRAITS = Traits(never_splits=True, sets_variables="from_arguments")

EXAMPLE = """
- name: Work out the reserve
  set_fact:
    reserved_mb: "{{ ansible_facts.memtotal_mb // 10 }}"
"""
RETURNS = {"ansible_facts": "The variables that were set."}


class Params(Parameters):
    open_ended = True

    cacheable: bool = param("Put them in `ansible_facts` too. Nothing is kept between runs.", False)


async def run(params: Params, context: ActionContext) -> Result:
    if not params.extra:
        raise Failure("`set_fact` names no variable", "Give at least one `name: value`.")
    for name in params.extra:
        check_variable_name(name)
    context.set_variables(params.extra)
    return Result(facts=params.extra if params.cacheable else None, ansible_facts=params.extra)
