"""One entry of the undo's index: all that a path is but its content, and how to make it so again."""

import errno
import os
import stat
from contextlib import suppress

from runner.agent.host.files import chattr
from runner.agent.protocol.frames import Message

_KINDS = {stat.S_IFREG: "file", stat.S_IFDIR: "folder", stat.S_IFLNK: "link"}
_KEPT_BY_THE_KERNEL = "security.evm"
_LABEL = "security.selinux"


def real_folder(folder: str) -> str:
    """Asks the kernel, since `realpath` takes cubic time over a deep tree."""
    try:
        descriptor = os.open(folder, os.O_PATH | os.O_DIRECTORY)
    except OSError:
        return os.path.realpath(folder)
    try:
        return os.readlink(f"/proc/self/fd/{descriptor}")
    finally:
        os.close(descriptor)


def real_path(path: str) -> str:
    """Through the links that lead to it, but not through the one that it is."""
    folder, name = os.path.split(path)
    return real_folder(path) if name in ("", ".", "..") else os.path.join(real_folder(folder or "."), name)


def describe(path: str) -> Message:
    try:
        status = os.lstat(path)
    except OSError as error:
        if error.errno not in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP):
            raise
        return {"path": path, "kind": "absent"}
    kind = _KINDS.get(stat.S_IFMT(status.st_mode), "special")
    entry: Message = {
        "path": path,
        "kind": kind,
        "owner": [status.st_uid, status.st_gid],
        "mode": stat.S_IMODE(status.st_mode),
        "times": [status.st_atime_ns, status.st_mtime_ns],
        "xattrs": _xattrs(path),
    }
    if kind in ("file", "folder"):
        entry["flags"] = chattr.settable(chattr.read_flags(path))
    if kind != "folder":
        # An inode's number is soon used again. Its version tells the two apart.
        version = chattr.read_version(path) if kind == "file" else None
        entry |= {"inode": [status.st_dev, status.st_ino, version], "links": status.st_nlink}
    if kind == "file":
        entry["size"] = status.st_size
    elif kind == "link":
        entry["target"] = os.readlink(path)
    elif kind == "special":
        entry["device"] = [stat.S_IFMT(status.st_mode), status.st_rdev]
    return entry


def _xattrs(path: str) -> dict[str, str]:
    """ACLs, capabilities and the SELinux label are among them."""
    try:
        names = os.listxattr(path, follow_symlinks=False)
    except OSError:
        return {}
    return {
        name: os.getxattr(path, name, follow_symlinks=False).hex()
        for name in names
        if name != _KEPT_BY_THE_KERNEL
    }


def restore_attributes(path: str, entry: Message) -> None:
    """Give it the entry's attributes, but for the flags, as far as that can be done. `matches` tells."""
    status = os.lstat(path)
    # The owner goes first, since a chown drops capabilities and setuid bits.
    if [status.st_uid, status.st_gid] != entry["owner"]:
        with suppress(OSError):
            os.lchown(path, *entry["owner"])
    if "xattrs" in entry:
        present = _xattrs(path)
        for name in present.keys() - entry["xattrs"].keys() - {_LABEL}:
            with suppress(OSError):
                os.removexattr(path, name, follow_symlinks=False)
        for name, value in entry["xattrs"].items() - present.items():
            with suppress(OSError):
                os.setxattr(path, name, bytes.fromhex(value), follow_symlinks=False)
    if not stat.S_ISLNK(status.st_mode):
        with suppress(OSError):
            os.chmod(path, entry["mode"])
    with suppress(OSError):
        os.utime(path, ns=tuple(entry["times"]), follow_symlinks=False)


def kind_of(entry: Message) -> str:
    """`attributes` is a file whose content was not kept, since it was not to change."""
    return "file" if entry["kind"] == "attributes" else str(entry["kind"])


def matches(path: str, entry: Message) -> bool:
    """Whether it is as the entry says, content and times aside."""
    now = describe(path)
    if _LABEL not in entry.get("xattrs", {}):  # SELinux lets no label be removed.
        now.get("xattrs", {}).pop(_LABEL, None)
    fields = entry.keys() & {"owner", "mode", "xattrs", "flags", "target", "device"}
    return now["kind"] == kind_of(entry) and all(now[name] == entry[name] for name in fields)


def is_unchanged(entry: Message) -> bool:
    """Whether the path is still just what the entry recorded."""
    from filecmp import cmp

    try:
        now = describe(entry["path"])
        if not matches(entry["path"], entry) or any(now.get(it) != entry.get(it) for it in ("inode", "size")):
            return False
        if now["kind"] != "file":
            return True
        same_content = "copy" not in entry or cmp(entry["copy"], entry["path"], shallow=False)
        return same_content and bool(now["times"][1] == entry["times"][1])
    except OSError:
        return False
