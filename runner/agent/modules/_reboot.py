"""The node's half of `reboot`. It answers first: a transient unit reboots once the agent has left."""

import os
import shlex
from typing import Literal

from runner.agent.context import Context
from runner.agent.host import commands
from runner.agent.host.packages import wait_until_idle
from runner.agent.host.services import systemd
from runner.agent.result import Failure, Result
from runner.agent.spec import Parameters, param
from runner.agent.state import storage
from runner.agent.state.hold import this_boot

UNIT = "kplay-reboot.service"

_PLACES = storage.StateDirs()
# The agent writes the lease as it leaves. The last pause is for the removal of its Job.
_SCRIPT = """\
rm -f "$0"
tries=0
while [ ! -e {lease} ] && [ $((tries += 1)) -le 30 ]; do sleep 1; done
sleep 1
exec {command}
"""


class Params(Parameters):
    step: Literal["look", "start", "test"] = param("Name this boot, order the reboot, or run `command`.")
    boot_time_command: str | None = param("What names a boot.", None)
    command: str | None = param("The command line that reboots, or that tests.", None)
    folders: list[str] | None = param("Where to find the program that reboots.", None)
    msg: str = param("What users are told.", "")


def run(params: Params, context: Context) -> Result:
    if params.step == "start":
        return _start(params)
    if params.step == "test":
        return Result(stdout=_shell(params.command or ""))
    boot = _shell(params.boot_time_command) if params.boot_time_command else this_boot()[0]
    return Result(
        boot=boot, boot_id=storage.read("/proc/sys/kernel/random/boot_id").strip(), refusal=_refusal()
    )


def _start(params: Params) -> Result:
    if not systemd.is_booted():
        raise Failure(
            "`reboot` needs systemd, which this node does not run", "Reboot it through its provider."
        )
    line = _command_line(params)
    if _unit()["ActiveState"] in ("active", "activating") or _is_stopping():
        return Result(True)
    try:
        wait_until_idle(0)
    except Failure as failure:
        return Result(busy=str(failure).removesuffix(" after 0 s"))
    # In a file, since a unit's command line is public and systemd would expand its `$`.
    script = f"{_PLACES.volatile}/reboot.sh"
    argv = ["env", *(f"{name}={value}" for name, value in os.environ.items()), "/bin/sh", "-c", line]
    with open(script, "w", encoding="utf-8", errors="surrogateescape") as file:
        file.write(_SCRIPT.format(lease=f"{_PLACES.lasting}/lease.json", command=shlex.join(argv)))
    systemd.systemctl("reset-failed", unit=UNIT)
    options = ["--quiet", f"--unit={UNIT}", "--description=Reboot ordered by kplay"]
    commands.run_checked([commands.require("systemd-run"), *options, "/bin/sh", script])
    return Result(True)


def _command_line(params: Params) -> str:
    name, *arguments = (params.command or "").split(maxsplit=1) or [
        "shutdown",
        shlex.join(["-r", "now", params.msg]),
    ]
    if params.folders is None or name.startswith("/"):
        program = commands.which(name)
    else:
        program = next(filter(None, (commands.which(f"{folder}/{name}") for folder in params.folders)), None)
    if not program:
        where = f" in {', '.join(params.folders)}" if params.folders and not name.startswith("/") else ""
        raise Failure(
            f"the node has no program `{name}`{where}", "Check `reboot_command` and `search_paths`."
        )
    return " ".join([shlex.quote(program), *arguments])


def _refusal() -> str | None:
    """What an ordered reboot said as it failed, if it did."""
    if not systemd.is_booted() or (unit := _unit())["ActiveState"] != "failed" or _is_stopping():
        return None
    return f"it ended with status {unit['ExecMainStatus']}\n{systemd.last_log_lines(UNIT)}".strip()


def _unit() -> dict[str, str]:
    shown = systemd.systemctl("show", "--property=ActiveState,ExecMainStatus", unit=UNIT)
    return {"ActiveState": "unknown"} | systemd.parse_properties(shown.stdout)


def _is_stopping() -> bool:
    return systemd.systemctl("is-system-running").stdout.strip() == "stopping"


def _shell(line: str) -> str:
    return commands.run_checked(["/bin/sh", "-c", line]).stdout.strip()
