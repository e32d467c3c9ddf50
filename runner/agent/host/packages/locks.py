"""Finds out whether a package manager is at work, without taking its locks."""

import fcntl
import os
import struct
import time

from runner.agent import progress
from runner.agent.host import processes
from runner.agent.result import Failure

DEFAULT_TIMEOUT = 60

_POLL = 0.2
_FLOCK = struct.Struct("hhqqi4x")  # type, whence, start, length, pid
_LOCKED_FILES = (
    "/var/lib/dpkg/lock-frontend",
    "/var/lib/dpkg/lock",
    "/var/lib/apt/lists/lock",
    "/var/cache/apt/archives/lock",
    "/var/lib/rpm/.rpm.lock",
    "/usr/lib/sysimage/rpm/.rpm.lock",
    "/run/dnf/rpmtransaction.lock",
    "/run/.tdnf-instance-lockfile",
)
_PID_FILES = (
    "/run/zypp.pid",
    "/run/yum.pid",
    "/var/lib/dnf/rpmdb_lock.pid",
    "/var/cache/dnf/metadata_lock.pid",
    "/var/cache/dnf/download_lock.pid",
)


def wait_until_idle(timeout: float) -> None:
    """Return once no package manager is running. After `timeout` seconds, fail and name it."""
    deadline = time.monotonic() + timeout
    announced: set[int] = set()
    while held := _held_lock():
        path, pid = held
        if time.monotonic() >= deadline:
            raise Failure(
                f"{_describe(pid)} still holds the package lock {path} after {timeout:g} s",
                "Let it finish, or allow a longer wait. Do not remove the lock file.",
            )
        if pid not in announced:
            announced.add(pid)
            progress.say(f"waiting for {_describe(pid)}, which holds the package lock {path}")
        time.sleep(_POLL)


def is_idle() -> bool:
    return _held_lock() is None


def _held_lock() -> tuple[str, int] | None:
    for paths, holder in ((_LOCKED_FILES, _lock_holder), (_PID_FILES, _pid_file_holder)):
        for path in paths:
            try:
                if (pid := holder(path)) is not None:
                    return path, pid
            except (FileNotFoundError, ProcessLookupError, PermissionError):
                continue  # Another family's lock, a holder that has gone, or a task that is not root's.
    return None


def _lock_holder(path: str) -> int | None:
    with open(path, "rb") as file:
        answer = fcntl.fcntl(file, fcntl.F_GETLK, _FLOCK.pack(fcntl.F_WRLCK, os.SEEK_SET, 0, 0, 0))
    kind, *_, pid = _FLOCK.unpack(answer)
    return None if kind == fcntl.F_UNLCK else int(pid)


def _pid_file_holder(path: str) -> int | None:
    with open(path, "rb") as file:
        word, written = file.read().strip(), os.fstat(file.fileno()).st_mtime
    if not word.isdigit():
        return None
    pid = int(word)
    # A process that is younger than the file only inherited the number.
    return pid if not processes.is_zombie(pid) and processes.started_at(pid) <= written + 1 else None


def _describe(pid: int) -> str:
    try:
        with open(f"/proc/{pid}/comm", errors="replace") as file:
            return f"`{file.read().strip()}` (process {pid})"
    except OSError:
        return "another process"
