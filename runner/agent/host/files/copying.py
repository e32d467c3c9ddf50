"""What `copy` and `template` share with their node half: parameters, and the list of a folder's files."""

import os
import stat
from collections.abc import Iterator
from typing import NamedTuple

from runner.agent.host.files.attributes import DESCRIBED
from runner.agent.host.files.operations import Replacing
from runner.agent.result import Failure
from runner.agent.spec import HostPath, param

PLACED = {
    "dest": "The path on the node.",
    "checksum": "The content's SHA-1.",
    "md5sum": "The content's MD5, if it was written.",
    "backup_file": "The backup's path, if one was made.",
    **DESCRIBED,
}


class CopyParameters(Replacing):
    dest: HostPath = param(
        "The path on the node. In a folder, or after a final `/`, the name is the source's."
    )
    force: bool = param("Replace a file that differs. If false, only a missing one is written.", True)
    follow: bool = param(
        "Write to the file that a symbolic link names, instead of replacing the link.", False
    )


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
    top = os.path.basename(source)
    if top:
        yield Entry.of(top, source)
    # The folders from the top down to here, each with the names that it has yet to give.
    above = [_Folder.of(source, top)]
    while above:
        folder = above[-1]
        if (name := next(folder.names, None)) is None:
            above.pop()
            continue
        member, below = os.path.join(folder.source, name), os.path.join(folder.path, name)
        if stat.S_ISLNK(os.lstat(member).st_mode) and not (follow and _can_follow(member, above)):
            yield Entry(below, stat.S_IFLNK, target=os.readlink(member))
            continue
        yield (entry := Entry.of(below, member))
        if stat.S_ISDIR(entry.kind):
            above.append(_Folder.of(member, below))


class _Folder(NamedTuple):
    source: str
    path: str
    status: os.stat_result
    names: Iterator[str]

    @classmethod
    def of(cls, source: str, path: str) -> "_Folder":
        return cls(source, path, os.stat(source), iter(sorted(os.listdir(source))))


def _can_follow(link: str, above: list[_Folder]) -> bool:
    """A link to nothing, or to a folder that holds it, can only be copied as a link."""
    if not os.path.exists(link):
        return False
    target = os.stat(link)
    return not any(os.path.samestat(target, folder.status) for folder in above)
