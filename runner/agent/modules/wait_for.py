"""Wait on the node for a port, a file, some text in either, or just for a time.

Check mode skips it.
"""

import os
import re
import socket
import time
from contextlib import suppress
from typing import Any, Literal

from runner.agent.context import Context
from runner.agent.host.connections import TCP_STATES, connections
from runner.agent.host.files.attributes import describe
from runner.agent.result import Failure, Result, cannot_predict
from runner.agent.spec import HostPath, Parameters, exclusive, param, required_if

EXAMPLE = """
- name: Wait for the kubelet
  wait_for:
    port: 10250
    timeout: 60
"""
RETURNS = {
    "elapsed": "The seconds that it waited.",
    "match_groups": "The groups of `search_regex`, as a list.",
    "match_groupdict": "Its named groups.",
}

_KEPT_OF_A_STREAM = 1024 * 1024

Pattern = re.Pattern[bytes] | None
Found = tuple[list[bytes | None], dict[str, Any]]  # A match's groups, by number and by name.


class Params(Parameters):
    host: str = param("The address to connect to, from the node.", "127.0.0.1")
    port: int | None = param("The TCP port.", None)
    path: HostPath | None = param("The file.", None)
    search_regex: str | None = param("Text that the file must hold or the port must send.", None)
    state: Literal["started", "present", "stopped", "absent", "drained"] = param(
        "`started` and `present` wait for it to be there, `stopped` and `absent` for it to go, "
        "and `drained` for the port to have no connections.",
        "started",
    )
    timeout: int = param("Seconds until it fails. With no port or path, it sleeps that long.", 300)
    delay: int = param("Seconds before the first look.", 0)
    sleep: int = param("Seconds between looks.", 1)
    connect_timeout: int = param("Seconds for each attempt to connect.", 5)
    active_connection_states: list[str] = param(
        "The TCP states that count as connections for `drained`.",
        ["ESTABLISHED", "FIN_WAIT1", "FIN_WAIT2", "SYN_RECV", "SYN_SENT", "TIME_WAIT"],
    )
    exclude_hosts: list[str] = param("Peers whose connections do not count for `drained`.", [])
    msg: str | None = param("The message to fail with.", None)

    rules = (exclusive("port", "path"), required_if("state", "drained", "port"))


def run(params: Params, context: Context) -> Result:
    pattern = _validate(params)
    if context.check:
        return cannot_predict("`wait_for` does not wait in check mode")
    start = time.monotonic()
    time.sleep(params.delay)
    if params.port or params.path:
        groups, named = _wait(params, pattern, start)
    else:
        groups, named = [], {}
        time.sleep(params.timeout)
    result = Result(
        elapsed=int(time.monotonic() - start),
        match_groups=[_text(group) for group in groups],
        match_groupdict={name: _text(group) for name, group in named.items()},
        **{name: getattr(params, name) for name in ("state", "port", "path", "search_regex")},
    )
    result.values |= describe(params.path) if params.path else {}
    return result


def _text(group: bytes | None) -> str | None:
    return None if group is None else group.decode(errors="surrogateescape")


def _validate(params: Params) -> Pattern:
    if params.path and params.state == "stopped":
        raise Failure("`state: stopped` is for a port", "Use `absent` for a path.")
    if params.exclude_hosts and params.state != "drained":
        raise Failure("`exclude_hosts` needs `state: drained`")
    times = params.timeout, params.delay, params.sleep, params.connect_timeout
    if not 0 <= (params.port or 0) <= 65535 or min(times) < 0:
        raise Failure("`port` must be at most 65535, and no number may be negative")
    for host in (params.host, *params.exclude_hosts) if params.port else ():
        try:
            host.encode("idna")
        except UnicodeError:
            raise Failure(f"{host!r} is not a host name: a part of it is empty or too long") from None
    if unknown := set(params.active_connection_states) - set(TCP_STATES.split()):
        raise Failure(f"unknown TCP state {', '.join(sorted(unknown))}", f"Choose among {TCP_STATES}.")
    try:
        return re.compile(os.fsencode(params.search_regex), re.MULTILINE) if params.search_regex else None
    except re.error as error:
        raise Failure(f"`search_regex` is not a regular expression: {error}") from None


def _wait(params: Params, pattern: Pattern, start: float) -> Found:
    deadline = start + params.timeout
    wanted = params.state in ("started", "present")
    while True:
        if params.state == "drained":
            found: Found | None = ([], {}) if _has_connections(params) else None
        elif params.path:
            found = _look_at_file(params.path, pattern)
        else:
            found = _look_at_port(params, pattern if wanted else None, deadline)
        if (found is not None) == wanted:
            return found or ([], {})
        if (left := deadline - time.monotonic()) <= 0:
            raise Failure(params.msg or _timeout_message(params), elapsed=int(time.monotonic() - start))
        time.sleep(min(max(params.sleep, 0.05), left))


def _timeout_message(params: Params) -> str:
    """Playbooks match these words."""
    place = params.path or f"{params.host}:{params.port}"
    if params.state == "drained":
        return f"Timeout when waiting for {place} to drain"
    if params.state in ("stopped", "absent"):
        return f"Timeout when waiting for {place} to {'be absent' if params.path else 'stop'}."
    if params.search_regex:
        return f"Timeout when waiting for search string {params.search_regex} in {place}"
    return f"Timeout when waiting for {'file ' if params.path else ''}{place}"


def _search(pattern: re.Pattern[bytes], data: Any) -> Found | None:
    match = pattern.search(data)
    return (list(match.groups()), match.groupdict()) if match else None


def _look_at_file(path: str, pattern: Pattern) -> Found | None:
    if not pattern:
        return ([], {}) if os.path.exists(path) else None
    import mmap

    with suppress(FileNotFoundError), open(path, "rb") as file:
        try:
            content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)  # A log may be larger than memory.
        except (OSError, ValueError):  # An empty file, or one in /proc or /sys.
            return _search(pattern, file.read())
        with content:
            return _search(pattern, content)
    return None


def _look_at_port(params: Params, pattern: Pattern, deadline: float) -> Found | None:
    def left() -> float:
        return max(deadline - time.monotonic(), 0.1)

    address = (params.host, params.port or 0)
    with (
        suppress(OSError),
        socket.create_connection(address, min(params.connect_timeout, left()) or left()) as peer,
    ):
        if not pattern:
            return [], {}
        received = b""
        peer.settimeout(left())
        while chunk := peer.recv(65536):
            received = received[-_KEPT_OF_A_STREAM:] + chunk
            if (found := _search(pattern, received)) or time.monotonic() > deadline:
                return found
            peer.settimeout(left())
    return None


def _addresses(host: str) -> set[str]:
    try:
        return {str(found[4][0]) for found in socket.getaddrinfo(host, None)}
    except socket.gaierror as error:
        raise Failure(f"cannot resolve {host}: {error.strerror}") from None


def _has_connections(params: Params) -> bool:
    ours = _addresses(params.host)
    excluded = {address for host in params.exclude_hosts for address in _addresses(host)}
    return any(
        each.local[1] == params.port
        and (each.local[0] in ours or ours & {"0.0.0.0", "::"})
        and each.state in params.active_connection_states
        and each.remote[0] not in excluded
        for each in connections()
    )
