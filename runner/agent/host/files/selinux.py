"""SELinux labels, through the extended attribute that holds them."""

import os
from collections.abc import Sequence

from runner.agent.host import commands

XATTR = "security.selinux"
_SWITCH = "/sys/fs/selinux/enforce"


def enabled() -> bool:
    return os.path.exists(_SWITCH)


def read_label(path: str) -> str | None:
    try:
        return os.getxattr(path, XATTR, follow_symlinks=False).rstrip(b"\0").decode()
    except OSError:
        return None


def write_label(path: str, label: str) -> None:
    os.setxattr(path, XATTR, label.encode() + b"\0", follow_symlinks=False)


def default_label(path: str) -> str | None:
    """What the policy says of this path, if the host has the program that tells."""
    program = commands.which("matchpathcon")
    label = commands.run([program, "-n", os.path.abspath(path)]).stdout.strip() if program else ""
    return label if ":" in label else None


def resolve_label(path: str, current: str, parts: Sequence[str | None]) -> str:
    """`current` with its user, role, type and level replaced by those of `parts` that are set."""
    default = ((default_label(path) if "_default" in parts else None) or current).split(":", 3)
    return ":".join(
        by_policy if wanted == "_default" else wanted or now
        for now, by_policy, wanted in zip(current.split(":", 3), default, parts, strict=False)
    )
