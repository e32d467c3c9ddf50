"""Atomic replacement: a file is made whole beside its destination, then renamed over it."""

import errno
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from runner.agent.result import Failure

_ACL = "system.posix_acl_access"
_ACL_MASK_AND_OTHER = (0x10, 0x20)
_BOUND_TO_CONTENT = ("security.capability", "security.ima", "security.evm")


def scratch_folder() -> str:
    """On disk for choice: /tmp is often memory."""
    writable = (folder for folder in ("/var/tmp", "/tmp") if os.access(folder, os.W_OK))
    return os.environ.get("TMPDIR") or next(writable, "/run")


def scratch_name(folder: str, suffix: str = "") -> str:
    """Hidden, so that a daemon that watches the folder, as the kubelet does, passes it by."""
    return os.path.join(folder, f".kplay-{os.urandom(6).hex()}{suffix}")


@contextmanager
def temporary_file(folder: str, chunks: Iterable[bytes], suffix: str = "") -> Iterator[str]:
    """A new file that only we can read. It is removed afterwards, unless it was renamed."""
    path = scratch_name(folder, suffix)
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    try:
        with open(descriptor, "wb") as file:
            file.writelines(chunks)
        yield path
    finally:
        with suppress(FileNotFoundError):
            os.unlink(path)


def set_attributes(path: str, uid: int, gid: int, mode: int, like: str | None) -> None:
    """Give a temporary file its owner, the extended attributes of `like`, and only then its mode."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW)  # The folder's owner may swap in a link.
    try:
        os.chown(descriptor, uid, gid)
        if like:
            _copy_xattrs(like, descriptor)
        os.chmod(descriptor, mode)
    finally:
        os.close(descriptor)


def _copy_xattrs(source: str, target: int) -> None:
    try:
        names = os.listxattr(source)
    except OSError as error:
        if error.errno == errno.ENOTSUP:
            return
        raise
    present = os.listxattr(target)
    if _ACL in present and _ACL not in names:  # It came from the folder's default ACL.
        os.removexattr(target, _ACL)
    for name in set(names).difference(_BOUND_TO_CONTENT):
        value = _closed(os.getxattr(source, name)) if name == _ACL else os.getxattr(source, name)
        # A file system that is mounted with one SELinux label for all lets nobody set it, even to that.
        if name not in present or os.getxattr(target, name) != value:
            os.setxattr(target, name, value)


def _closed(acl: bytes) -> bytes:
    """Setting an ACL sets the mode too. This one grants nothing until the chmod that follows."""
    entries = bytearray(acl)
    for start in range(4, len(acl), 8):
        if int.from_bytes(acl[start : start + 2], "little") in _ACL_MASK_AND_OTHER:
            entries[start + 2 : start + 4] = bytes(2)
    return bytes(entries)


def commit(source: str, path: str, durable: bool = True) -> None:
    """Rename. If `durable`, a power cut at any moment leaves the old file or the new one, whole."""
    if durable and stat.S_ISREG(os.lstat(source).st_mode):  # To open anything else would act on it.
        _sync(source)
    os.rename(source, path)
    if durable:
        with suppress(OSError):  # Some file systems cannot sync a folder; the rename stands.
            _sync(os.path.dirname(path) or ".")


def _sync(path: str) -> None:
    with suppress(PermissionError):  # Its new mode may shut out an owner who is not root.
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def blaming(path: str) -> Iterator[None]:
    """Make errors name the user's file, not the temporary one."""
    try:
        yield
    except OSError as error:
        if error.errno == errno.EBUSY:
            raise Failure(
                f"{path} is a mount point, so it cannot be replaced atomically",
                "Set `unsafe_writes: true` to write it in place.",
            ) from None
        if error.errno == errno.EPERM:
            raise Failure(
                f"{path}: {error.strerror}",
                "See whether it or its folder is immutable (`attributes: -i` lifts that), and who owns it.",
            ) from None
        if error.errno is None or isinstance(error, ConnectionError):
            raise
        raise OSError(error.errno, error.strerror, path) from None
