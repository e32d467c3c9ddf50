"""Reading, writing and removing files on the host. Every change honours check mode and carries its diff."""

import errno
import os
import stat
import time
from collections.abc import Callable
from contextlib import ExitStack

from runner.agent.context import Context
from runner.agent.host import commands
from runner.agent.host.files import atomic_write, selinux
from runner.agent.host.files.attributes import UNSPECIFIED, Change, FileAttributes, apply_attributes
from runner.agent.host.files.content import Content, InMemory, OnDisk, same
from runner.agent.host.files.diffs import content_diff
from runner.agent.host.files.folders import make_folders
from runner.agent.host.files.modes import umask
from runner.agent.host.platform import PLATFORM
from runner.agent.result import Failure, Missing, Result
from runner.agent.spec import param

_NO_ATOMIC_WAY = (errno.EBUSY, errno.EXDEV, errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOENT)


class Replacing(FileAttributes):
    """The parameters of a module that replaces a file's content."""

    backup: bool = param("Keep the old content in a dated file beside it.", False)
    validate: str | None = param("A command that must accept the new file, named by `%s`. No shell.", None)


def read_text(path: str) -> str | None:
    """None if there is no such file. Writing the text back gives the same bytes, whatever they were."""
    try:
        with open(path, "rb") as file:
            return file.read().decode(errors="surrogateescape")
    except (FileNotFoundError, NotADirectoryError):
        return None


def status_of(path: str, follow: bool = False) -> os.stat_result | None:
    try:
        return os.stat(path, follow_symlinks=follow)
    except (FileNotFoundError, NotADirectoryError):
        return None


def require_file(path: str) -> None:
    """Raise unless there is a regular file to read."""
    if not os.path.exists(path):
        raise Missing(f"file not found: {path}")
    if not os.path.isfile(path):
        kind = "a folder" if os.path.isdir(path) else "a device, pipe or socket"
        raise Failure(f"{path} is {kind}, not a file")


def followed(path: str) -> str:
    return os.path.realpath(path) if os.path.islink(path) else path


def write_file(
    context: Context,
    path: str,
    content: str | bytes | Content,
    attributes: FileAttributes | None = None,
    *,
    default_mode: int | None = None,
    validate: str | None = None,
    backup: bool = False,
    make_parents: bool = False,
    follow: bool = True,
    secret: bool = False,
    durable: bool = True,
    after_validation: Callable[[], None] | None = None,
) -> Result:
    """Make `path` hold `content`. The result has `backup_file` if one was made.

    `default_mode` is for a new file with no `mode`. Without `follow`, a symbolic link becomes a file.
    Unless `durable`, a file that replaces none is not waited for on its way to the disk.
    `after_validation` may still refuse the change, by raising.
    """
    attributes = attributes or UNSPECIFIED
    context.hides_content |= secret
    new = InMemory(content) if isinstance(content, str | bytes) else content
    path = followed(path) if follow else path
    if validate and "%s" not in validate:
        raise Failure(
            f"the `validate` command `{validate}` names no file", "Put %s where the file's name belongs."
        )
    status = _replaceable(path)
    old = OnDisk(path) if status else None
    if old and same(old, new) and not os.path.islink(path):
        return apply_attributes(context, path, attributes)

    PLATFORM.refuse_image_path(path)
    context.changed_paths.append(path)
    result = Result(True, diffs=[content_diff(path, old, new, secret)] if context.diff else [])
    try:
        change = _decide(context, path, status, attributes, default_mode, make_parents)
    except Missing as missing:
        missing.result.diffs = result.diffs if context.check else []
        raise
    if status:
        result.diffs += change.diffs
    if not context.check:
        with atomic_write.blaming(path):
            if copy := _replace(
                context, new, change, attributes, validate, after_validation, backup, durable
            ):
                result.values["backup_file"] = copy
    return result


def remove_file(context: Context, path: str) -> Result:
    """Remove a file or a symbolic link, if it is there."""
    if not os.path.lexists(path):
        return Result()
    old = OnDisk(path) if os.path.isfile(path) else None
    result = Result(True, diffs=[content_diff(path, old, None)] if context.diff else [])
    if not context.check:
        context.preserve(path, "remove")
        os.unlink(path)
    return result


