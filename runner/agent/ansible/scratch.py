"""A module's private folder. The fork server makes and removes it, so that a killed module leaves none."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from runner.agent.host.user_database import find_user

_PLACES = ("/tmp", "/var/tmp", "/run", "/dev/shm", "/var/lib")
_ROOM = 16 * 1024 * 1024


@contextmanager
def scratch_folder(user: str | None) -> Iterator[str]:
    from tempfile import TemporaryDirectory

    place = max((place for place in _PLACES if os.access(place, os.W_OK)), key=_fitness, default=None)
    with TemporaryDirectory(prefix="kplay-module-", dir=place, ignore_cleanup_errors=True) as folder:
        if user and os.geteuid() == 0 and (owner := find_user(user)):
            os.chown(folder, owner.uid, owner.gid)
        yield folder


def _fitness(place: str) -> tuple[bool, bool]:
    """A task may be there to clear a full disk, and hardened hosts mount /tmp noexec."""
    disk = os.statvfs(place)
    return disk.f_bavail * disk.f_frsize >= _ROOM, not disk.f_flag & getattr(os, "ST_NOEXEC", 0)
