"""The hold on a node: a lock while an agent runs, and a lease from one Job of a run to the next.

The kernel frees the lock of a dead agent, and a lease runs out, so a dead holder blocks nobody for long.
"""

import fcntl
import os
import time
from contextlib import suppress

from runner.agent.host import processes
from runner.agent.process import forks
from runner.agent.process.controller_link import ControllerLink
from runner.agent.protocol.frames import Message
from runner.agent.protocol.timing import Timing
from runner.agent.result import Failure
from runner.agent.state import storage

_POLL = 0.1


def waiting_for(holder: str) -> str:
    return f"waiting for {holder}, which holds the node"


def not_freed(holder: str, seconds: float) -> tuple[str, str]:
    """The cause and the remedy."""
    return (
        f"the node is held by {holder}, and was not freed within {seconds:g} s",
        "Run again when that run has ended. One that was killed lets go by itself.",
    )


class Hold:
    def __init__(self, dirs: storage.StateDirs, run: Message, timing: Timing) -> None:
        self.taken = False
        self._run = run
        self._timing = timing
        self._folder = dirs.volatile
        self._lock_path = f"{dirs.volatile}/hold"
        self._knock_path = f"{dirs.volatile}/knock"
        self._leases = {
            "NEXT_JOB": f"{dirs.volatile}/lease.json",
            "REBOOT": f"{dirs.lasting}/lease.json",
        }
        self._holder = {name: run[name] for name in ("id", "user", "playbook")}
        self._lock: int | None = None

    def take(self, controller: ControllerLink, seconds: float, dead_run: str | None = None) -> Message | None:
        """Returns who holds the node if it is not freed in time. The lease of `dead_run` is passed over."""
        deadline = time.monotonic() + seconds
        while holder := self._try(dead_run):
            if time.monotonic() >= deadline or controller.ended or controller.halted:
                return holder
            if controller.present:
                with suppress(OSError), open(self._knock_path, "w"):
                    pass
            controller.listen(_POLL)
        self.taken = True
        return None

    def _try(self, dead_run: str | None) -> Message | None:
        lock = self._open()
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return {"holder": _describe(storage.read_record(self._lock_path))}
        for lease in map(storage.read_record, self._leases.values()):
            if lease.get("id") not in (self._run["id"], dead_run) and (age := _age(lease)) is not None:
                fcntl.flock(lock, fcntl.LOCK_UN)
                # The controller can look for that run's Jobs, and so tell a long wait from a killed run.
                overdue = age > self._timing.job_lease and "namespace" in lease
                jobs = {"overdue": [lease["namespace"], lease["id"]]} if overdue else {}
                return {"holder": _describe(lease), **jobs}
        for path in (*self._leases.values(), self._knock_path):
            with suppress(OSError):
                os.unlink(path)
        with suppress(OSError):  # The lock is the hold. With no room for a name, others wait for "a run".
            os.ftruncate(lock, 0)
            os.pwrite(lock, storage.record(self._holder), 0)
        return None

    def _open(self) -> int:
        if self._lock is None:
            try:
                os.makedirs(self._folder, 0o700, exist_ok=True)
                self._lock = os.open(self._lock_path, os.O_RDWR | os.O_CREAT, 0o600)
            except OSError as error:
                raise Failure(
                    f"cannot take the hold on the node: {error.filename}: {error.strerror}",
                    f"Make room in {self._folder}, or make it writable. A reboot empties it.",
                ) from None
            forks.keep_private(self._lock)
        return self._lock

    def is_locked(self) -> bool:
        with suppress(OSError), open(self._lock_path, "rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False

    def holder(self) -> str | None:
        """For an agent that takes no hold itself."""
        if self.is_locked():
            return _describe(storage.read_record(self._lock_path))
        leases = map(storage.read_record, self._leases.values())
        return next((_describe(lease) for lease in leases if _age(lease) is not None), None)

    @property
    def wanted(self) -> bool:
        """Another run is waiting right now."""
        with suppress(OSError):
            return abs(time.time() - os.stat(self._knock_path).st_mtime) < 10 * _POLL
        return False

    def lease(self, close_reason: str, wait: Message) -> None:
        """`wait` has the `seconds` that the next Job may take to start, and its `namespace`."""
        terms = {"boot": this_boot()[0], "from": processes.uptime(), "seconds": self._timing.reboot_lease}
        if close_reason == "NEXT_JOB":
            terms |= wait | {"seconds": self._timing.job_lease + wait.get("seconds", 0)}
        try:
            storage.write_record(self._leases[close_reason], self._holder | terms)
        except OSError:
            if close_reason == "REBOOT":
                raise
            storage.write_record(self._leases["REBOOT"], self._holder | terms)  # Both are read alike.

    def release(self) -> None:
        fcntl.flock(self._open(), fcntl.LOCK_UN)
        self.taken = False


def _describe(holder: Message) -> str:
    return f"run {holder.get('id')} of {holder.get('user')} ({holder.get('playbook')})" if holder else "a run"


def this_boot() -> tuple[str, float]:
    """A name for this boot, and the uptime at which it began. A node may share a kernel that stays up."""
    boot_id = storage.read("/proc/sys/kernel/random/boot_id").strip()
    return f"{boot_id}/{processes.start_ticks(1)}", processes.started_at_uptime(1)


def _age(lease: Message) -> float | None:
    """None unless it is in force."""
    if not lease:
        return None
    boot, booted_at = this_boot()
    try:
        age = float(processes.uptime() - (lease["from"] if lease["boot"] == boot else booted_at))
        return age if age < lease["seconds"] else None
    except (KeyError, TypeError):
        return None
