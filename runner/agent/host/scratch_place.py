"""Where on the host a task's temporary files go."""

import os

_PLACES = ("/tmp", "/var/tmp", "/run", "/dev/shm", "/var/lib")
_ROOM = 16 * 1024 * 1024


def scratch_place() -> str | None:
    return max((place for place in _PLACES if os.access(place, os.W_OK)), key=_fitness, default=None)


def _fitness(place: str) -> tuple[bool, bool]:
    """A task may be there to clear a full disk, and hardened hosts mount /tmp noexec."""
    disk = os.statvfs(place)
    return disk.f_bavail * disk.f_frsize >= _ROOM, not disk.f_flag & getattr(os, "ST_NOEXEC", 0)
