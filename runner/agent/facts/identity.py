"""Who and what the host is: its names, kernel, Python and user."""

import json
import os
import re
import sys
from functools import cache
from typing import Any

from runner.agent.facts.sources import Facts, Gathering, read, within
from runner.agent.host.commands import run, which
from runner.agent.host.user_database import find_user

# In Ansible's order.
_PYTHONS = (*(f"python3.{minor}" for minor in range(13, 7, -1)), "/usr/bin/python3", "python3")


def platform(gathering: Gathering) -> Facts:
    uname = os.uname()
    bits = "64" if sys.maxsize > 2**32 else "32"
    architecture = re.sub(r"^i[3-6]86$", "i386", uname.machine)
    facts = {
        "system": uname.sysname,
        "kernel": uname.release,
        "kernel_version": uname.version,
        "machine": uname.machine,
        "architecture": architecture,
        "userspace_bits": bits,
        "python_version": ".".join(map(str, _interpreter()[1][:3])),
        **names(uname.nodename, gathering.timeout),
    }
    if architecture in ("x86_64", "i386"):
        facts["userspace_architecture"] = "x86_64" if bits == "64" else "i386"
    if machine_id := read("/var/lib/dbus/machine-id") or read("/etc/machine-id"):
        facts["machine_id"] = machine_id
    return facts


def python(gathering: Gathering) -> Facts:
    executable, version = _interpreter()
    return {
        "python": {
            "executable": executable,
            "has_sslcontext": True,
            "type": "cpython",
            "version": dict(zip(("major", "minor", "micro", "releaselevel", "serial"), version, strict=True)),
            "version_info": version,
        }
    }


def user(gathering: Gathering) -> Facts:
    facts: Facts = {
        "real_user_id": os.getuid(),
        "effective_user_id": os.geteuid(),
        "real_group_id": os.getgid(),
        "effective_group_id": os.getegid(),
    }
    if account := find_user(os.getuid()):
        names = ("user_id", "user_uid", "user_gid", "user_gecos", "user_dir", "user_shell")
        facts |= zip(names, account, strict=True)
    return facts


def env(gathering: Gathering) -> Facts:
    return {"env": {"PWD": os.getcwd(), **os.environ}}  # A login shell would have set PWD.


def names_in_hosts(hosts: str, name: str) -> list[str]:
    """What a lookup of `name`, and then of its address, finds in the text of /etc/hosts."""
    rows = [row for line in hosts.splitlines() if len(row := line.partition("#")[0].split()) > 1]
    address = next((row[0] for row in rows if name.lower() in map(str.lower, row[1:])), None)
    return next((row[1:] for row in rows if row[0] == address), [])


def names(nodename: str, timeout: float) -> Facts:
    known = names_in_hosts(read("/etc/hosts"), nodename)
    if not known and (getent := which("getent")):
        known = within(timeout, [lambda: _names_by_resolver(getent, nodename)])[0]
    known = known or [nodename]
    fqdn = next((name for name in known if "." in name), known[0])
    return {
        "nodename": nodename,
        "hostname": nodename.partition(".")[0],
        "fqdn": fqdn,
        "domain": fqdn.partition(".")[2],
    }


def _names_by_resolver(getent: str, name: str) -> list[str]:
    address = run([getent, "ahosts", name]).stdout.split()[:1]
    return run([getent, "hosts", *address]).stdout.partition("\n")[0].split()[1:] if address else []


def _interpreter() -> tuple[str, list[Any]]:
    """Roles pick package names by the Python version, so a host without one reports the agent's."""
    for path in filter(None, map(which, _PYTHONS)):
        if version := _version_of(path, os.stat(path).st_ctime_ns):
            return path, version
    return "/usr/bin/python3", list(sys.version_info)


@cache
def _version_of(path: str, installed_at: int) -> list[Any]:
    done = run([path, "-ISc", "import sys; print(list(sys.version_info))"])
    return [] if done.rc else list(json.loads(done.stdout.replace("'", '"')))