def back_up(path: str) -> str:
    """Copy a file to a dated name beside it, and return that."""
    number, moment = os.getpid(), time.strftime("%Y-%m-%d@%H:%M:%S")
    while os.path.lexists(name := f"{path}.{number}.{moment}~"):
        number += 1
    status = os.stat(path)
    with atomic_write.temporary_file(os.path.dirname(path), OnDisk(path).chunks()) as copy:
        atomic_write.set_attributes(copy, *_keepable_owner(status), stat.S_IMODE(status.st_mode), like=path)
        os.utime(copy, ns=(status.st_atime_ns, status.st_mtime_ns))
        atomic_write.commit(copy, name)
    return name


def _replaceable(path: str) -> os.stat_result | None:
    """The status of the file that `path` is or links to, if there is one."""
    status = status_of(path, follow=True)
    if status is None or stat.S_ISREG(status.st_mode):
        return status
    if os.path.islink(path):
        return None
    kind = "a folder" if stat.S_ISDIR(status.st_mode) else "a device, pipe or socket"
    raise Failure(f"{path} is {kind}, not a file")


def _keepable_owner(status: os.stat_result) -> tuple[int, int]:
    """Only root can give a file away."""
    if os.geteuid() == 0:
        return status.st_uid, status.st_gid
    return os.geteuid(), status.st_gid if status.st_gid in os.getgroups() else os.getegid()


def _decide(
    context: Context,
    path: str,
    status: os.stat_result | None,
    attributes: FileAttributes,
    default_mode: int | None,
    make_parents: bool,
) -> Change:
    if status:
        return Change(path, attributes, *_keepable_owner(status), status.st_mode)
    folder = os.path.dirname(path) or "."
    if make_parents:
        make_folders(context, folder)
    elif not os.path.isdir(folder):
        raise Missing(f"the folder {folder} does not exist", "Create it in an earlier task.")
    parent = status_of(folder, follow=True)
    gid = parent.st_gid if parent and parent.st_mode & stat.S_ISGID else os.getegid()
    mode = 0o666 & ~umask() if default_mode is None else default_mode
    return Change(path, attributes, os.geteuid(), gid, stat.S_IFREG | mode)


def _replace(
    context: Context,
    content: Content,
    change: Change,
    attributes: FileAttributes,
    validate: str | None,
    after_validation: Callable[[], None] | None,
    backup: bool,
    durable: bool,
) -> str | None:
    path = change.path
    exists = os.path.isfile(path)
    # Some validators go by the extension.
    suffix = os.path.splitext(path)[1][:16] if validate else ""
    with ExitStack() as stack:
        try:
            new = stack.enter_context(
                atomic_write.temporary_file(os.path.dirname(path), content.chunks(), suffix)
            )
        except OSError as error:
            if not (attributes.unsafe_writes and exists and error.errno in _NO_ATOMIC_WAY):
                raise
            new = stack.enter_context(
                atomic_write.temporary_file(atomic_write.scratch_folder(), content.chunks(), suffix)
            )
        atomic_write.set_attributes(new, change.uid, change.gid, change.mode, like=path if exists else None)
        _label(new, change)
        if validate:
            _validate(validate, new)
        if after_validation:
            after_validation()
        context.preserve(path)
        copy = back_up(path) if backup and exists else None
        try:
            atomic_write.commit(new, path, durable or exists)
        except OSError as error:
            if not (attributes.unsafe_writes and exists and error.errno in _NO_ATOMIC_WAY):
                raise
            context.preserve(path, "overwrite")
            change.apply()
            with open(path, "wb") as file:
                file.writelines(OnDisk(new).chunks())
    if attributes.attributes is not None:
        apply_attributes(context, path, UNSPECIFIED.but(attributes=attributes.attributes))
    return copy


def _label(new: str, change: Change) -> None:
    if "secontext" in change.after:
        selinux.write_label(new, change.after["secontext"])
    elif os.path.islink(change.path) or not os.path.exists(change.path):
        selinux.label_new(new, change.path)


def _validate(command: str, path: str) -> None:
    import shlex

    try:
        words = shlex.split(command)
    except ValueError as error:
        raise Failure(f"cannot read the `validate` command: {error}") from None
    done = commands.run(["%".join(part.replace("%s", path) for part in word.split("%%")) for word in words])
    if done.rc:
        reason = (done.stderr or done.stdout).strip()
        raise Failure(
            f"the new content failed to validate, with status {done.rc}: {reason}",
            "The file on the node is as it was.",
            exit_status=done.rc,
            stdout=done.stdout,
            stderr=done.stderr,
        )
