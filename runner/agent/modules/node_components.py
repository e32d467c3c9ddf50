"""Find the running kubelet and container runtime, whatever the distribution calls their units."""

import os
import re
from contextlib import suppress
from typing import Any

from runner.agent.context import Context
from runner.agent.host import processes
from runner.agent.host.services.components import Component, running_components, running_services
from runner.agent.result import Result
from runner.agent.spec import Parameters
from runner.agent.traits import Traits

TRAITS = Traits(collection="kplay.builtin")
EXAMPLE = """
- name: Find the kubelet's unit
  node_components: {}
  register: components
"""
RETURNS = {
    "kubelets": "The processes that are a kubelet, or have one built in, oldest first. Each has a `name`, "
    "`pid`, `program`, `arguments`, the time it `started`, its systemd `unit` or null, and the file that its "
    "`--config` or `-c` names as `config`, or null.",
    "runtimes": "The same for containerd, CRI-O and Docker. Those inside pods are left out.",
}
_CONFIG_FLAG = re.compile(r"\0--?(?:c|config)[=\0]([^\0]+)")


class Params(Parameters):
    pass


def run(params: Params, context: Context) -> Result:
    components = list(running_components(running_services()))
    known = {(each.name, int(each.pid)) for each in components}
    found: dict[str, list[dict[str, Any]]] = {"kubelet": [], "runtime": []}
    for each in components:
        with suppress(OSError):  # It has ended meanwhile.
            parent = processes.parent(int(each.pid))
            if (each.name, parent) not in known:  # A fork, on its way to becoming a shim.
                found[each.kind].append(_described(each))
    kubelets, runtimes = (sorted(each, key=lambda it: it["started"]) for each in found.values())
    return Result(kubelets=kubelets, runtimes=runtimes)


def _described(process: Component) -> dict[str, Any]:
    command_line = process.read("cmdline").rstrip("\0")
    return {
        "name": process.name,
        "pid": int(process.pid),
        "program": os.readlink(f"/proc/{process.pid}/exe").removesuffix(" (deleted)"),
        "arguments": command_line.split("\0")[1:],
        "config": next(reversed(_CONFIG_FLAG.findall(command_line)), None),
        "started": processes.started_at(int(process.pid)),
        "unit": process.unit,
    }
