"""Gather facts about the host, under Ansible's names.

Each is available as `ansible_facts.NAME` and as `ansible_NAME`.
"""

from fnmatch import fnmatchcase

from runner.agent.context import Context
from runner.agent.facts import gather
from runner.agent.facts.sources import Gathering
from runner.agent.result import Result
from runner.agent.spec import HostPath, Parameters, param
from runner.agent.traits import Traits

TRAITS = Traits(brings_facts=True, gathers_facts=True, aliases=("gather_facts",), preliminary=True)

EXAMPLE = """
- name: Read the network again
  setup:
    gather_subset: ["!all", network]
"""
RETURNS = {"ansible_facts": "The facts."}


class Params(Parameters):
    gather_subset: list[str] = param(
        "Which facts to gather: `all`, `min`, `hardware`, `network`, `virtual`, or a narrower name such as "
        "`distribution`. A leading `!` leaves one out. `min` is included unless it is left out.",
        ["all"],
    )
    filter: list[str] = param("Keep only the facts whose names match one of these globs.", [])
    fact_path: HostPath = param(
        "The folder whose `*.fact` files (JSON, INI, or programs that print either) make `ansible_local`.",
        "/etc/ansible/facts.d",
    )
    gather_timeout: int = param("Seconds to wait for a mount, a name lookup or a fact program.", 10)


def run(params: Params, context: Context) -> Result:
    subsets = [word.strip() for word in params.gather_subset]
    found = gather(subsets, Gathering(params.fact_path, params.gather_timeout, context.warn))
    facts = {f"ansible_{name.replace('-', '_')}": value for name, value in found.items()}
    facts |= {"gather_subset": subsets, "module_setup": True}
    if globs := [prefix + glob for glob in params.filter if glob for prefix in ("", "ansible_")]:
        facts = {name: facts[name] for name in facts if any(fnmatchcase(name, glob) for glob in globs)}
    return Result(facts=facts)
