"""Set the host's name, now and in /etc/hostname.

A kubelet with no `--hostname-override` takes the new name when it next starts, as a new Node.
"""

import os
import re
from typing import Literal

from runner.agent.context import Context
from runner.agent.facts.identity import names
from runner.agent.host.diffs import fields_diff
from runner.agent.host.files import write_file
from runner.agent.modules._lines import read_lines
from runner.agent.result import Failure, Result
from runner.agent.spec import Parameters, param

EXAMPLE = """
- name: Name the host after its node
  hostname:
    name: "{{ inventory_hostname }}"
"""
RETURNS = {"name": "The name.", "ansible_facts": "The new `hostname`, `nodename`, `fqdn` and `domain`."}

_LOOKUP_SECONDS = 10


class Params(Parameters):
    name: str = param("The name, of at most 64 characters.")
    use: Literal["systemd", "debian", "redhat", "sles", "alpine", "generic"] | None = param(
        "The kind of system. All of these keep the name in /etc/hostname.", None
    )


def run(params: Params, context: Context) -> Result:
    name = params.name.strip()
    if not re.fullmatch(r"\w[\w.-]{0,63}", name, re.ASCII):
        raise Failure(f"{name!r} cannot be a host name", "Use at most 64 letters, digits, dots and hyphens.")
    stored = [line.strip() for line in read_lines("/etc/hostname") if line.strip() and line[0] != "#"]
    result = (
        Result()
        if stored == [name]
        else write_file(context, "/etc/hostname", f"{name}\n", default_mode=0o644)
    )
    if (current := os.uname().nodename) != name:
        result.changed = True
        result.diffs.append(fields_diff("kernel", {"hostname": current}, {"hostname": name}))
        context.warn(f"unless its node name is fixed, the kubelet will register as `{name}` when it restarts")
        if not context.check:
            import socket

            socket.sethostname(name)
    result.values["name"] = name
    result.facts = {f"ansible_{fact}": value for fact, value in names(name, _LOOKUP_SECONDS).items()}
    return result
