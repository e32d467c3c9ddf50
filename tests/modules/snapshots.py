"""All that the undo is to put back of a tree, in a form that can be compared."""

import os
import stat
from pathlib import Path

from runner.agent.host.files.chattr import read_flags


def snapshot(*tops):
    found, names, pending = {}, {}, list(map(str, tops))
    while pending:
        path = pending.pop()
        status = os.lstat(path)
        xattrs = os.listxattr(path, follow_symlinks=False)
        found[path] = facts = {
            "mode": stat.filemode(status.st_mode),
            "owner": (status.st_uid, status.st_gid),
            "device": status.st_rdev,
            "xattrs": {name: os.getxattr(path, name, follow_symlinks=False) for name in xattrs},
        }
        if stat.S_ISDIR(status.st_mode):
            facts["flags"] = read_flags(path)
            pending += [f"{path}/{name}" for name in os.listdir(path)]
            continue
        facts["mtime"] = status.st_mtime_ns
        facts["names"] = names.setdefault((status.st_dev, status.st_ino), set())
        facts["names"].add(path)
        if stat.S_ISREG(status.st_mode):
            facts |= {"flags": read_flags(path), "content": hash(Path(path).read_bytes())}
        elif stat.S_ISLNK(status.st_mode):
            facts["target"] = os.readlink(path)
    return found


def differences(before, after):
    return {path for path in before.keys() | after.keys() if before.get(path) != after.get(path)}
