"""Add, change or remove a user account.

A password hash or a key's passphrase is never put on a command line, in a result or in a diff.
"""

import os
from typing import Any, Literal

from runner.agent.context import Context
from runner.agent.host import commands
from runner.agent.host.accounts.home import KeyParameters, ensure_key_pair, make_home
from runner.agent.host.accounts.password import PasswordParameters, ensure_password
from runner.agent.host.files.diffs import fields_diff
from runner.agent.host.files.folders import combined, make_folders
from runner.agent.host.user_database import Group, User, find_group, find_user, local_groups
from runner.agent.result import Missing, Result
from runner.agent.spec import HostPath, param

EXAMPLE = """
- name: Add the etcd user
  user:
    name: etcd
    system: true
    shell: /usr/sbin/nologin
    create_home: false
"""
RETURNS = {
    "name": "The user.",
    "uid": "Its number.",
    "group": "The number of its primary group.",
    "groups": "The value of `groups`, joined by commas.",
    "home": "Its home folder.",
    "shell": "Its shell.",
    "comment": "Its description.",
    "state": "The state asked for.",
    "ssh_key_file": "With `generate_ssh_key`, the private key's path.",
    "ssh_public_key": "With `generate_ssh_key`, the public key.",
    "ssh_fingerprint": "With `generate_ssh_key`, the key's fingerprint.",
}

_FLAGS = {"uid": "-u", "gid": "-g", "groups": "-G", "comment": "-c", "home": "-d", "shell": "-s"}


class Params(KeyParameters, PasswordParameters):
    refused = {
        "hidden": "it is for macOS",
        "login_class": "it is for BSD",
        **dict.fromkeys(("authorization", "profile", "role"), "it is for Solaris"),
    }

    name: str = param("The user.", aliases=("user",))
    state: Literal["present", "absent"] = param("Whether the account exists.", "present")
    uid: int | None = param("Its number.", None)
    non_unique: bool = param("Allow a `uid` that another user has.", False)
    uid_min: int | None = param("The lowest number to pick for a new user.", None)
    uid_max: int | None = param("The highest number to pick for a new user.", None)
    system: bool = param("Make a new account a system account.", False)
    comment: str | None = param("Its description (GECOS).", None)
    shell: HostPath | None = param("Its login shell.", None)
    group: str | None = param("Its primary group.", None)
    groups: list[str] | None = param("Its other groups. It leaves the rest, unless `append` is set.", None)
    append: bool = param("Only add it to `groups`.", False)
    home: HostPath | None = param("Its home folder.", None)
    create_home: bool = param("Make the home folder if it is missing.", True, aliases=("createhome",))
    move_home: bool = param("When `home` changes, move the old folder there.", False)
    skeleton: str | None = param("The folder that a new home is copied from.", None)
    umask: str | None = param("The umask that decides a new home's mode.", None)
    seuser: str | None = param("The SELinux user of a new account.", None)
    remove: bool = param("With `state: absent`, delete its home and mail too.", False)
    force: bool = param("Remove the account even if it is in use; or replace the SSH key.", False)
    local: bool = param("Look only in /etc/passwd, and not in a directory such as LDAP.", False)


def run(params: Params, context: Context) -> Result:
    user = find_user(params.name, local=params.local)
    user = user if user and user.name == params.name else None
    result = _remove(user, params, context) if params.state == "absent" else _ensure(user, params, context)
    result.values |= {"name": params.name, "state": params.state}
    return result


def _call(program: str, options: list[str], params: Params, context: Context) -> dict[str, str]:
    """Returns what the program said, as result keys."""
    argv = [commands.require(program), *options, "--", params.name]
    if context.check:
        return {}
    done = commands.run_checked(argv, shielded=True)
    return {key: text for key, text in (("stdout", done.stdout), ("stderr", done.stderr)) if text}


def _remove(user: User | None, params: Params, context: Context) -> Result:
    if not user:
        return Result()
    said: dict[str, Any] = _call(
        "userdel", [*["-f"] * params.force, *["-r"] * params.remove], params, context
    )
    diff = fields_diff(f"user {user.name}", {"state": "present"}, {"state": "absent"})
    return Result(True, diffs=[diff], force=params.force, remove=params.remove, **said)


