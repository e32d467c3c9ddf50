"""Give network ports an SELinux type, so that a confined service may use them. The change lasts."""

import re
from typing import Literal

from runner.agent.context import Context
from runner.agent.host.selinux_policy import PolicyParameters, PolicyStore
from runner.agent.result import Failure, Result
from runner.agent.spec import param
from runner.agent.traits import Traits

TRAITS = Traits(collection="community.general")
EXAMPLE = """
- name: Let sshd listen on 2222
  seport:
    ports: 2222
    proto: tcp
    setype: ssh_port_t
"""
RETURNS = {"ports": "As asked.", "proto": "As asked.", "setype": "As asked.", "state": "As asked."}

_FILE = "ports.local"
_LINE = re.compile(r"\s*portcon\s+(\w+)\s+(\d+)(?:\s*-\s*(\d+))?\s+\w+:\w+:")

Ports = tuple[str, int, int]  # A protocol, and the first and last of a range.


class Params(PolicyParameters):
    ports: list[str] = param("Ports, or ranges such as `30000-32767`.")
    proto: Literal["tcp", "udp", "dccp", "sctp"] = param("The protocol.")
    setype: str = param("The type, such as `http_port_t`.")
    state: Literal["present", "absent"] = param("Whether the ports have that type.", "present")
    local: bool = param("Go by local settings alone, and not by what the policy itself defines.", False)
    reload: bool = param("Load the new policy into the kernel.", True)


def run(params: Params, context: Context) -> Result:
    wanted = [_parse(params.proto, text) for text in params.ports]
    store = PolicyStore(params)
    lines = store.lines(_FILE)
    for ports in wanted:
        lines = (_with if params.state == "present" else _without)(store, params, lines, ports)
    result = store.save(context, _FILE, lines, params.reload)
    result.values |= {name: getattr(params, name) for name in RETURNS}
    return result


def _parse(proto: str, text: str) -> Ports:
    if found := re.fullmatch(r"\s*([0-9]{1,5})(?:\s*-\s*([0-9]{1,5}))?\s*", text):
        low, high = int(found[1]), int(found[2] or found[1])
        if 0 < low <= high <= 65535:
            return proto, low, high
    raise Failure(f"{text!r} is no port or range of ports", "Write 8080 or 8080-8090, from 1 to 65535.")


def _with(store: PolicyStore, params: Params, lines: list[str], ports: Ports) -> list[str]:
    current = _local_type(lines, ports)
    if current == params.setype:
        return lines
    if not (current or params.local):
        current = _policy_type(store, ports)
    if current and store.actual_type(current) == store.actual_type(params.setype):
        return lines
    store.require_type(params.setype, "port", "port_type")
    proto, low, high = ports
    numbers = low if low == high else f"{low} - {high}"
    return [*_others(lines, ports), f"portcon {proto} {numbers} system_u:object_r:{params.setype}:s0"]


def _without(store: PolicyStore, params: Params, lines: list[str], ports: Ports) -> list[str]:
    setype = store.actual_type(params.setype)
    if current := _local_type(lines, ports):
        return _others(lines, ports) if store.actual_type(current) == setype else lines
    if not params.local and _policy_type(store, ports) == setype:
        proto, low, high = ports
        numbers = low if low == high else f"{low}-{high}"
        raise Failure(
            f"the policy itself gives {numbers}/{proto} that type, and only a local setting can be removed",
            "Give it another type, or set `local: true` to remove only local settings.",
        )
    return lines


def _ports_of(line: str) -> Ports | None:
    found = _LINE.match(line)
    return (found[1], int(found[2]), int(found[3] or found[2])) if found else None


def _others(lines: list[str], ports: Ports) -> list[str]:
    return [line for line in lines if _ports_of(line) != ports]


def _local_type(lines: list[str], ports: Ports) -> str | None:
    return next((line.split(":")[2].strip() for line in lines if _ports_of(line) == ports), None)


def _policy_type(store: PolicyStore, ports: Ports) -> str | None:
    """From `(portcon tcp 80 (USER ROLE TYPE ...))`, where a range is `(8080 8090)`."""
    for proto, *words in store.statements("portcon"):
        numbers = [int(word) for word in words[:2] if word.isdecimal()]
        if numbers and (proto, numbers[0], numbers[-1]) == ports and len(words) > len(numbers) + 2:
            return words[len(numbers) + 2]
    return None
