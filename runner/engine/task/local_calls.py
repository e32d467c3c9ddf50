"""On this machine, one of Ansible's modules runs as the user's Ansible would run it: with its libraries."""

import os
import sys
from dataclasses import replace

from runner.agent.ansible.payload import Launch, Local
from runner.ansible.module_code import ModuleCode
from runner.engine.state.run_context import RunContext
from runner.engine.task.ansible_calls import named_python
from runner.model.calls import ModuleCall
from runner.model.hosts import Host
from runner.template import Scope

_INTERPRETER = "ansible_python_interpreter"


def on_this_machine(
    call: ModuleCall, code: ModuleCode, run: RunContext, host: Host, scope: Scope
) -> ModuleCall:
    """`scope` has the variables of `host`: the delegate, or else the task's own."""
    assert call.ansible
    about = run.registry.ansible.about()
    python = _chosen_python(run, host, scope) or about.python
    # The agent is a process of kplay's interpreter, so for the same one it needs only the libraries.
    is_agents = python == about.python and os.path.realpath(python) == os.path.realpath(sys.executable)
    uses_cluster = "kubernetes.core" in code.collections or "kubernetes" in code.libraries
    defaults, folder = run.cluster_defaults, call.folder or ""
    variables = defaults.for_module(call.module, call.args, call.environment, folder) if uses_cluster else {}
    local = Local(
        python=python,
        path=list(about.path) if is_agents else None,
        unset=[name for name, value in variables.items() if value is None],
    )
    launch: Launch = {**call.ansible, "local": local}
    added = {name: value for name, value in variables.items() if value is not None}
    return replace(call, ansible=launch, wheels=None, environment={**call.environment, **added})


def _chosen_python(run: RunContext, host: Host, scope: Scope) -> str | None:
    """What the inventory says of the nodes' Python is not about this machine."""
    is_listed_here = not host.node and host.name in run.inventory.hosts
    from_inventory = scope.variables.get(_INTERPRETER) == run.inventory.variables(host).get(_INTERPRETER)
    named = named_python(scope)
    if named == sys.executable or (from_inventory and not is_listed_here):
        return None  # The first is `ansible_playbook_python`.
    return named
