"""Mount and unmount file systems, and keep their lines in fstab.

The mount comes first, so fstab never gets a line that could not be mounted.
"""

import os
from contextlib import suppress
from typing import Literal

from runner.agent.context import Context
from runner.agent.host import commands
from runner.agent.host.files.diffs import fields_diff
from runner.agent.host.files.entry_lines import join_lines, read_lines
from runner.agent.host.files.folders import combined, make_folders
from runner.agent.host.files.operations import write_file
from runner.agent.host.mounts import Mount, escape, mounted, unescape
from runner.agent.result import Failure, Result
from runner.agent.spec import HostPath, Parameters, param, required_if
from runner.agent.traits import Traits

TRAITS = Traits(collection="ansible.posix")
EXAMPLE = """
- name: Mount the data disk
  mount:
    path: /var/lib/longhorn
    src: LABEL=longhorn
    fstype: ext4
    state: mounted
"""
RETURNS = {
    "name": "The mount point.",
    "opts": "The options. `src`, `fstype`, `dump`, `passno`, `boot` and `fstab` come back too.",
    "backup_file": "The copy of fstab, if one was made.",
}

_HIDDEN = "********"


class Params(Parameters):
    path: HostPath = param("The mount point.", aliases=("name",))
    state: Literal[
        "mounted", "present", "ephemeral", "remounted", "unmounted", "absent", "absent_from_fstab"
    ] = param(
        "`mounted` is in fstab and mounted, `present` only in fstab, and `ephemeral` only mounted. `absent` "
        "takes away the line, the mount and the empty mount point, `absent_from_fstab` only the line, and "
        "`unmounted` only the mount. `remounted` and `ephemeral` always change."
    )
    src: HostPath = param("The device, share or folder to mount.", "")
    fstype: str = param("The type of file system.", "")
    opts: str = param("The mount options.", "defaults")
    opts_no_log: bool = param("Keep the options out of the result and the diff.", False)
    dump: str = param("The fifth field in fstab.", "0")
    passno: str = param("The sixth field in fstab: the order of checks at boot.", "0")
    boot: bool = param("Mount it at boot. False adds `noauto`.", True)
    fstab: HostPath = param("The table to edit.", "/etc/fstab")
    backup: bool = param("Keep a dated copy of the table before changing it.", False)

    rules = tuple(
        required_if("state", state, "src", "fstype") for state in ("mounted", "present", "ephemeral")
    )


def run(params: Params, context: Context) -> Result:
    blank = [name for name in ("path", "src", "fstype", "dump", "passno") if params.given.get(name) == ""]
    if blank and (params.state in ("mounted", "present", "ephemeral") or "path" in blank):
        raise Failure(f"`{blank[0]}` must not be empty")
    options = (params.opts or "defaults").split(",")
    params.opts = ",".join(options if params.boot or "noauto" in options else [*options, "noauto"])
    lines = read_lines(params.fstab)
    edited = _edited(lines, params)
    steps = [_change_mount(params, edited != lines, context)]
    if edited != lines:
        text, secret = join_lines(edited), params.opts_no_log
        steps.append(
            write_file(context, params.fstab, text, backup=params.backup, make_parents=True, secret=secret)
        )
    if (
        params.state == "absent"
        and combined(steps).changed
        and os.path.isabs(params.path)
        and not context.check
    ):
        with suppress(OSError):  # A folder that holds files stays.
            if not os.listdir(params.path):
                context.preserve(params.path, "remove")
                os.rmdir(params.path)
    result = combined(steps)
    result.values = {
        "name": params.path,
        "opts": _HIDDEN if params.opts_no_log else params.opts,
        "boot": "yes" if params.boot else "no",
        "backup_file": steps[-1].values.get("backup_file", ""),
        **{
            key: value
            for key in ("src", "fstype", "dump", "passno", "fstab")
            if (value := getattr(params, key))
        },
    }
    return result


def _fields(line: str) -> list[str]:
    words = line.split()
    comment = next((index for index, word in enumerate(words) if word.startswith("#")), None)
    return [unescape(word) for word in words[:comment]]


