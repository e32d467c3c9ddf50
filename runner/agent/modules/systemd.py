"""Start, stop, enable or mask a systemd unit, or have systemd read its files again."""

from collections.abc import Iterator
from typing import Literal

from runner.agent.context import Context
from runner.agent.host.services.systemd import Scope, systemctl
from runner.agent.host.services.unit import Unit, complaint, require_systemd
from runner.agent.result import Diff, Failure, Missing, Result
from runner.agent.spec import Parameters, one_of, param
from runner.agent.traits import Traits

TRAITS = Traits(controls_service=True, aliases=("systemd_service",))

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
    if params.enabled is not None:
        result.values["enabled"] = params.enabled
    if params.state:
        result.values["state"] = "stopped" if params.state == "stopped" else "started"
    before, after = "", ""
    for verb, old, new in _steps(params, unit):
        before, after = f"{before}{old}\n", f"{after}{new}\n"
        if context.check:
            _refuse_if_masked(verb, params, unit)
        else:
            unit.do(verb, *options)
    if after:
        result.changed = True
        result.diffs = [Diff(path=params.name, before=before, after=after)]
    return result


def _steps(params: Params, unit: Unit) -> Iterator[tuple[str, str, str]]:
    """Each verb, with the state before and after. A step is chosen once the last one is done."""
    # systemd neither enables nor disables a masked unit, so unmasking comes first and masking after.
    if params.masked is False and unit.barred:
        yield "unmask", "masked", "unmasked"
    if params.enabled is False and unit.has_boot_links:
        yield "disable", "enabled" if unit.barred else unit.file_state, "disabled"
    if params.masked and not unit.masked:
        yield "mask", "unmasked", "masked"
    if params.enabled and not unit.enabled:
        yield "enable", unit.file_state, "enabled"
    if params.state and (verb := _verb_for(params.state, unit.active_state)):
        yield verb, unit.active_state, params.state


def _refuse_if_masked(verb: str, params: Params, unit: Unit) -> None:
    """Predicts systemd's own refusal."""
    if verb in ("enable", "start", "restart") and (params.masked or (params.masked is None and unit.barred)):
        kind = Failure if params.masked else Missing  # An earlier task may unmask it.
        raise kind(f"Unable to {verb} service {unit.name}: it is masked", "Set `masked: false`.")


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
