"""Child processes of the agent's own."""

import os
from collections.abc import Callable

_private: list[int] = []


def keep_private(*fds: int) -> None:
    """No fork gets these, so that a lock or a pipe ends with the process that owns it."""
    _private.extend(fds)


def close_private(fd: int) -> None:
    _private.remove(fd)
    os.close(fd)


def fork(main: Callable[[], object]) -> int:
    """Run `main` in a child that has a session of its own."""
    if pid := os.fork():
        return pid
    try:
        os.setsid()
        while _private:
            os.close(_private.pop())
        main()
        os._exit(0)
    finally:
        os._exit(1)


def ending(status: int) -> str:
    code = os.waitstatus_to_exitcode(status)
    return f"was killed by signal {-code}" if code < 0 else f"exited with status {code}"
