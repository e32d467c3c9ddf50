"""The kernel's mount table, and the escapes that it shares with fstab."""

import re
from typing import NamedTuple


class Mount(NamedTuple):
    device: str  # major:minor
    root: str  # The folder of the file system that shows here: "/" unless this is a bind mount.
    path: str
    fstype: str
    source: str


def unescape(field: str) -> str:
    return re.sub(r"\\([0-3][0-7]{2})", lambda code: chr(int(code[1], 8)), field) if "\\" in field else field


def escape(field: str) -> str:
    return re.sub(r"[\\ \t\n&]", lambda character: f"\\{ord(character[0]):03o}", field)


def mounted() -> list[Mount]:
    """Oldest first, so the last one at a path is the one that shows. No mount is touched."""
    found = []
    with open("/proc/self/mountinfo", encoding="utf-8", errors="surrogateescape", newline="\n") as table:
        for line in table:
            place, system = (half.split(" ") for half in line.split(" - ", 1))
            found.append(Mount(*map(unescape, (*place[2:5], *system[:2]))))
    return found
