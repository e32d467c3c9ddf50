"""Put a host in groups and give it variables, for the rest of the run. Every other parameter is a variable.

A new name is matched to a node as an inventory's hosts are. One that matches none runs no task.
"""

import re

from runner.actions.support.context import ActionContext
from runner.agent.result import Failure, Result
from runner.agent.spec import Parameters, param
from runner.agent.traits import Traits

TRAITS = Traits(runs_once=True, only_changes_inventory=True, adds_hosts=True, never_splits=True)
EXAMPLE = """
- name: Choose the node that goes first
  add_host:
    name: "{{ groups['control-plane'] | first }}"
    groups: first
    upgrade_etcd: true
"""
RETURNS = {"add_host": "`host_name`, `groups` and `host_vars`."}

_WITH_PORT = re.compile(r"(?:\[(.+)\]|([^:]+)):(\d{1,5})")


class Params(Parameters):
    open_ended = True

    name: str = param(
        "The host. A `:port` after it becomes `ansible_ssh_port`.", aliases=("host", "hostname")
    )
    groups: list[str] = param("The groups that it joins.", [], aliases=("group", "groupname"))


async def run(params: Params, context: ActionContext) -> Result:
    name, variables = params.name, dict(params.extra)
    if found := _WITH_PORT.fullmatch(name):
        name, variables["ansible_ssh_port"] = found[1] or found[2], int(found[3])
    if not name.strip():
        raise Failure("the host's `name` is empty")
    groups = list(dict.fromkeys(filter(None, map(str.strip, params.groups))))
    changed = context.add_host(name, groups, variables)
    return Result(changed, add_host={"host_name": name, "groups": groups, "host_vars": variables})
