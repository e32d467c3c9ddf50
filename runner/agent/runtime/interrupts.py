"""Stopping a module in mid-run, from a signal handler."""

import _signal as signal  # type: ignore[import-not-found]  # `signal` builds enums, which is slow.
import os
from contextlib import suppress

CANCEL: int = signal.SIGUSR1
KILL: int = signal.SIGKILL


class Cancelled(BaseException):
    """Not an Exception, so that no module takes it for an error of its own."""


class _State:
    allowed = False
    deferrals = 0
    pending = False


class _Interruptible:
    def __enter__(self) -> None:
        _State.allowed, _State.pending = True, False

    def __exit__(self, *_: object) -> None:
        _State.allowed = False


class _Uninterrupted:
    def __enter__(self) -> None:
        _State.deferrals += 1

    def __exit__(self, *_: object) -> None:
        _State.deferrals -= 1
        if _State.pending:
            _interrupt()


interruptible = _Interruptible()  # Only code within this is ever cancelled, and at most once.
uninterrupted = _Uninterrupted()  # Within the other, puts a cancel off until the end of the block.


def reset() -> None:
    """Start afresh in a new process."""
    _State.allowed, _State.deferrals, _State.pending = False, 0, False
    signal.signal(CANCEL, _interrupt)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)


def cancel_when_orphaned(limit: float) -> None:
    """Or a task that hangs after its pod has gone would hold the node for ever."""
    parent, period, ticks = os.getppid(), limit / 10, 0

    def tick(*_: object) -> None:
        nonlocal ticks
        ticks += os.getppid() != parent
        if ticks > 10:
            _interrupt()

    signal.signal(signal.SIGALRM, tick)
    signal.setitimer(signal.ITIMER_REAL, period, period)


def exit_on_termination() -> None:
    def leave(*_: object) -> None:
        raise SystemExit("kplay: the agent was told to stop")

    signal.signal(signal.SIGTERM, leave)


def _interrupt(*_: object) -> None:
    _State.pending = _State.allowed and _State.deferrals > 0
    if _State.allowed and not _State.pending:
        _State.allowed = False
        for pid in _commands():
            with suppress(OSError):
                os.kill(pid, KILL)
        raise Cancelled


def _commands() -> list[int]:
    """Our descendants in our session. Daemons have lost their parent, and package managers have left it."""
    children: dict[int, list[int]] = {}
    session = os.getsid(0)
    for name in filter(str.isdigit, os.listdir("/proc") if os.path.isdir("/proc") else ()):
        with suppress(OSError, ValueError), open(f"/proc/{name}/stat", "rb") as file:
            _, parent, _, its_session = file.read().rpartition(b")")[2].split()[:4]
            if int(its_session) == session:
                children.setdefault(int(parent), []).append(int(name))
    found = [os.getpid()]
    for pid in found:
        found += children.get(pid, [])
    return found[1:]
