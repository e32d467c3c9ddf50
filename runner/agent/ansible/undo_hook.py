"""Feeds the undo for a module that knows nothing of it. What its commands and C code write is missed."""

import os
import stat
import sys
from _thread import RLock
from collections.abc import Iterator
from itertools import islice
from typing import Any

from runner.agent.context import Intent, Preserve

_LARGEST_GUESS = 256 * 1024  # A larger file is more likely data that the module only reads, or a disk image.
_MOST_GUESSES = 100
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC

# For each of Python's audit events: where its paths are, where their `dir_fd`s are, and what befalls them.
_EVENTS: dict[str, tuple[tuple[int, int | None, Intent], ...]] = {
    "open": ((0, None, "overwrite"),),
    "os.truncate": ((0, None, "overwrite"),),
    "os.rename": ((0, 2, "remove"), (1, 3, "replace")),
    "os.remove": ((0, 1, "remove"),),
    "os.rmdir": ((0, 1, "remove"),),
    "os.mkdir": ((0, 2, "attributes"),),
    "os.link": ((1, 3, "replace"),),
    "os.symlink": ((1, 2, "replace"),),
    "os.chmod": ((0, 2, "attributes"),),
    "os.chown": ((0, 3, "attributes"),),
    "os.utime": ((0, 3, "attributes"),),
    "os.setxattr": ((0, None, "attributes"),),
    "os.removexattr": ((0, None, "attributes"),),
}


def preserve_named(args: object, preserve: Preserve) -> None:
    """A path in a module's arguments is the best guess at what its commands will change."""
    for path in islice(dict.fromkeys(_paths_in(args)), _MOST_GUESSES):
        try:
            status = os.stat(path)
        except FileNotFoundError:
            preserve(path, "replace")
        except (OSError, ValueError):
            continue
        else:
            if stat.S_ISDIR(status.st_mode):
                preserve(path, "attributes")
            elif stat.S_ISREG(status.st_mode) and status.st_size <= _LARGEST_GUESS:
                preserve(path, "overwrite")


def _paths_in(value: object) -> Iterator[str]:
    if isinstance(value, str) and value.startswith(("/", "~/")) and value.isprintable():
        yield os.path.realpath(os.path.expanduser(value))
    elif isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _paths_in(member)


def watch(preserve: Preserve, ignored: tuple[str, ...]) -> None:
    """From now on, this process preserves each path before changing it, except in `ignored` folders."""
    pid, lock = os.getpid(), RLock()

    def hook(event: str, args: tuple[Any, ...]) -> None:
        if event not in _EVENTS or (event == "open" and not args[2] & _WRITING) or os.getpid() != pid:
            return
        for at, folder_at, intent in _EVENTS[event]:
            path = _whole_path(args[at], None if folder_at is None else args[folder_at])
            if path and not path.startswith(ignored):
                follows_links = intent in ("overwrite", "attributes")
                with lock:
                    for each in dict.fromkeys([path, os.path.realpath(path) if follows_links else path]):
                        preserve(each, intent)

    sys.addaudithook(hook)


def _whole_path(path: Any, folder_fd: int | None) -> str | None:
    """None for a descriptor, which was seen when it was opened, and for a path that the call will refuse."""
    if isinstance(path, int):
        return None
    try:
        name = os.fsdecode(path)
        if not os.path.isabs(name):
            folder = os.getcwd() if folder_fd in (None, -1) else os.readlink(f"/proc/self/fd/{folder_fd}")
            name = os.path.join(folder, name)
        os.lstat(name)
    except FileNotFoundError:
        return name if os.path.isdir(os.path.dirname(name.rstrip("/"))) else None
    except (OSError, ValueError):
        return None
    return name
