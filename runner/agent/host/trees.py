"""The list of what a folder copy brings, made in the same way on the controller and on a node."""

import os
import stat
from collections.abc import Iterator
from typing import NamedTuple

from runner.agent.result import Failure


class Entry(NamedTuple):
    path: str  # Below the destination.
    kind: int = stat.S_IFREG
    mode: int | None = None
    target: str = ""  # Of a symbolic link.
    secret: bool = False

    @classmethod
    def of(cls, path: str, source: str) -> "Entry":
        mode = os.stat(source).st_mode
        if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):
            raise Failure(f"cannot copy {source}: it is a device, pipe or socket")
        return cls(path, stat.S_IFMT(mode), stat.S_IMODE(mode))


def list_tree(source: str, follow: bool) -> Iterator[Entry]:
    """Parents first, with paths from `dirname(source)`: `a/` gives the content, and `a` the folder too."""
    return _entries(source, os.path.basename(source), follow, ())


def _entries(folder: str, path: str, follow: bool, above: tuple[str, ...]) -> Iterator[Entry]:
    above = (*above, os.path.realpath(folder))
    if path:
        yield Entry.of(path, folder)
    for name in sorted(os.listdir(folder)):
        source, below = os.path.join(folder, name), os.path.join(path, name)
        # A link to nothing, or to a folder that holds it, can only be copied as a link.
        if os.path.islink(source) and not (
            follow and os.path.exists(source) and os.path.realpath(source) not in above
        ):
            yield Entry(below, stat.S_IFLNK, target=os.readlink(source))
        elif os.path.isdir(source):
            yield from _entries(source, below, follow, above)
        else:
            yield Entry.of(below, source)
