"""Start, stop, enable or mask a systemd unit, or have systemd read its files again."""

from typing import Literal

from runner.agent.context import Context
from runner.agent.host.systemd import Scope, systemctl
from runner.agent.modules.services.unit import Unit, complaint, require_systemd
from runner.agent.result import Diff, Failure, Result
from runner.agent.spec import Parameters, one_of, param

EXAMPLE = """
- name: Run iscsid, now and at boot
  systemd:
    name: iscsid
    state: started
    enabled: true
"""
RETURNS = {
    "name": "The unit, as the task named it.",
    "state": "`started` or `stopped`, if the task set a state.",
    "enabled": "Whether the unit starts at boot, if the task set that.",
    "status": "The unit's properties before the task, such as `ActiveState` and `FragmentPath`.",
}


def _needs_a_name(params: Parameters) -> str | None:
    asked = sorted(params.given.keys() & {"state", "enabled", "masked"})
    return f"`{asked[0]}` also needs `name`" if asked and "name" not in params.given else None


class Params(Parameters):
    name: str | None = param("One unit. Without a suffix it is a service.", None, aliases=("service", "unit"))
    state: Literal["reloaded", "restarted", "started", "stopped"] | None = param(
        "`restarted` and `reloaded` always act, and start a unit that is not running.", None
    )
    enabled: bool | None = param("Whether the unit starts at boot.", None)
    masked: bool | None = param("Whether the unit is barred from starting at all.", None)
    force: bool = param("Replace links that are in the way of enabling or masking.", False)
    daemon_reload: bool = param(
        "First have systemd read its unit files again. This is not a change.",
        False,
        aliases=("daemon-reload",),
    )
    daemon_reexec: bool = param(
        "First have systemd execute itself again. This is not a change.", False, aliases=("daemon-reexec",)
    )
    scope: Scope = param("The system's manager, the current user's, or the files of all users.", "system")
    no_block: bool = param("Queue the start or stop, and do not wait for it.", False)

    rules = (one_of("state", "enabled", "masked", "daemon_reload", "daemon_reexec"), _needs_a_name)


def run(params: Params, context: Context) -> Result:
    require_systemd()
    if not context.check:
        _reload_manager(params)
    if params.name is None:
        return Result(name=None, status={})

    unit = Unit(params.name, params.scope)
    result = Result(name=params.name, status=unit.status)
    if params.enabled is not None or params.state:
        unit.require()
    options = [f for f, wanted in (("--force", params.force), ("--no-block", params.no_block)) if wanted]
    before, after = [], []

    def change(verb: str, old: str, new: str) -> None:
        before.append(f"{old}\n")
        after.append(f"{new}\n")
        if not context.check:
            unit.do(verb, *options)

    if params.masked is not None and params.masked != unit.masked:
        change(*(("mask", "unmasked", "masked") if params.masked else ("unmask", "masked", "unmasked")))
    if params.enabled is not None:
        result.values["enabled"] = params.enabled
        if params.enabled != unit.enabled:
            verb = "enable" if params.enabled else "disable"
            change(verb, unit.file_state, f"{verb}d")
    if params.state:
        result.values["state"] = "stopped" if params.state == "stopped" else "started"
        if step := _verb_for(params.state, unit.active_state):
            change(step, unit.active_state, params.state)
    if after:
        result.changed = True
        result.diffs = [Diff(path=params.name, before="".join(before), after="".join(after))]
    return result


def _reload_manager(params: Params) -> None:
    for verb, wanted in (("daemon-reload", params.daemon_reload), ("daemon-reexec", params.daemon_reexec)):
        if wanted and (done := systemctl(verb, scope=params.scope)).rc:
            raise Failure(f"{verb} failed: {complaint(done)}")


def _verb_for(state: str, active_state: str) -> str | None:
    running = active_state in ("active", "activating", "reloading", "refreshing")
    if state == "stopped":
        return "stop" if running or active_state == "deactivating" else None
    if not running:
        return "start"
    return {"restarted": "restart", "reloaded": "reload"}.get(state)
