"""The hold on a node: a lock while an agent runs, and a lease from one Job of a run to the next.

The kernel frees the lock of a dead agent, and a lease runs out, so a dead holder blocks nobody for long.
"""

import fcntl
import os
import time
from contextlib import suppress

from runner.agent.result import Failure
from runner.agent.runtime import forks, state
from runner.agent.runtime.frames import Message, ProtocolError, from_json
from runner.agent.runtime.timing import Timing
from runner.agent.runtime.uplink import Uplink

_POLL = 0.1


class Hold:
    def __init__(self, places: state.Places, run: Message, timing: Timing) -> None:
        self._run = run
        self._timing = timing
        self._lock_path = f"{places.volatile}/hold"
        self._knock_path = f"{places.volatile}/knock"
        self._leases = {
            "NEXT_LINK": f"{places.volatile}/lease.json",
            "REBOOT": f"{places.lasting}/lease.json",
        }
        self._holder = {name: run[name] for name in ("id", "user", "playbook")}
        os.makedirs(places.volatile, 0o700, exist_ok=True)
        self._lock = os.open(self._lock_path, os.O_RDWR | os.O_CREAT, 0o600)
        forks.keep_private(self._lock)

    def take(self, uplink: Uplink) -> None:
        limit = self._run["hold_timeout"]
        deadline, announced = time.monotonic() + limit, ""
        while holder := self._try():
            if time.monotonic() >= deadline or uplink.ended:
                raise Failure(
                    f"the node is held by {holder}, and was not freed within {limit:g} s",
                    "Run again when that run has ended. One that was killed lets go by itself.",
                )
            if holder != announced:
                uplink.send({"type": "progress", "text": f"waiting for {holder}, which holds the node"})
                announced = holder
            if uplink.present:
                with open(self._knock_path, "w"):
                    pass
            uplink.listen(_POLL)

    def _try(self) -> str | None:
        """Take the hold, or say who has it."""
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return _describe(_read(self._lock_path))
        for lease in map(_read, self._leases.values()):
            if lease and lease.get("id") != self._run["id"] and _in_force(lease):
                fcntl.flock(self._lock, fcntl.LOCK_UN)
                return _describe(lease)
        for path in (*self._leases.values(), self._knock_path):
            with suppress(OSError):
                os.unlink(path)
        os.ftruncate(self._lock, 0)
        os.pwrite(self._lock, state.record(self._holder), 0)
        return None

    @property
    def wanted(self) -> bool:
        """Another run is waiting right now."""
        with suppress(OSError):
            return abs(time.time() - os.stat(self._knock_path).st_mtime) < 10 * _POLL
        return False

    def lease(self, parting: str) -> None:
        seconds = self._timing.reboot_lease if parting == "REBOOT" else self._timing.link_lease
        terms = {"boot": this_boot()[0], "from": _uptime(), "seconds": seconds}
        state.write_record(self._leases[parting], self._holder | terms)

    def release(self) -> None:
        fcntl.flock(self._lock, fcntl.LOCK_UN)


def _read(path: str) -> Message:
    with suppress(OSError, ProtocolError), open(path, "rb") as file:
        return from_json(file.read())
    return {}


def _describe(holder: Message) -> str:
    return f"run {holder.get('id')} of {holder.get('user')} ({holder.get('playbook')})" if holder else "a run"


def _uptime() -> float:
    """Unlike the time of day, no task can set it."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)


def this_boot() -> tuple[str, float]:
    """A name for this boot, and the uptime at which it began. A node may share a kernel that stays up."""
    ticks = int(state.read("/proc/1/stat").rpartition(")")[2].split()[19])
    return f"{state.read('/proc/sys/kernel/random/boot_id').strip()}/{ticks}", ticks / os.sysconf(
        "SC_CLK_TCK"
    )


def _in_force(lease: Message) -> bool:
    boot, booted_at = this_boot()
    try:
        return bool(_uptime() < (lease["from"] if lease["boot"] == boot else booted_at) + lease["seconds"])
    except (KeyError, TypeError):
        return False
