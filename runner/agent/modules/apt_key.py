"""Add a signing key to those that apt trusts, or remove one. The node needs neither gpg nor apt-key."""

from typing import Literal

from runner.agent.context import Context
from runner.agent.host import commands
from runner.agent.host.packages import apt_keyrings, openpgp
from runner.agent.host.packages.openpgp import Key
from runner.agent.result import Diff, Failure, Result
from runner.agent.spec import HostPath, Parameters, exclusive, one_of, param

EXAMPLE = """
- name: Trust the vendor's key for one source
  apt_key:
    url: https://packages.example.com/key.asc
    keyring: /etc/apt/keyrings/example.gpg
"""
RETURNS = {
    "before": "The ids of the trusted keys before the task.",
    "after": "Those after it, if it changed them.",
    "id": "The key's id, as given or as read from the key.",
    "key_id": "The same.",
    "fp": "Its last 16 digits.",
    "short_id": "Its last 8 digits.",
}


class Params(Parameters):
    id: str | None = param("The key's id or fingerprint. With it, a key in place is not fetched again.", None)
    url: str | None = param("Where to download the key.", None)
    file: HostPath | None = param("A file on the node that holds it.", None)
    data: str | None = param("The key itself, armoured.", None)
    keyserver: str | None = param("A key server to ask for `id`.", None)
    keyring: HostPath | None = param("The one keyring file to work on.", None)
    state: Literal["absent", "present"] = param("Whether the key is trusted.", "present")
    validate_certs: bool = param("Check the server's certificate.", True)

    rules = (exclusive("url", "file", "data", "keyserver"), one_of("id", "url", "file", "data"))


def run(params: Params, context: Context) -> Result:
    commands.require("apt-get")
    offered = [] if params.id else _offered(params, "")
    wanted = openpgp.key_id(params.id or offered[0].ids[0])
    if wanted is None:
        raise Failure(f"{params.id!r} is not a key's id", "Give 8, or 16 or more, hexadecimal digits.")
    paths = [params.keyring] if params.keyring else apt_keyrings.trusted()
    old = {path: apt_keyrings.read(path) for path in paths}
    if params.state == "absent":
        new = {path: [key for key in keys if not key.answers_to(wanted)] for path, keys in old.items()}
    else:
        new = _with_keys(params, old, wanted, offered)
    for path, keys in new.items():
        if keys != old.get(path):
            apt_keyrings.write(context, path, keys)

    before, after = (
        [each for keys in side.values() for key in keys for each in key.ids] for side in (old, new)
    )
    result = Result(
        new != old, id=wanted, key_id=wanted, fp=wanted[-16:], short_id=wanted[-8:], before=before
    )
    if result.changed:
        result.values["after"] = after
        result.diffs = [Diff(path="apt keys", before=_lines(before), after=_lines(after))]
    return result


def _lines(ids: list[str]) -> str:
    return "".join(f"{each}\n" for each in ids)


def _with_keys(
    params: Params, keyrings: dict[str, list[Key]], wanted: str, offered: list[Key]
) -> dict[str, list[Key]]:
    trusted = [key for keys in keyrings.values() for key in keys]
    if params.id and any(key.answers_to(wanted) for key in trusted):
        return keyrings
    offered = offered or _offered(params, wanted)
    if not any(key.answers_to(wanted) for key in offered):
        found = ", ".join(key.fingerprints[0] for key in offered) or "another"
        raise Failure(
            f"the key that was fetched is {found}, not {wanted}", "Check `id` and the key's source."
        )
    keyrings = dict(keyrings)
    for key in offered:
        if not any(each.answers_to(key.fingerprints[0]) for each in trusted):
            path = params.keyring or apt_keyrings.default_for(key)
            keyrings[path] = [*keyrings.get(path, []), key]
    return keyrings


def _offered(params: Params, wanted: str) -> list[Key]:
    if params.keyserver:
        return openpgp.fetch_from_keyserver(params.keyserver, wanted, params.validate_certs)
    if params.data:
        return openpgp.require_keys(params.data.encode(errors="surrogateescape"), "`data`")
    if source := params.url or params.file:
        return openpgp.require_keys(openpgp.fetch(source, params.validate_certs), source)
    raise Failure(f"the key {wanted} is not on the node", "Give `url`, `file`, `data` or `keyserver`.")
