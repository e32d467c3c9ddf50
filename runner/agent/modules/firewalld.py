"""Change one setting of a firewalld zone, or add or remove a zone.

If the change shuts kplay out, the node undoes it and the task fails.
"""

from typing import Any, Literal, NamedTuple

from runner.agent.context import Context
from runner.agent.host import firewall_cmd
from runner.agent.host.files.operations import read_text
from runner.agent.host.firewall_cmd import OFFLINE, PERMANENT, RUNNING, Configuration
from runner.agent.result import Failure, Missing, Result
from runner.agent.spec import Parameters, exclusive, param
from runner.agent.traits import Traits

TRAITS = Traits(collection="ansible.posix")
EXAMPLE = """
- name: Let the cluster reach the kubelet
  firewalld:
    port: 10250/tcp
    state: enabled
    permanent: true
    immediate: true
"""
RETURNS = {"msg": "The setting's state, and which configurations have changed."}

_SWITCHES = ("icmp_block_inversion", "forward", "masquerade")
_BINDINGS = ("interface", "source")  # Each is in one zone at most.
_OPENINGS = ("service", "port", "protocol")  # To add one shuts nobody out.
_SETTINGS = (*_SWITCHES, *_BINDINGS, *_OPENINGS, "icmp_block", "port_forward", "rich_rule", "target")
_FORWARD_KEYS = ("port", "proto", "toport", "toaddr")


class Params(Parameters):
    state: Literal["enabled", "disabled", "present", "absent"] = param(
        "Whether the zone has the setting. `present` and `absent` are for a zone itself, or its `target`."
    )
    zone: str | None = param("The zone. By default, firewalld's default zone.", None)
    permanent: bool = param("Change the configuration that a reload or a boot loads.", False)
    immediate: bool = param("Change the running configuration. This is implied unless `permanent`.", False)
    offline: bool = param("With `permanent`, ignore `immediate` if firewalld is not running.", False)
    timeout: int = param("Seconds after which the running configuration drops what was added.", 0)
    service: str | None = param("A service that `firewall-cmd --get-services` lists.", None)
    port: str | None = param("A port or range with its protocol: `10250/tcp`, `30000-32767/udp`.", None)
    protocol: str | None = param("A protocol, such as `ipip`.", None)
    port_forward: list[dict[str, Any]] | None = param(
        "One mapping, with `port`, `proto`, `toport` and perhaps `toaddr`.", None
    )
    rich_rule: str | None = param("A rule in firewalld's rich language.", None)
    source: str | None = param("An address or network whose traffic the zone handles.", None)
    interface: str | None = param("An interface whose traffic the zone handles.", None)
    icmp_block: str | None = param("An ICMP type to block.", None)
    icmp_block_inversion: bool | None = param("Block the ICMP types that are not listed.", None)
    forward: bool | None = param("Forward traffic between the zone's interfaces and sources.", None)
    masquerade: bool | None = param("Masquerade the traffic that leaves by the zone.", None)
    target: Literal["default", "ACCEPT", "DROP", "%%REJECT%%"] | None = param(
        "What the zone does with traffic that no rule matches. It can only be `permanent`.", None
    )

    rules = (exclusive(*_SETTINGS),)


class Change(NamedTuple):
    """The options that make it, and those that take it back if it may shut kplay out."""

    options: list[str]
    back: list[str] | None = None
    old_files: dict[str, str] | None = None


def run(params: Params, context: Context) -> Result:
    setting = next((name for name in _SETTINGS if name in params.given), None)
    if setting is None and params.state in ("enabled", "disabled"):  # As when a loop omits every setting.
        context.warn("The task names no setting. To add or remove a zone, use `state: present` or `absent`.")
        return Result(msg="Nothing to do")
    _check(params, setting)
    configurations = _configurations(params, setting)
    planned = {each: change for each in configurations if (change := _plan(each, params, setting))}
    for configuration, change in {} if context.check else planned.items():
        configuration.run(*change.options)
        if configuration is not OFFLINE and (change.back or change.old_files):
            back = configuration.argv(*change.back) if change.back else []
            files, on_reload = change.old_files or {}, configuration is PERMANENT
            context.may_shut_out({"files": files, "command": back, "on_reload": on_reload})
    lines = [" ".join([*each.program, *change.options]) for each, change in planned.items()]
    result = Result(bool(planned), msg=_message(params, setting, configurations, list(planned)))
    result.diffs = [{"path": "firewalld", "prepared": "\n".join([*lines, ""])}] if planned else []
    return result


