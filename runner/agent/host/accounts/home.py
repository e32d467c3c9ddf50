"""What `user` and `authorized_key` keep in a home folder."""

import os
import re

from runner.agent.context import Context
from runner.agent.host import commands
from runner.agent.host.accounts.ssh_keys import generate_pair
from runner.agent.host.files import selinux
from runner.agent.host.files.attributes import UNSPECIFIED, FileAttributes
from runner.agent.host.files.folders import combined, make_folders, walk
from runner.agent.host.files.operations import read_text, write_file
from runner.agent.host.user_database import User
from runner.agent.result import Failure, Missing, Result
from runner.agent.spec import HostPath, Parameters, param


class KeyParameters(Parameters):
    generate_ssh_key: bool = param("Make an SSH key pair for the user, unless there is one.", False)
    ssh_key_type: str = param("The key's algorithm.", "rsa")
    ssh_key_bits: int | None = param("The key's size.", None)
    ssh_key_file: HostPath | None = param(
        "The private key's path, from the home. The default is .ssh/id_TYPE.", None
    )
    ssh_key_comment: str | None = param("The key's comment. The default names the host.", None)
    ssh_key_passphrase: str = param("The key's passphrase.", "")


def owned_by(user: User, mode: str) -> FileAttributes:
    return UNSPECIFIED.but(owner=str(user.uid), group=str(user.gid), mode=mode)


def refuse_planted_link(path: str, user: User) -> None:
    """A user could point their .ssh at root's, and have us hand that over to them."""
    if (
        os.path.islink(path)
        and os.lstat(path).st_uid != 0
        and os.path.exists(path)
        and os.stat(path).st_uid != user.uid
    ):
        raise Failure(
            f"{path} is a link to {os.path.realpath(path)}, which {user.name} does not own",
            "Remove the link, or give the real path.",
        )


def make_home(user: User, skeleton: str | None, umask: str | None, context: Context) -> Result:
    if not user.home or os.path.lexists(user.home):
        return Result()
    defaults = dict(
        re.findall(r"^(UMASK|HOME_MODE)\s+(\d+)", read_text("/etc/login.defs") or "", re.MULTILINE)
    )
    mode = defaults.get("HOME_MODE") or f"{0o777 & ~_mask(umask or defaults.get('UMASK', '022')):04o}"
    result = make_folders(context, user.home)
    if not context.check:
        if os.path.isdir(skeleton := skeleton or "/etc/skel"):
            _copy_skeleton(skeleton, user.home, context)
        os.chmod(user.home, int(mode, 8))
        for path in (*(entry.path for entry in walk(user.home)), user.home):
            os.lchown(path, user.uid, user.gid)
    return result


def _mask(text: str) -> int:
    """As useradd reads it: octal only after a 0. So an unquoted 0027, which YAML makes 23, is right too."""
    try:
        return int(text, 8 if text.startswith("0") else 10)
    except ValueError:
        raise Failure(f"`umask` must be a number, not {text!r}", 'Write it like "0027".') from None


def _copy_skeleton(skeleton: str, home: str, context: Context) -> None:
    from shutil import copy2, copystat

    for entry in list(walk(skeleton)):
        path = os.path.join(home, os.path.relpath(entry.path, skeleton))
        context.preserve(path)
        if entry.is_dir(follow_symlinks=False):
            os.mkdir(path)
            copystat(entry.path, path)
        else:
            copy2(entry.path, path, follow_symlinks=False)
        selinux.label_new(path, path)  # The copy has the skeleton's.


def ensure_key_pair(user: User, params: KeyParameters, replace: bool, context: Context) -> Result:
    keygen = commands.require("ssh-keygen")
    path = os.path.join(user.home, params.ssh_key_file or f".ssh/id_{params.ssh_key_type}")
    public = f"{path}.pub"
    for each in (os.path.dirname(path), path, public):
        refuse_planted_link(each, user)
    result = Result()
    if replace or not (os.path.exists(path) or os.path.exists(public)):
        result = Result(True) if context.check else _generate(path, user, params, context)
        result.diffs = [{"path": path, "prepared": f"A new {params.ssh_key_type} key pair.\n"}]
    result.values["ssh_key_file"] = path
    if text := read_text(public):
        result.values["ssh_public_key"] = text.strip()
        result.values["ssh_fingerprint"] = commands.run([keygen, "-lf", public]).stdout.strip()
    return result


def _generate(path: str, user: User, params: KeyParameters, context: Context) -> Result:
    if path.startswith(user.home) and not os.path.isdir(user.home):
        raise Missing(f"{user.name} has no home folder at {user.home}", "Set `create_home: true`.")
    comment = params.ssh_key_comment
    if comment is None:
        comment = f"ansible-generated on {os.uname().nodename}"
    pair = generate_pair(params.ssh_key_type, params.ssh_key_bits, comment, params.ssh_key_passphrase)
    steps = [make_folders(context, os.path.dirname(path), owned_by(user, "0700"))]
    for text, suffix, mode in zip(pair, ("", ".pub"), ("0600", "0644"), strict=True):
        steps.append(
            write_file(context, path + suffix, text, owned_by(user, mode), follow=False, secret=True)
        )
    return combined(steps)
