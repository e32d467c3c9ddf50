"""Make a folder, a link or an empty file, set the attributes of one, or remove it."""

import os
import time
from typing import Literal

from runner.agent.context import Context
from runner.agent.host.files.attributes import DESCRIBED, FileAttributes, apply_attributes, describe, state_of
from runner.agent.host.files.diffs import fields_diff
from runner.agent.host.files.folders import (
    combined,
    ensure_symlink,
    make_folders,
    make_link,
    remove_folder,
    walk,
)
from runner.agent.host.files.operations import followed, status_of, write_file
from runner.agent.result import Failure, Missing, Result
from runner.agent.spec import HostPath, param
from runner.agent.traits import Traits

TRAITS = Traits(diff_shape="properties", predicts_exactly=True, only_changes_files=True)
EXAMPLE = """
- name: Make the data folder
  file:
    path: /var/lib/longhorn
    state: directory
    mode: "0700"
"""
RETURNS = {
    "path": "The path, for the states `absent`, `directory` and `file`.",
    "dest": "The path, for the states `touch`, `link` and `hard`.",
    "src": "What a link points to.",
    **DESCRIBED,
}
_TIME_FORMAT = "%Y%m%d%H%M.%S"


class Params(FileAttributes):
    path: HostPath = param("The path to manage.", aliases=("dest", "name"))
    state: Literal["absent", "directory", "file", "hard", "link", "touch"] | None = param(
        "What belongs there; by default, what is there now. `file` creates nothing; `touch` does.", None
    )
    src: HostPath | None = param("What a link points to. A relative one starts at the link's folder.", None)
    force: bool = param("Make a link even if `src` is missing, or a file is in the way.", False)
    follow: bool = param("Set attributes on what a symbolic link names, not on the link.", True)
    recurse: bool = param("Set the attributes on everything in the folder too.", False)
    modification_time: str | None = param("A time, `now` or `preserve`. `touch` defaults to `now`.", None)
    modification_time_format: str = param("How `modification_time` is written, for strptime.", _TIME_FORMAT)
    access_time: str | None = param("A time, `now` or `preserve`. `touch` defaults to `now`.", None)
    access_time_format: str = param("How `access_time` is written, for strptime.", _TIME_FORMAT)


def run(params: Params, context: Context) -> Result:
    try:
        return _manage(params, context)
    except Failure as failure:
        failure.result.values.update(describe(params.path), path=params.path)
        raise


def _manage(params: Params, context: Context) -> Result:
    path = params.path
    if not path:
        raise Failure("`path` is empty", "See whether the variable that it comes from is set.")
    if params.state == "hard" and params.src and os.path.isdir(path):
        path = os.path.join(path, os.path.basename(params.src))
    current = _state(path)
    state = params.state or (current if current != "absent" else "directory" if params.recurse else "file")
    if params.recurse and state != "directory":
        raise Failure(f"`recurse` is for a folder, and the state is `{state}`", "Set `state: directory`.")
    if params.src and state not in ("link", "hard"):
        raise Failure(f"`src` is for a link, and the state is `{state}`", "Set `state: link` or `hard`.")
    if state == "absent":
        return _remove(context, path)
    if state in ("link", "hard"):
        result = (_symlink if state == "link" else _hard_link)(params, context, path, current)
    else:
        path = followed(path) if params.follow and state != "touch" else path
        result = {"directory": _folder, "file": _file, "touch": _touch}[state](params, context, path)
    result.values.update(describe(path))
    result.values["path" if state in ("directory", "file") else "dest"] = path
    return result


def _state(path: str) -> str:
    status = status_of(path)
    return state_of(status) if status else "absent"


def _remove(context: Context, path: str) -> Result:
    entry = path.rstrip("/") or "/"  # With its slash, a link would stand for the folder that it names.
    current = _state(entry)
    if current == "directory":
        result = remove_folder(context, entry)
    elif current == "absent":
        result = Result()
    else:
        result = Result(True, diffs=[fields_diff(path, {"state": current}, {"state": "absent"})])
        if not context.check:
            context.preserve(entry, "remove")
            os.unlink(entry)
    result.values.update(path=path, state="absent")
    return result


def _file(params: Params, context: Context, path: str) -> Result:
    if (current := _state(path)) not in ("file", "hard"):
        message = f"file ({path}) is {current}, cannot continue"  # Roles match these words in `failed_when`.
        if current == "absent":
            raise Missing(message, "`state: touch` creates a file.", state=current)
        raise Failure(message, state=current)
    return _settle(params, context, path)


def _touch(params: Params, context: Context, path: str) -> Result:
    path = followed(path) if params.follow else path
    if os.path.lexists(path):
        return _settle(params, context, path)
    write_file(context, path, b"", params.but(attributes=None))
    if not context.check:
        _settle(params, context, path)
    return Result(True, diffs=[fields_diff(path, {"state": "absent"}, {"state": "touch"})])


