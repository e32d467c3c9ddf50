"""The slow lookups: commands on the controller, and URLs."""

import math
import os
import signal
import subprocess
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from runner.template.blocking import in_thread
from runner.template.scope import Scope
from runner.template.values import to_text


def _output(scope: Scope, command: Any) -> str:
    scope.reads_outside("a command")
    folder = scope.get("playbook_dir")
    started: list[subprocess.Popen[bytes]] = []

    def run() -> tuple[bytes, bytes]:
        streams: dict[str, Any] = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
        }
        started.append(subprocess.Popen(str(command), shell=True, cwd=folder, **streams))
        return started[0].communicate()

    try:
        output, errors = in_thread(run)
    finally:
        if started and started[0].poll() is None:
            _kill_with_children(started[0].pid)
    if code := started[0].returncode:
        reason = to_text(errors).strip()[-500:]
        raise ValueError(f"`{command}` exited with {code}" + (f": {reason}" if reason else ""))
    return to_text(output)


def _kill_with_children(pid: int) -> None:
    """The command has no process group of its own, in which it could not ask for a passphrase."""
    with suppress(OSError):
        children = " ".join(path.read_text() for path in Path("/proc").glob(f"{pid}/task/*/children"))
        os.kill(pid, signal.SIGKILL)
        for child in children.split():
            _kill_with_children(int(child))


def pipe(scope: Scope, terms: list[Any]) -> list[Any]:
    return [_output(scope, command).rstrip() for command in terms]


def lines(scope: Scope, terms: list[Any]) -> list[Any]:
    return [line for command in terms for line in _output(scope, command).splitlines()]


def url(
    scope: Scope,
    terms: list[Any],
    *,
    split_lines: bool = True,
    username: str | None = None,
    password: str | None = None,
    headers: dict[str, Any] | None = None,
    force: bool = False,
    force_basic_auth: bool = False,
    follow_redirects: str = "urllib2",
    http_agent: str = "ansible-httpget",
    timeout: float = 10,
    validate_certs: bool = True,
    ca_path: str | None = None,
    ciphers: list[str] | None = None,
    unix_socket: str | None = None,
    unredirected_headers: list[str] | None = None,
    use_netrc: bool = True,
    use_proxy: bool = True,
) -> list[Any]:
    scope.reads_outside("a URL")
    from runner.agent.host.http.client import request
    from runner.agent.host.http.options import HttpOptions, without_password

    options = HttpOptions.parse(
        {
            "url_username": username,
            "url_password": password,
            "headers": ({"Cache-Control": "no-cache"} if force else {}) | (headers or {}),
            "force_basic_auth": force_basic_auth,
            "http_agent": http_agent,
            "timeout": math.ceil(float(timeout)),
            "validate_certs": validate_certs,
            "ciphers": ciphers,
            "unredirected_headers": unredirected_headers or [],
            "use_netrc": use_netrc,
            "use_proxy": use_proxy,
        }
    )

    def fetch(address: str) -> str:
        with request(
            address, options, follow_redirects=follow_redirects, ca_path=ca_path, unix_socket=unix_socket
        ) as response:
            if response.status >= 300:
                raise ValueError(f"{without_password(address)} answered: {response.message}")
            return to_text(response.read())

    texts = [in_thread(partial(fetch, address)) for address in terms]
    return [line for text in texts for line in text.splitlines()] if split_lines else texts


LOOKUPS: dict[str, Any] = {"lines": lines, "pipe": pipe, "url": url}