def _is_ours(line: str, params: Params) -> bool:
    fields = _fields(line)
    if len(fields) < 3 or os.path.normpath(fields[1]) != os.path.normpath(params.path):
        return False
    # Swap areas have no mount point, so their source tells them apart.
    return (
        not (fields[2] == "swap" and fields[1] in ("none", "swap") and params.src) or fields[0] == params.src
    )


def _edited(lines: list[str], params: Params) -> list[str]:
    if params.state in ("absent", "absent_from_fstab"):
        return [line for line in lines if not _is_ours(line, params)]
    if params.state not in ("mounted", "present"):
        return lines
    wanted = [params.src, params.path, params.fstype, params.opts, params.dump, params.passno]
    entry = " ".join(map(escape, wanted))
    if not any(_is_ours(line, params) for line in lines):
        return [*lines, entry]
    return [entry if _is_ours(line, params) and _fields(line) != wanted else line for line in lines]


def _mount_at(path: str) -> Mount | None:
    if not os.path.isabs(path):
        return None
    table = {mount.path: mount for mount in mounted()}
    # Resolving links touches the mount, which hangs if its server is gone: only do so if need be.
    return table.get(os.path.normpath(path)) or table.get(os.path.realpath(path))


def _change_mount(params: Params, line_changes: bool, context: Context) -> Result:
    if params.state in ("present", "absent_from_fstab"):
        return Result()
    current = _mount_at(params.path)
    if params.state in ("absent", "unmounted"):
        after, act = "unmounted", _unmount if current else None
    elif not current:
        after, act = "mounted", _mount
    elif params.state == "mounted" and not line_changes:
        after, act = "mounted", None
    else:
        after, act = "remounted", _remount
        _check_source(current, params, context)
    if act is None:
        return Result()
    if not context.check:
        act(params, context)
    states = {"state": "mounted" if current else "unmounted"}, {"state": after}
    return Result(True, diffs=[fields_diff(params.path, *states)])


def _check_source(current: Mount, params: Params, context: Context) -> None:
    kind, tagged, tag = params.src.partition("=")
    source = f"/dev/disk/by-{kind.lower()}/{tag}" if tagged else params.src
    if not source or os.path.realpath(source) == os.path.realpath(current.source):
        return
    if os.path.exists(source) and os.path.samefile(source, params.path):  # A bind mount.
        return
    if os.path.isfile(source) and current.source.startswith("/dev/loop"):
        return
    message = f"{params.path} already has {current.source} mounted on it, not {params.src}"
    if params.state == "ephemeral":
        raise Failure(message, "Unmount it first.")
    context.warn(f"{message}; a remount does not change that, so unmount it first")


def _call(program: str, arguments: list[str], params: Params) -> None:
    done = commands.run([commands.require(program), *arguments])
    if done.rc:
        reason = (done.stdout + done.stderr).strip()
        verb = "mounting" if program == "mount" else "unmounting"
        if params.opts_no_log:
            reason = reason.replace(params.opts, _HIDDEN)
        raise Failure(f"Error {verb} {params.path}: {reason}")


def _unmount(params: Params, context: Context) -> None:
    _call("umount", [params.path], params)


def _as_in_fstab(params: Params) -> list[str]:
    return [*(["--fstab", params.fstab] if "fstab" in params.given else []), params.path]


def _mount(params: Params, context: Context) -> None:
    if params.state == "remounted":
        _call("mount", _as_in_fstab(params), params)
        return
    is_new = not os.path.exists(params.path)
    if is_new:
        make_folders(context, params.path)
    try:
        _call("mount", ["-t", params.fstype, "-o", params.opts, "--", params.src, params.path], params)
    except Failure:
        if is_new:
            os.rmdir(params.path)
        raise


def _remount(params: Params, context: Context) -> None:
    options = "remount" if params.opts == "defaults" else f"remount,{params.opts}"
    target = _as_in_fstab(params) if params.state == "remounted" else ["--", params.src, params.path]
    try:
        _call("mount", ["-o", options, *target], params)
    except Failure:
        # Some options, most of those of NFS, take a new mount. That would empty a tmpfs.
        if params.state != "mounted" or params.fstype in ("tmpfs", "ramfs"):
            raise
        _unmount(params, context)
        try:
            _mount(params, context)
        except Failure:
            commands.run([commands.require("mount"), *_as_in_fstab(params)])  # It still has the old line.
            raise
