"""List the node's services and their states, as the fact `services`."""

import os
from collections.abc import Iterator

from runner.agent.context import Context
from runner.agent.host.services.systemd import systemctl
from runner.agent.host.services.unit import complaint, require_systemd
from runner.agent.result import Failure, Result
from runner.agent.spec import Parameters
from runner.agent.traits import Traits

TRAITS = Traits(brings_facts=True)

EXAMPLE = """
- name: See which services there are
  service_facts:
"""
RETURNS = {"ansible_facts": "`services`: the `name`, `state`, `status` and `source` of each, by name."}

_TROUBLES = ("not-found", "masked", "failed")


class Params(Parameters):
    pass


def run(params: Params, context: Context) -> Result:
    require_systemd()
    states, statuses = {}, {}
    for name, *columns in _table("list-units", "--all", "--plain"):
        _, active, sub = columns[:3]
        states[name] = "running" if sub == "running" else "stopped"
        statuses[name] = next((word for word in columns[:3] if word in _TROUBLES), active)
    files = {name: file_state for name, file_state, *_ in _table("list-unit-files")}
    states |= _active_states([name for name in files if name not in states])
    statuses |= {name: state for name, state in files.items() if statuses.get(name) not in _TROUBLES}

    services = {
        name: {"name": name, "state": state, "status": statuses[name], "source": "systemd"}
        for name, state in states.items()
    }
    for name in _init_scripts():
        running = states.get(f"{name}.service") in ("running", "active")
        services[name] = {"name": name, "state": "running" if running else "stopped", "source": "sysv"}
    return Result(facts={"services": services})


def _table(*words: str) -> list[list[str]]:
    done = systemctl(*words, "--type=service", "--no-legend", "--full")
    if done.rc:
        raise Failure(f"cannot list the services: {complaint(done)}")
    return [line.split() for line in done.stdout.splitlines() if line.strip()]


def _active_states(names: list[str]) -> dict[str, str]:
    """The states of units that are not loaded, or are aliases. A template has none."""
    asked = [name for name in names if "@." not in name]
    answers = systemctl("is-active", "--", *asked).stdout.split() if asked else []
    return dict.fromkeys(names, "unknown") | dict(zip(asked, answers, strict=False))


def _init_scripts() -> Iterator[str]:
    if os.path.isdir("/etc/init.d"):
        for entry in os.scandir("/etc/init.d"):
            if entry.is_file() and os.access(entry, os.X_OK):
                yield entry.name