def _check(params: Params, setting: str | None) -> None:
    if params.offline and not params.permanent:
        raise Failure(
            "`offline` works on firewalld's files, and this task does not change those",
            "Set `permanent: true`, or leave out `offline`.",
        )
    if setting in (None, "target", "interface") and not params.zone:
        raise Failure(f"`{setting}` also needs `zone`" if setting else "give a `zone`, or a setting of one")
    if setting not in (None, "target") and params.state in ("present", "absent"):
        raise Failure(
            f"`state: {params.state}` is for a zone itself, not for its `{setting}`",
            f"Use `state: {'enabled' if params.state == 'present' else 'disabled'}`.",
        )
    if params.port is not None and "/" not in params.port:
        raise Failure(
            f"the port {params.port} names no protocol", f"Write {params.port}/tcp or {params.port}/udp."
        )


def _configurations(params: Params, setting: str | None) -> list[Configuration]:
    immediate, is_running = params.immediate or not params.permanent, firewall_cmd.is_running()
    if params.offline and not is_running:
        return [OFFLINE]
    if immediate and setting in (None, "target"):
        raise Failure(
            "firewalld changes a zone or its `target` only in the permanent configuration",
            "Set `permanent: true` and leave out `immediate`. Then reload firewalld.",
        )
    if is_running:
        return [*([RUNNING] if immediate else []), *([PERMANENT] if params.permanent else [])]
    if immediate:
        raise Missing(
            "firewalld is stopped, so it has no running configuration to change",
            "Start firewalld, or set `permanent: true` and `offline: true`.",
        )
    return [OFFLINE]


def _plan(configuration: Configuration, params: Params, setting: str | None) -> Change | None:
    wanted = params.state in ("enabled", "present")
    zone = [f"--zone={params.zone}"] if params.zone else []
    if setting is None:
        return _plan_zone(configuration, str(params.zone), wanted)
    if setting == "target":
        old, new = configuration.run(*zone, "--get-target"), params.target if wanted else "default"
        same = old.strip("%") == str(new).strip("%")
        return None if same else Change([*zone, f"--set-target={new}"], [*zone, f"--set-target={old}"])
    if setting in _SWITCHES:
        wanted, subject = wanted == params.given[setting], setting.replace("_", "-")
    elif setting == "port_forward":
        subject = f"forward-port={_forwarding(params.given[setting])}"
    else:
        subject = f"{setting.replace('_', '-')}={params.given[setting].strip()}"
    if (configuration.run(*zone, f"--query-{subject}") == "yes") == wanted:
        return None
    add, remove = [*zone, f"--add-{subject}"], [*zone, f"--remove-{subject}"]
    if not wanted:
        return Change(remove, add)
    if setting in _BINDINGS:
        former = configuration.run(f"--get-zone-of-{subject}")
        back = remove if former == "no zone" else [f"--zone={former}", f"--change-{subject}"]
        return Change([*zone, f"--change-{subject}"], back)
    if params.timeout and configuration is RUNNING and setting != "icmp_block_inversion":
        add.append(f"--timeout={params.timeout}")
    return Change(add, None if setting in _OPENINGS else remove)


def _plan_zone(configuration: Configuration, zone: str, wanted: bool) -> Change | None:
    if (zone in configuration.run("--get-zones").split()) == wanted:
        return None
    if wanted:
        return Change([f"--new-zone={zone}"])
    path = f"/etc/firewalld/zones/{zone}.xml"
    return Change([f"--delete-zone={zone}"], old_files={path: text} if (text := read_text(path)) else None)


def _forwarding(entries: list[dict[str, Any]]) -> str:
    if len(entries) != 1:
        raise Failure(f"`port_forward` takes one entry, not {len(entries)}", "For more, use a loop.")
    (entry,) = entries
    if unknown := sorted(entry.keys() - set(_FORWARD_KEYS)):
        raise Failure(f"`port_forward` has no key `{unknown[0]}`", f"It takes {', '.join(_FORWARD_KEYS)}.")
    if absent := [key for key in _FORWARD_KEYS[:-1] if not entry.get(key)]:
        raise Failure(f"`port_forward` lacks `{absent[0]}`", "Give it `port`, `proto` and `toport`.")
    return ":".join(f"{key}={entry[key]}" for key in _FORWARD_KEYS if entry.get(key))


def _message(
    params: Params, setting: str | None, configurations: list[Configuration], changed: list[Configuration]
) -> str:
    subject = f"{setting} {params.given[setting]}" if setting else f"zone {params.zone}"
    where = " and the ".join(each.name for each in changed or configurations)
    said = f"{subject} is {'now' if changed else 'already'} {params.state} in the {where} configuration"
    return f"{said}, which firewalld loads when it starts" if OFFLINE in configurations else said
