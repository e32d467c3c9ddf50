"""Switch one of the SELinux policy's booleans on or off."""

import os

from runner.agent.context import Context
from runner.agent.host import commands
from runner.agent.host.files import selinux
from runner.agent.host.files.diffs import fields_diff
from runner.agent.host.files.entry_lines import read_lines
from runner.agent.host.files.operations import read_text
from runner.agent.host.selinux_policy import PolicyParameters, PolicyStore
from runner.agent.result import Missing, Result
from runner.agent.spec import param
from runner.agent.spelling import near_miss
from runner.agent.traits import Traits

TRAITS = Traits(collection="ansible.posix")
EXAMPLE = """
- name: Let containers manage cgroups
  seboolean:
    name: container_manage_cgroup
    state: true
    persistent: true
"""
RETURNS = {"name": "As asked.", "state": "As asked.", "persistent": "As asked."}

_BOOLEANS = f"{selinux.SELINUXFS}/booleans"


class Params(PolicyParameters):
    name: str = param("The boolean.")
    state: bool = param("Its value.")
    persistent: bool = param("Store the value too, so that it outlasts a reboot.", False)


def run(params: Params, context: Context) -> Result:
    store = PolicyStore(params)
    renamed = (line.split() for line in read_lines(f"{store.installed}/booleans.subs_dist"))
    name = next((words[-1] for words in renamed if words[:1] == [params.name]), params.name)
    values = {"running": _running(name)} if selinux.enabled() else {}
    if params.persistent:
        values["stored"] = _stored(store, name)
    wrong = {where: value for where, value in values.items() if value != params.state}
    if wrong and not context.check:
        flags = ["-P"] if "stored" in wrong else []
        flags += [] if selinux.enabled() else ["-N"]
        setting = f"{name}={int(params.state)}"
        commands.run_checked([commands.require("setsebool"), *flags, setting], shielded=True)
    result = Result(bool(wrong), name=params.name, state=params.state, persistent=params.persistent)
    result.diffs = [fields_diff(name, wrong, dict.fromkeys(wrong, params.state))] if wrong else []
    return result


def _running(name: str) -> bool:
    if name not in (known := os.listdir(_BOOLEANS)):
        raise _unknown(name, known)
    return (read_text(f"{_BOOLEANS}/{name}") or "").startswith("1")


def _stored(store: PolicyStore, name: str) -> bool:
    for line in store.lines("booleans.local"):
        if line.partition("=")[0].strip() == name:
            return line.partition("=")[2].strip().lower() in ("1", "true")
    defaults = {words[0]: words[1] == "true" for words in store.statements("boolean") if len(words) > 1}
    if name not in defaults:
        raise _unknown(name, list(defaults))
    return defaults[name]


def _unknown(name: str, known: list[str]) -> Missing:
    return Missing(
        f"the SELinux policy has no boolean `{name}`{near_miss(name, known)}",
        "`getsebool -a` lists the booleans. If a policy module defines it, install that in an earlier task.",
    )
