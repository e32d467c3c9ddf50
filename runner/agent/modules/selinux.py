"""Set SELinux's mode and policy, now and for the next boot.

Only a reboot enables or disables SELinux. If enforcing shuts kplay out, the node undoes the change.
"""

import os
import re
from typing import Literal

from runner.agent.context import Context
from runner.agent.host import commands
from runner.agent.host.files import selinux
from runner.agent.host.files.entry_lines import join_lines, split_lines
from runner.agent.host.files.operations import read_text, write_file
from runner.agent.host.os_release import parse_release
from runner.agent.host.selinux_policy import CONFIG
from runner.agent.result import Failure, Missing, Result
from runner.agent.spec import HostPath, Parameters, param
from runner.agent.traits import Traits

TRAITS = Traits(collection="ansible.posix")
EXAMPLE = """
- name: Enforce the targeted policy
  selinux:
    policy: targeted
    state: enforcing
"""
RETURNS = {
    "msg": "What changed.",
    "configfile": "The file that holds the settings.",
    "policy": "The policy's name.",
    "state": "As asked.",
    "reboot_required": "Whether the state takes a reboot.",
}


class Params(Parameters):
    state: Literal["enforcing", "permissive", "disabled"] = param("The mode.")
    policy: str | None = param("The policy, such as `targeted`. Only `disabled` needs none.", None)
    configfile: HostPath = param("The file that holds the settings.", CONFIG, aliases=("conf", "file"))
    update_kernel_param: bool = param("Also add or remove the kernel's `selinux=0`, with grubby.", False)


def run(params: Params, context: Context) -> Result:
    if (old := read_text(params.configfile)) is None:
        raise Missing(
            f"the node has no {params.configfile}",
            "Install the SELinux policy's package, or correct `configfile`.",
        )
    if params.state != "disabled" and not params.policy:
        raise Failure(f"`state: {params.state}` also needs `policy`", "Most systems call theirs `targeted`.")
    config = parse_release(old)
    policy = params.policy or config.get("SELINUXTYPE")
    new, said = old, []
    if policy and policy != config.get("SELINUXTYPE"):
        if not re.fullmatch(r"[\w.-]+", policy) or not os.path.exists(f"/etc/selinux/{policy}/policy"):
            raise Missing(
                f"/etc/selinux holds no policy `{policy}`", "Install its package, or correct `policy`."
            )
        new = _with_setting(new, "SELINUXTYPE", policy)
        said.append(_change("the policy at boot", config.get("SELINUXTYPE"), policy))
    if params.state != config.get("SELINUX"):
        new = _with_setting(new, "SELINUX", params.state)
        said.append(_change("the mode at boot", config.get("SELINUX"), params.state))
    result = write_file(context, params.configfile, new) if said else Result()
    running = _running_mode()
    switched = _switch(running, params.state, context)
    if switched and params.state == "enforcing":
        context.may_shut_out(
            {"files": {params.configfile: old}, "command": [commands.require("setenforce"), "0"]}
        )
    said = [*switched, *_set_kernel_parameter(params, context), *said]
    result.changed = bool(said)
    result.values |= {"msg": ", ".join(said), "configfile": params.configfile, "policy": policy}
    result.values["state"] = params.state
    result.values["reboot_required"] = (running == "disabled") != (params.state == "disabled")
    return result


def _change(subject: str, old: str | None, new: str) -> str:
    return f"{subject} is now {new} (it was {old or 'not set'})"


def _with_setting(text: str, name: str, value: str) -> str:
    lines, setting = split_lines(text), re.compile(rf"\s*{name}\s*=")
    if not any(map(setting.match, lines)):
        return join_lines([*lines, f"{name}={value}"])
    return join_lines(f"{name}={value}" if setting.match(line) else line for line in lines)


def _running_mode() -> str:
    return {"1": "enforcing", "0": "permissive"}.get(read_text(selinux.SWITCH) or "", "disabled")


def _switch(running: str, state: str, context: Context) -> list[str]:
    if running == state:
        return []
    if running == "disabled":
        context.warn(
            f"SELinux stays disabled until the node reboots, and is {state} then. Files that were made "
            "without it have no label: create /.autorelabel, and boot as `permissive` first."
        )
        return []
    if state == "disabled":
        context.warn("SELinux is permissive until the next reboot, which disables it.")
    mode = "permissive" if state == "disabled" else state
    if mode == running:
        return []
    if not context.check:
        commands.run_checked([commands.require("setenforce"), str(int(mode == "enforcing"))])
    return [_change("the running mode", running, mode)]


def _set_kernel_parameter(params: Params, context: Context) -> list[str]:
    if not params.update_kernel_param:
        return []
    if not (grubby := commands.which("grubby")):
        context.warn("The node has no grubby, so the kernel's parameters stay as they are.")
        return []
    entries = re.findall(r'^args="(.*)"', commands.run_checked([grubby, "--info=ALL"]).stdout, re.MULTILINE)
    disable = params.state == "disabled"
    if all(("selinux=0" in arguments.split()) == disable for arguments in entries):
        return []
    if not context.check:
        change = ("--args", "selinux=0") if disable else ("--remove-args", "selinux")
        commands.run_checked([grubby, "--update-kernel=ALL", *change])
    return [f"the kernel now boots {'with' if disable else 'without'} selinux=0"]