def _ensure(existing: User | None, params: Params, context: Context) -> Result:
    if params.append and params.groups is None:
        context.warn("`append` has no effect without `groups`")
    params.check_password(context)
    steps = [_modify(existing, params, context) if existing else _create(params, context)]
    steps.append(ensure_password(params.name, params, existing is None, context))
    values = {"password": "NOT_LOGGING_PASSWORD"} if params.password is not None else {}
    if params.groups is not None:
        values["groups"] = ",".join(params.groups)
    if user := find_user(params.name, local=params.local):  # In check mode, a new user is still absent.
        steps.append(
            Result(uid=user.uid, group=user.gid, comment=user.comment, home=user.home, shell=user.shell)
        )
        user = user._replace(home=params.home or user.home)
        moving = existing and params.move_home and os.path.exists(existing.home) and context.check
        if params.create_home and not moving:
            steps.append(make_home(user, params.skeleton, params.umask, context))
        if params.generate_ssh_key:
            steps.append(ensure_key_pair(user, params, params.force, context))
    result = combined(steps)
    result.values = {key: value for step in steps for key, value in step.values.items()} | values
    return result


def _group(name: str) -> Group:
    if group := find_group(name):
        return group
    raise Missing(f"the group `{name}` does not exist", "Create it in an earlier task.")


def _listed_groups(params: Params) -> list[Group]:
    names = (name.strip() for entry in params.groups or [] for name in entry.split(","))
    return [_group(name) for name in names if name]


def _wanted(params: Params) -> dict[str, Any]:
    wanted = {
        "uid": params.uid,
        "gid": _group(params.group).gid if params.group else None,
        "groups": None if params.groups is None else _joined(_listed_groups(params)),
        "comment": params.comment,
        "home": params.home,
        "shell": params.shell,
    }
    return {field: value for field, value in wanted.items() if value is not None}


def _joined(groups: list[Group]) -> str:
    return ",".join(sorted({group.name for group in groups}))


def _options(fields: dict[str, Any], params: Params) -> list[str]:
    options = [word for field, value in fields.items() for word in (_FLAGS[field], str(value))]
    return [*options, "-o"] if params.non_unique and "uid" in fields else options


def _create(params: Params, context: Context) -> Result:
    wanted = _wanted(params)
    options = [*_options(wanted, params), *["-r"] * params.system, "-m" if params.create_home else "-M"]
    if not params.group and find_group(params.name):
        options.append("-N")  # useradd would fail to make the user's own group.
    if params.create_home and params.skeleton:
        options += ["-k", params.skeleton]
    if params.seuser:
        options += ["-Z", params.seuser]
    overrides = {"UMASK": params.umask, "UID_MIN": params.uid_min, "UID_MAX": params.uid_max}
    options += [f"-K{name}={value}" for name, value in overrides.items() if value is not None]
    if params.create_home and params.home:
        make_folders(context, os.path.dirname(params.home.rstrip("/")))
    said: dict[str, Any] = _call("useradd", options, params, context)
    diff = fields_diff(f"user {params.name}", {"state": "absent"}, {"state": "present", **wanted})
    return Result(True, diffs=[diff], system=params.system, create_home=params.create_home, **said)


def _modify(user: User, params: Params, context: Context) -> Result:
    wanted, current = _wanted(params), user._asdict()
    if params.groups is not None:
        listed = _listed_groups(params)
        memberships = [group for group in (*local_groups(), *listed) if user.name in group.members]
        current["groups"] = _joined(memberships)
        wanted["groups"] = _joined(listed + memberships if params.append else listed)
    changes = {field: value for field, value in wanted.items() if value != current[field]}
    result = Result(bool(changes), append=params.append, move_home=params.move_home)
    if changes:
        options = _options(changes, params)
        options += ["-a"] * (params.append and "groups" in changes)
        options += ["-m"] * (params.move_home and "home" in changes)
        result.values |= _call("usermod", options, params, context)
        result.diffs = [
            fields_diff(f"user {user.name}", {field: current[field] for field in changes}, changes)
        ]
    return result
