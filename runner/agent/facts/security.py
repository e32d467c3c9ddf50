"""Security modules, capabilities and host keys."""

import os
import re

from runner.agent.facts.sources import Facts, Gathering, read
from runner.agent.host.commands import run, which
from runner.agent.host.os_release import parse_release

_SELINUX = "/sys/fs/selinux"


def apparmor(gathering: Gathering) -> Facts:
    return {
        "apparmor": {"status": "enabled" if os.path.exists("/sys/kernel/security/apparmor") else "disabled"}
    }


def fips(gathering: Gathering) -> Facts:
    return {"fips": read("/proc/sys/crypto/fips_enabled") == "1"}


def selinux(gathering: Gathering) -> Facts:
    state: Facts = {"status": "disabled"}
    config = parse_release(read("/etc/selinux/config"))
    if config and (enforce := read(f"{_SELINUX}/enforce")):
        state = {
            "status": "enabled",
            "mode": "enforcing" if enforce == "1" else "permissive",
            "config_mode": config.get("SELINUX", "unknown"),
            "type": config.get("SELINUXTYPE", "unknown"),
            "policyvers": int(read(f"{_SELINUX}/policyvers") or 0),
        }
    return {"selinux": state, "selinux_python_present": True}


def caps(gathering: Gathering) -> Facts:
    enforced: str = "N/A"
    held: str | list[str] = "N/A"
    capsh = which("capsh")
    if current := capsh and re.search(r"^Current:(.*)", run([capsh, "--print"]).stdout, re.MULTILINE):
        unlimited = current[1].strip() == "=ep"
        enforced = str(not unlimited)
        held = [] if unlimited else [word.strip() for word in current[1].split("=")[1].split(",")]
    return {"system_capabilities_enforced": enforced, "system_capabilities": held}


def ssh_pub_keys(gathering: Gathering) -> Facts:
    facts = {}
    for algorithm in ("dsa", "rsa", "ecdsa", "ed25519"):
        words = read(f"/etc/ssh/ssh_host_{algorithm}_key.pub").split()
        if len(words) > 1:
            facts[f"ssh_host_key_{algorithm}_public_keytype"] = words[0]
            facts[f"ssh_host_key_{algorithm}_public"] = words[1]
    return facts