def _folder(params: Params, context: Context, path: str) -> Result:
    current = _state(path)
    if current == "absent":
        result = make_folders(context, path, params)
        if not context.check:
            _set_times(params, context, path)
        return result
    if current != "directory":
        raise Failure(f"{path} already exists, and is not a folder", "Remove it first, with `state: absent`.")
    results = [_settle(params, context, path)]
    folders = [os.path.realpath(path)] if params.recurse else []
    for folder in folders:
        for entry in walk(folder):
            results.append(_settle(params, context, entry.path))
            if params.follow and entry.is_symlink() and os.path.exists(entry.path):
                target = os.path.realpath(entry.path)
                results.append(_settle(params, context, target))
                if os.path.isdir(target) and target not in folders:
                    folders.append(target)
    return combined(results)


def _symlink(params: Params, context: Context, path: str, current: str) -> Result:
    if not params.src and current != "link":
        raise Failure(f"{path} is no symbolic link yet", "Give `src`, which the link points to.")
    src = params.src or os.readlink(path)
    target = os.path.join(os.path.dirname(path), src)
    _require_folder_of(path)
    if params.src and not params.force and not os.path.exists(target):
        raise Missing(
            f"the link's target {target} does not exist", "Create it first, or set `force: true`.", src=src
        )
    if _leads_to(target, path):
        raise Failure(
            f"a link at {path} would lead to itself, since {src} is that very file or a link to it",
            "Look for a linked folder in either path, as /bin is a link to /usr/bin.",
        )
    if current not in ("link", "absent") and not params.force:
        raise Failure(
            f"{path} already exists, and is not a symbolic link", "Set `force: true` to replace it."
        )
    if current == "directory":
        if os.listdir(path):
            raise Failure(
                f"a link cannot replace the folder {path}, which is not empty", "Move or remove it first."
            )
        remove_folder(context, path)
    result = ensure_symlink(context, path, src)
    subject = os.path.realpath(target) if params.follow else path
    if os.path.lexists(subject):
        result = combined([result, _settle(params, context, subject)])
    elif params.follow and params.given.keys() & FileAttributes.declared():
        context.warn(f"{path} points to nothing, so no attributes were set. `follow: false` sets the link's.")
    result.values["src"] = params.src
    return result


def _leads_to(target: str, path: str) -> bool:
    """Whether `path` is `target`, or one of the links that follow from it."""

    def place(entry: str) -> tuple[str, str]:
        folder, name = os.path.split(entry.rstrip("/"))
        return os.path.realpath(folder), name

    while os.path.exists(target):
        if place(target) == place(path):
            return True
        if not os.path.islink(target):
            break
        target = os.path.join(os.path.dirname(target), os.readlink(target))
    return False


def _hard_link(params: Params, context: Context, path: str, current: str) -> Result:
    if not params.src:
        if current != "hard":
            raise Failure(f"{path} is no hard link yet", "Give `src`, the file that it is a new name for.")
        return _settle(params, context, path)
    source = os.path.join(os.path.dirname(path), params.src)
    source = followed(source) if params.follow else source
    if not os.path.exists(source):
        raise Missing(
            f"the link's target {source} does not exist", "Create it first.", dest=path, src=params.src
        )
    _require_folder_of(path)
    result = Result()
    if current == "absent" or not os.path.samestat(os.lstat(source), os.lstat(path)):
        if current != "absent" and not params.force:
            raise Failure(
                f"{path} already exists, and is not {source}", "Set `force: true` to replace it.", dest=path
            )
        make_link(context, path, source, hard=True)
        result = Result(True, diffs=[fields_diff(path, {"state": current}, {"state": "hard", "src": source})])
    result = combined([result, _settle(params, context, source)])
    result.values["src"] = params.src
    return result


def _require_folder_of(path: str) -> None:
    if not os.path.isdir(folder := os.path.dirname(path) or "."):
        raise Missing(f"the folder {folder} does not exist", "Create it in an earlier task.")


def _settle(params: Params, context: Context, path: str) -> Result:
    times = _set_times(params, context, path)  # First, since the attributes may make the file immutable.
    return combined([apply_attributes(context, path, params), times])


def _set_times(params: Params, context: Context, path: str) -> Result:
    default = "now" if params.state == "touch" else "preserve"
    atime = _moment("access_time", params.access_time or default, params.access_time_format)
    mtime = _moment("modification_time", params.modification_time or default, params.modification_time_format)
    if atime is None and mtime is None:
        return Result()
    status = os.lstat(path)
    old = status.st_atime_ns, status.st_mtime_ns
    new = old[0] if atime is None else atime, old[1] if mtime is None else mtime
    if new == old:
        return Result()
    if not context.check:
        context.preserve(path, "attributes")
        if (params.access_time or default) == (params.modification_time or default) == "now":
            os.utime(path, follow_symlinks=False)  # Unlike a given time, this needs no ownership.
        else:
            os.utime(path, ns=new, follow_symlinks=False)
    before, after = ({"atime": time.ctime(a / 1e9), "mtime": time.ctime(m / 1e9)} for a, m in (old, new))
    return Result(True, diffs=[fields_diff(path, before, after)])


def _moment(name: str, text: str, form: str) -> int | None:
    """In nanoseconds."""
    if text in ("now", "preserve"):
        return time.time_ns() if text == "now" else None
    try:
        return int(time.mktime(time.strptime(text, form))) * 10**9
    except (ValueError, OverflowError) as error:
        raise Failure(f"cannot read `{name}`: {error}", "Quote it, so that YAML keeps it as text.") from None
