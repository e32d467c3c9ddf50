"""Set the host's time zone, or how its hardware clock is kept.

Running daemons, cron among them, keep the old zone until they restart.
"""

import os
from typing import Literal

from runner.agent.context import Context
from runner.agent.facts.virtualization import containers
from runner.agent.host import commands
from runner.agent.host.files.diffs import fields_diff
from runner.agent.host.files.entry_lines import read_lines
from runner.agent.host.files.folders import make_link
from runner.agent.host.files.operations import read_text, write_file
from runner.agent.result import Failure, Missing, Result
from runner.agent.spec import Parameters, one_of, param
from runner.agent.traits import Traits

TRAITS = Traits(collection="community.general")
EXAMPLE = """
- name: Keep time in UTC
  timezone:
    name: Etc/UTC
"""
RETURNS: dict[str, str] = {}

_ZONES = "/usr/share/zoneinfo"
_LOCALTIME = "/etc/localtime"


class Params(Parameters):
    name: str | None = param("The zone, such as `Europe/Paris`.", None)
    hwclock: Literal["UTC", "local"] | None = param(
        "The time that the hardware clock keeps.", None, aliases=("rtc",)
    )

    rules = (one_of("name", "hwclock"),)


def run(params: Params, context: Context) -> Result:
    current = {"name": _zone(), "hwclock": "local" if "LOCAL" in read_lines("/etc/adjtime") else "UTC"}
    changes = {field: value for field, value in params.given.items() if value != current[field]}
    if "hwclock" in changes and _is_container():
        raise Failure(
            "this node is a container, so the hardware clock is not its own", "Leave out `hwclock`."
        )
    if "name" in changes:
        _set_zone(changes["name"], context)
    if "hwclock" in changes and not context.check:
        local = params.hwclock == "local"
        if not _timedatectl("set-local-rtc", str(int(local))):
            commands.run_checked(
                [commands.require("hwclock"), "--systohc", "--localtime" if local else "--utc"]
            )
    diff = fields_diff("timezone", {field: current[field] for field in changes}, changes)
    return Result(bool(changes), diffs=[diff] if changes else [])


def _is_container() -> bool:
    return any(containers())


def _zone() -> str:
    if os.path.islink(_LOCALTIME):
        return os.readlink(_LOCALTIME).rpartition("zoneinfo/")[2]
    if not os.path.exists(_LOCALTIME):
        return "UTC"
    stated = (read_text("/etc/timezone") or "").strip()
    return stated if stated and read_text(f"{_ZONES}/{stated}") == read_text(_LOCALTIME) else "unknown"


def _timedatectl(*arguments: str) -> bool:
    """It tells running services of the change, but needs systemd and D-Bus.

    It also gives the zone to the kernel, which can step the clock of the machine under a container.
    """
    program = None if _is_container() else commands.which("timedatectl")
    return program is not None and commands.run([program, *arguments]).rc == 0


def _set_zone(name: str, context: Context) -> None:
    path = f"{_ZONES}/{name}"
    if ".." in name or not os.path.isfile(path) or not (read_text(path) or "").startswith("TZif"):
        raise Missing(f"the node has no time zone `{name}`", "Check its spelling, and install tzdata.")
    if context.check:
        return
    context.preserve(_LOCALTIME)
    if os.path.exists("/etc/timezone"):  # Debian's timedatectl writes it too.
        context.preserve("/etc/timezone")
    if not _timedatectl("set-timezone", name):
        make_link(context, _LOCALTIME, f"..{path}")
        if os.path.exists("/etc/timezone"):
            write_file(context, "/etc/timezone", f"{name}\n")
