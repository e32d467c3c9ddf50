"""What `stat` and `find` tell about a file."""

import os
import stat
from typing import Any, Literal

from runner.agent.host.files.modes import octal

Algorithm = Literal["md5", "sha1", "sha224", "sha256", "sha384", "sha512"]

_KINDS = {
    "isdir": stat.S_IFDIR,
    "ischr": stat.S_IFCHR,
    "isblk": stat.S_IFBLK,
    "isreg": stat.S_IFREG,
    "isfifo": stat.S_IFIFO,
    "islnk": stat.S_IFLNK,
    "issock": stat.S_IFSOCK,
}
_BITS = {
    f"{permission}{who}": bit << shift
    for who, shift in (("usr", 6), ("grp", 3), ("oth", 0))
    for permission, bit in (("r", 4), ("w", 2), ("x", 1))
} | {"isuid": stat.S_ISUID, "isgid": stat.S_ISGID}


def status_fields(path: str, status: os.stat_result) -> dict[str, Any]:
    return {
        "path": path,
        "mode": octal(status.st_mode),
        **{name: stat.S_IFMT(status.st_mode) == kind for name, kind in _KINDS.items()},
        "uid": status.st_uid,
        "gid": status.st_gid,
        "size": status.st_size,
        "inode": status.st_ino,
        "dev": status.st_dev,
        "nlink": status.st_nlink,
        "atime": status.st_atime,
        "mtime": status.st_mtime,
        "ctime": status.st_ctime,
        **{name: bool(status.st_mode & bit) for name, bit in _BITS.items()},
    }
