"""Mount and unmount file systems, and keep their lines in fstab.

The mount comes first, so fstab never gets a line that could not be mounted.
The node needs no `mount` program. Where fstab is part of a read-only image, a boot loses the mount.
"""

import errno
import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Literal

from runner.agent.context import Context
from runner.agent.host import commands, kernel_mounts
from runner.agent.host.files.diffs import fields_diff
from runner.agent.host.files.entry_lines import join_lines, read_lines
from runner.agent.host.files.folders import combined, make_folders
from runner.agent.host.files.operations import write_file
from runner.agent.host.mounts import Mount, escape, mounted, unescape
from runner.agent.host.platform import PLATFORM, VOLATILE_STATE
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
_TABLE_IN_MEMORY = f"{VOLATILE_STATE}/fstab"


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
    if params.state in ("mounted", "absent") and PLATFORM.image_owns(params.fstab):
        _use_table_in_memory(params, context)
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


def _use_table_in_memory(params: Params, context: Context) -> None:
    """It lasts as long as the mounts do, and tells a later task whether the options have changed."""
    if not any(_is_ours(line, params) for line in read_lines(params.fstab)):
        params.fstab = _TABLE_IN_MEMORY
        context.lost_at_boot += [f"mount {params.path}"] if params.state == "mounted" else []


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
    source = kernel_mounts.device_of(params.src)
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


def _call(program: str, arguments: list[str], without_it: Callable[[], None], params: Params) -> None:
    if path := commands.which(program):
        done = commands.run([path, *arguments])
        if not done.rc:
            return None
        reason = (done.stdout + done.stderr).strip()
    else:
        try:
            return without_it()
        except OSError as error:
            reason = str(error.strerror)
    verb = "mount" if program == "mount" else "unmount"
    if params.opts_no_log:
        reason = reason.replace(params.opts, _HIDDEN)
    raise Failure(f"cannot {verb} {params.path}: {reason}")


def _unmount(params: Params, context: Context) -> None:
    _call("umount", [params.path], lambda: kernel_mounts.unmount(params.path), params)


def _mount_as_given(params: Params, *, remount: bool = False) -> None:
    options = _with_remount(params.opts) if remount else params.opts
    arguments = [*([] if remount else ["-t", params.fstype]), "-o", options, "--", params.src, params.path]
    directly = partial(kernel_mounts.mount, params.src, params.path, params.fstype, options)
    _call("mount", arguments, directly, params)


def _mount_as_in_fstab(params: Params, options: str = "") -> None:
    def directly() -> None:
        lines = [*read_lines(params.fstab), *read_lines(_TABLE_IN_MEMORY)]
        listed = [[*_fields(line), "defaults"] for line in lines if _is_ours(line, params)]
        if options and not listed and (current := _mount_at(params.path)):
            listed = [[current.source, params.path, current.fstype, ",".join(current.flags)]]
        if not listed:
            raise FileNotFoundError(errno.ENOENT, f"it is not in {params.fstab}")
        source, path, fstype, usual = listed[0][:4]
        kernel_mounts.mount(source, path, fstype, f"{usual},{options}")

    is_usual = "fstab" not in params.given and params.fstab != _TABLE_IN_MEMORY
    table = [] if is_usual else ["--fstab", params.fstab]
    _call("mount", [*(["-o", options] if options else []), *table, params.path], directly, params)


def _with_remount(options: str) -> str:
    return "remount" if options == "defaults" else f"remount,{options}"


def _mount(params: Params, context: Context) -> None:
    if params.state == "remounted":
        _mount_as_in_fstab(params)
        return
    is_new = not os.path.exists(params.path)
    if is_new:
        make_folders(context, params.path)
    try:
        _mount_as_given(params)
    except Failure:
        if is_new:
            os.rmdir(params.path)
        raise


def _remount(params: Params, context: Context) -> None:
    if params.state == "remounted":
        _mount_as_in_fstab(params, _with_remount(params.opts))
        return
    try:
        _mount_as_given(params, remount=True)
    except Failure:
        # Some options, most of those of NFS, take a new mount. That would empty a tmpfs.
        if params.state != "mounted" or params.fstype in ("tmpfs", "ramfs"):
            raise
        _unmount(params, context)
        try:
            _mount(params, context)
        except Failure:
            with suppress(Failure):
                _mount_as_in_fstab(params)  # It still has the old line.
            raise
