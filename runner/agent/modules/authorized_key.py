"""Add or remove SSH public keys in a user's authorized_keys."""

import os
import re
from typing import Literal, NamedTuple

from runner.agent.context import Context
from runner.agent.host.accounts.home import owned_by, refuse_planted_link
from runner.agent.host.files.attributes import apply_attributes
from runner.agent.host.files.entry_lines import join_lines, read_lines, single_line
from runner.agent.host.files.folders import make_folders
from runner.agent.host.files.operations import read_text, write_file
from runner.agent.host.user_database import User, find_user
from runner.agent.result import Failure, Missing, Result
from runner.agent.spec import HostPath, Parameters, param
from runner.agent.traits import Traits

TRAITS = Traits(collection="ansible.posix", diff_shape="mapping", only_changes_files=True)
EXAMPLE = """
- name: Let the operator in
  authorized_key:
    user: ops
    key: "{{ lookup('file', 'ops.pub') }}"
"""
RETURNS = {"keyfile": "The file that holds the keys. The parameters come back too."}

_QUOTED = r'"(?:\\.|[^"\\])*"'
_KEY = re.compile(
    rf'(?:((?:{_QUOTED}|[^\s"])+)\s+)??((?:sk-)?(?:ssh|ecdsa|rsa-sha2|webauthn)-[\w@.-]+)\s+([\w+/=]+)(?:\s+(.*))?'
)


class Params(Parameters):
    user: str = param("Whose keys these are.")
    key: str = param(
        "Public keys, one a line, or an http(s):// or file:// address that the node reads them from."
    )
    state: Literal["present", "absent"] = param("Whether the file has the keys.", "present")
    key_options: str | None = param("Options to put before each key, such as `no-pty`.", None)
    comment: str | None = param("A comment in place of each key's own.", None)
    exclusive: bool = param("Remove every other line.", False)
    path: HostPath | None = param("The file, if it is not ~/.ssh/authorized_keys.", None)
    manage_dir: bool = param("Make the file's folder, and make it the user's own, with mode 0700.", True)
    follow: bool = param("If the file is a symbolic link, write to its target rather than replace it.", False)
    validate_certs: bool = param("Check the certificate of an https:// address.", True)

    rules = (single_line("key_options", "comment"),)


class Key(NamedTuple):
    options: str
    algorithm: str
    blob: str
    comment: str

    def meaning(self) -> tuple[object, ...]:
        return sorted(re.findall(rf'(?:{_QUOTED}|[^,"])+', self.options)), *self[1:]


def run(params: Params, context: Context) -> Result:
    keys = _wanted_keys(params)
    if not (user := find_user(params.user)):
        raise Missing(f"there is no user `{params.user}`", "Create the user in an earlier task.")
    path = params.path or os.path.join(user.home, ".ssh", "authorized_keys")
    for each in (os.path.dirname(path), path):
        refuse_planted_link(each, user)
    lines = read_lines(path)
    edited = _edited(lines, keys, params)
    result = _write(path, edited, user, params, context) if edited != lines else Result()
    result.values = {"keyfile": path, **{name: getattr(params, name) for name in Params.declared()}}
    return result


def _parse(line: str) -> Key | None:
    match = None if line.lstrip().startswith("#") else _KEY.fullmatch(line.strip())
    return Key(*match.groups("")) if match else None


def _fetch(params: Params) -> str:
    source = params.key.strip()
    if source.startswith(("http://", "https://")):
        from runner.agent.host.http.downloads import download

        return download(source, validate_certs=params.validate_certs).decode(errors="surrogateescape")
    if not source.startswith("file://"):
        return source
    if (text := read_text(source.removeprefix("file://"))) is None:
        raise Missing(f"the node has no file at {source}")
    return text


def _wanted_keys(params: Params) -> dict[str, Key]:
    text = _fetch(params).removeprefix("\ufeff")
    if "PRIVATE KEY-----" in text:
        raise Failure("`key` is a private key", "Give the public one, from the .pub file.")
    keys = {}
    for line in filter(None, map(str.strip, text.split("\n"))):
        if key := _parse(line):
            options = key.options if params.key_options is None else params.key_options.strip()
            keys[key.blob] = key._replace(options=options, comment=(params.comment or key.comment).strip())
        elif not line.startswith("#"):
            raise Failure(f"{line!r} is not an SSH public key", "Give it as `ssh-ed25519 AAAA… comment`.")
    return keys


def _edited(lines: list[str], keys: dict[str, Key], params: Params) -> list[str]:
    kept, satisfied = [], set()
    for line in lines:
        old = _parse(line)
        if old is None or old.blob not in keys:
            if not (params.exclusive and params.state == "present"):
                kept.append(line)
        elif params.state == "present" and old.meaning() == keys[old.blob].meaning():
            kept.append(line)
            satisfied.add(old.blob)
    new = [key for blob, key in keys.items() if blob not in satisfied and params.state == "present"]
    return kept + [" ".join(key).lstrip() for key in new]


def _write(path: str, lines: list[str], user: User, params: Params, context: Context) -> Result:
    folder = os.path.dirname(os.path.abspath(path))
    if params.manage_dir:
        make_folders(context, os.path.dirname(folder))
        if not make_folders(context, folder, owned_by(user, "0700")).changed:
            apply_attributes(context, folder, owned_by(user, "0700"))
    attributes = owned_by(user, "0600")
    return write_file(context, path, join_lines(lines), attributes, follow=params.follow, make_parents=True)
