"""Put the host in a group, for later plays and for that group's variables."""

from runner.actions.support.context import ActionContext
from runner.agent.result import Result
from runner.agent.spec import Parameters, param
from runner.agent.traits import Traits

TRAITS = Traits(only_changes_inventory=True)
EXAMPLE = """
- name: Group the nodes by family
  group_by:
    key: "family_{{ ansible_facts.os_family }}"
"""
RETURNS = {"add_group": "The group.", "parent_groups": "Its parents."}


class Params(Parameters):
    key: str = param("The group's name. Spaces become hyphens.")
    parents: list[str] = param("The groups that it belongs to.", ["all"])


async def run(params: Params, context: ActionContext) -> Result:
    group, *parents = (name.replace(" ", "-") for name in (params.key, *params.parents))
    return Result(context.add_to_group(group, parents), add_group=group, parent_groups=parents)
