"""The node's half of `copy` and `template`."""

import os
import stat
from collections.abc import Iterator
from typing import Any

from runner.agent.context import Context
from runner.agent.host.files.attributes import UNSPECIFIED, FileAttributes, apply_attributes, describe
from runner.agent.host.files.content import Content, OnDisk, digest
from runner.agent.host.files.copying import CopyParameters, Entry, list_tree
from runner.agent.host.files.folders import combined, ensure_symlink, make_folders
from runner.agent.host.files.modes import umask
from runner.agent.host.files.operations import followed, require_file, status_of, write_file
from runner.agent.result import Failure, Missing, Result
from runner.agent.spec import HostPath, param
from runner.agent.traits import Traits

TRAITS = Traits(only_changes_files=True)


class Params(CopyParameters):
    src: HostPath | None = param("The source, as the task named it.", None)
    remote_src: bool = param("The source is on the node.", False)
    file: Any = param("An Entry for the one upload. Its path is empty if it has no name.", None)
    tree: Any = param("The entries of a folder. Each file is an upload under its path.", None)
    directory_mode: Any = param("The mode of new folders.", None)
    local_follow: bool = param("Copy what the links in a source folder name.", False)
    checksum: str | None = param("The SHA-1 that the content must have.", None)


def run(params: Params, context: Context) -> Result:
    if not params.dest:
        raise Failure("`dest` is empty", "See whether the variable that it comes from is set.")
    if params.remote_src:
        return _from_node(params, context, params.src or "")
    if params.tree is not None:
        return _copy_tree(params, context, [Entry(*entry) for entry in params.tree])
    entry = Entry(*params.file)
    return _copy_one(params, context, entry, context.uploads[entry.path])


def _from_node(params: Params, context: Context, src: str) -> Result:
    if os.path.isdir(src):
        itself = [Entry.of("", src)] if src.endswith("/") else []
        result = _copy_tree(params, context, [*itself, *list_tree(src, params.local_follow)])
        result.values.update(describe(params.dest), dest=params.dest, checksum=None, md5sum=None)
        return result
    if not os.path.exists(src):
        raise Missing(f"{src} was not found on the node", "With `remote_src`, `src` is a path on the node.")
    require_file(src)
    return _copy_one(params, context, Entry.of(os.path.basename(src), src), OnDisk(src))


def _copy_one(params: Params, context: Context, entry: Entry, content: Content) -> Result:
    dest = params.dest
    if params.checksum and params.checksum.lower() != content.sha1:
        message = f"the content's SHA-1 is {content.sha1}, not {params.checksum}"
        raise Failure(
            message,
            "Correct `checksum`, or the source.",
            checksum=content.sha1,
            expected_checksum=params.checksum,
        )
    if dest.endswith("/") or os.path.isdir(dest):
        if not entry.path:
            raise Failure(
                f"{dest} is a folder, and `content` has no name", "End `dest` with the file's name."
            )
        make_folders(context, dest, _folder_attributes(params))
        dest = os.path.join(dest, entry.path)
    dest = followed(dest) if params.follow else dest
    if not params.force and os.path.exists(dest):
        return Result(dest=dest, src=params.src)
    before = status_of(dest)
    try:
        result = _write(params, context, entry, content, dest, make_parents=params.dest.endswith("/"))
    except Failure as failure:
        failure.result.values["checksum"] = content.sha1
        raise
    result.values.update(describe(dest), dest=dest, checksum=content.sha1)
    if before and os.path.samestat(before, os.lstat(dest)):
        result.values["path"] = dest
    elif not context.check and os.access(dest, os.R_OK):
        result.values.update(src=params.src, md5sum=digest(OnDisk(dest).chunks(), "md5"))
    return result


def _write(
    params: Params, context: Context, entry: Entry, content: Content, dest: str, make_parents: bool
) -> Result:
    attributes = params.but(mode=entry.mode if params.mode == "preserve" else params.mode)
    if os.path.islink(dest):  # What takes a link's place is a new file, and owes nothing to its target.
        fresh = {"mode": 0o666 & ~umask(), "owner": str(os.geteuid()), "group": str(os.getegid())}
        attributes = attributes.but(
            **{name: it for name, it in fresh.items() if getattr(attributes, name) is None}
        )
    return write_file(
        context,
        dest,
        content,
        attributes,
        default_mode=entry.mode if params.remote_src and os.path.isdir(params.src or "") else None,
        validate=params.validate,
        backup=params.backup,
        make_parents=make_parents,
        follow=False,
        secret=entry.secret,
    )


def _folder_attributes(params: Params) -> FileAttributes:
    return params.but(mode=params.directory_mode, attributes=None)


def _copy_tree(params: Params, context: Context, entries: list[Entry]) -> Result:
    result = combined(_tree_steps(params, context, entries))
    result.values.update(dest=os.path.join(params.dest, ""), src=params.src)
    return result


def _tree_steps(params: Params, context: Context, entries: list[Entry]) -> Iterator[Result]:
    owners = UNSPECIFIED.but(owner=params.owner, group=params.group)
    folders = _folder_attributes(params)
    if not entries or entries[0].path:
        yield make_folders(context, params.dest, folders)
    for entry in entries:
        dest = os.path.join(params.dest, entry.path)
        if stat.S_ISDIR(entry.kind):
            inherits = params.remote_src and params.directory_mode is None
            yield make_folders(context, dest, folders.but(mode=entry.mode) if inherits else folders)
            if params.remote_src and os.path.isdir(dest):
                yield apply_attributes(context, dest, owners)
        elif not params.force and os.path.exists(dest):
            continue
        elif stat.S_ISLNK(entry.kind):
            yield ensure_symlink(context, dest, entry.target)
            if os.path.islink(dest):
                yield apply_attributes(context, dest, owners)
        else:
            source = os.path.join(os.path.dirname(params.src or ""), entry.path)
            content = OnDisk(source) if params.remote_src else context.uploads[entry.path]
            yield _write(params, context, entry, content, followed(dest) if params.follow else dest, True)
