"""What the kernel says of a process: its parent, when it started, and whether it has ended."""

import os
import time


def uptime() -> float:
    """Unlike the time of day, no task can set it."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)


def is_zombie(pid: int) -> bool:
    return _status(pid)[0] == b"Z"


def parent(pid: int) -> int:
    return int(_status(pid)[1])


def start_ticks(pid: int) -> int:
    return int(_status(pid)[19])


def started_at(pid: int) -> float:
    """By the clock."""
    return time.time() - uptime() + started_at_uptime(pid)


def started_at_uptime(pid: int) -> float:
    return start_ticks(pid) / os.sysconf("SC_CLK_TCK")


def _status(pid: int) -> list[bytes]:
    """The fields after the program's name, which may hold anything."""
    with open(f"/proc/{pid}/stat", "rb") as file:
        return file.read().rpartition(b")")[2].split()
