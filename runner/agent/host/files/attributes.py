"""A file's owner, mode, SELinux label and flags: the parameters, and how they are brought about."""

import os
import stat
from typing import Any

from runner.agent.context import Context
from runner.agent.host.files import chattr, selinux
from runner.agent.host.files.diffs import fields_diff
from runner.agent.host.files.modes import octal, resolve_mode
from runner.agent.host.user_database import find_group, find_user
from runner.agent.result import Diff, Missing, Result
from runner.agent.spec import Parameters, param


class FileAttributes(Parameters):
    mode: Any = param('Permissions, in octal ("0644") or as chmod writes them (u=rw,go=r).', None)
    owner: str | None = param("The owning user, by name or number.", None)
    group: str | None = param("The owning group, by name or number.", None)
    seuser: str | None = param("The user in the SELinux label; `_default` asks the policy.", None)
    serole: str | None = param("The role in the SELinux label; `_default` asks the policy.", None)
    setype: str | None = param("The type in the SELinux label; `_default` asks the policy.", None)
    selevel: str | None = param("The level in the SELinux label; `_default` asks the policy.", None)
    attributes: str | None = param("Flags as chattr takes them, such as `+i`.", None, aliases=("attr",))
    unsafe_writes: bool = param(
        "Write in place where the file cannot be replaced atomically, as when it is a bind mount.", False
    )

    def but(self, **changes: Any) -> "FileAttributes":
        """Only these attributes, without a module's other parameters, and with some replaced."""
        other = FileAttributes()
        vars(other).update({name: getattr(self, name) for name in FileAttributes.declared()}, **changes)
        return other


UNSPECIFIED = FileAttributes.parse({})


class Change:
    """How a file's attributes differ from those wanted. Deciding touches nothing."""

    def __init__(self, path: str, attributes: FileAttributes, uid: int, gid: int, mode: int) -> None:
        """`mode` includes the file's type. The file need not exist yet."""
        self.path = path
        self.uid = uid if attributes.owner in (None, "") else user_id(str(attributes.owner))
        self.gid = gid if attributes.group in (None, "") else group_id(str(attributes.group))
        self.mode = stat.S_IMODE(mode)
        self.sets_mode = attributes.mode not in (None, "") and not stat.S_ISLNK(mode)
        if self.sets_mode:
            self.mode = resolve_mode(attributes.mode, mode, stat.S_ISDIR(mode))
        self.before: dict[str, Any] = {}
        self.after: dict[str, Any] = {}
        self._note("owner", uid, self.uid)
        self._note("group", gid, self.gid)
        self._note("mode", octal(mode), octal(self.mode))
        parts = (attributes.seuser, attributes.serole, attributes.setype, attributes.selevel)
        if any(parts) and selinux.enabled():
            label = selinux.read_label(path) or selinux.default_label(path, mode)
            if label := label or selinux.read_label(os.path.dirname(path) or "."):
                self._note("secontext", label, selinux.resolve_label(path, mode, label, parts))
        if attributes.attributes is not None and (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):
            letters = chattr.read_flags(path)
            self._note("attributes", letters, chattr.resolve_flags(attributes.attributes, letters))

    def _note(self, name: str, before: object, after: object) -> None:
        if before != after:
            self.before[name], self.after[name] = before, after

    @property
    def diffs(self) -> list[Diff]:
        return [fields_diff(self.path, self.before, self.after)] if self.after else []

    def apply(self) -> None:
        # An immutable file accepts no other change, so that flag goes first and comes last.
        letters = self.after.get("attributes")
        if letters is not None and not {"i", "a"} & set(letters):
            chattr.write_flags(self.path, letters)
            letters = None
        if "secontext" in self.after:
            selinux.write_label(self.path, self.after["secontext"])
        if "owner" in self.after or "group" in self.after:
            os.lchown(self.path, self.uid, self.gid)
        if self.sets_mode and self.after.keys() & {"owner", "group", "mode"}:  # chown drops setuid.
            os.chmod(self.path, self.mode)
        if letters is not None:
            chattr.write_flags(self.path, letters)


def apply_attributes(context: Context, path: str, attributes: FileAttributes) -> Result:
    """Bring an existing path in line. A symbolic link is not followed."""
    status = os.lstat(path)
    change = Change(path, attributes, status.st_uid, status.st_gid, status.st_mode)
    if change.after and not context.check:
        context.preserve(path, "attributes")
        change.apply()
    return Result(bool(change.after), diffs=change.diffs)


def user_id(name: str) -> int:
    if name.isdecimal():
        return int(name)
    if user := find_user(name):
        return user.uid
    raise Missing(f"the node has no user {name} to be the owner", "Create the user in an earlier task.")


def group_id(name: str) -> int:
    if name.isdecimal():
        return int(name)
    if group := find_group(name):
        return group.gid
    raise Missing(f"the node has no group {name} to be the owner", "Create the group in an earlier task.")


def user_name(uid: int) -> str | None:
    return user.name if (user := find_user(uid)) else None


def group_name(gid: int) -> str | None:
    return group.name if (group := find_group(gid)) else None


def state_of(status: os.stat_result) -> str:
    if stat.S_ISLNK(status.st_mode):
        return "link"
    return "directory" if stat.S_ISDIR(status.st_mode) else "hard" if status.st_nlink > 1 else "file"


def describe(path: str) -> dict[str, Any]:
    """The result keys that Ansible adds for a `path` or `dest` that exists."""
    if not os.path.exists(path):
        return {}
    status = os.lstat(path)
    return {
        "uid": status.st_uid,
        "gid": status.st_gid,
        "owner": user_name(status.st_uid) or str(status.st_uid),
        "group": group_name(status.st_gid) or str(status.st_gid),
        "mode": octal(status.st_mode),
        "state": state_of(status),
        "size": status.st_size,
        **({"secontext": selinux.read_label(path)} if selinux.enabled() else {}),
    }


DESCRIBED = {
    "owner": "The owning user's name; `uid` has the number.",
    "group": "The owning group's name; `gid` has the number.",
    "mode": "The permissions, in octal.",
    "state": "What is at the path: `file`, `directory`, `link` or `hard`.",
    "size": "The size in bytes.",
}
