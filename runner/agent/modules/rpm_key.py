"""Import a signing key into rpm's database, or remove one. The node needs no gpg."""

import os
from typing import Literal

from runner.agent.context import Context
from runner.agent.host import commands
from runner.agent.host.commands import UNTRANSLATED
from runner.agent.host.packages import openpgp
from runner.agent.host.packages.changes import Changes
from runner.agent.host.packages.locks import DEFAULT_TIMEOUT, wait_until_idle
from runner.agent.host.packages.openpgp import Key
from runner.agent.host.packages.system import refuse_immutable_system, temporary_folder
from runner.agent.result import Failure, Result
from runner.agent.spec import Parameters, param

EXAMPLE = """
- name: Trust the vendor's key
  rpm_key:
    key: https://packages.example.com/key.asc
    fingerprint: EBC6 E12C 62B1 C734 026B 2122 A20E 5214 6B8D 79E6
"""
RETURNS: dict[str, str] = {}


class Params(Parameters):
    key: str = param("A URL, a file on the node, or the id of a key that rpm already has.")
    state: Literal["absent", "present"] = param("Whether the key is trusted.", "present")
    fingerprint: list[str] = param("Import the key only if it has one of these fingerprints.", [])
    validate_certs: bool = param("Check the server's certificate.", True)


def run(params: Params, context: Context) -> Result:
    rpm = commands.require("rpm")
    installed = _installed(rpm)
    key_id = None if os.path.exists(params.key) else openpgp.key_id(params.key)
    offered = []
    if not key_id:
        offered = openpgp.require_keys(openpgp.fetch(params.key, params.validate_certs), params.key)
    ids = [key_id] if key_id else [key.fingerprints[0] for key in offered]
    found = {name: key for name, key in installed if any(map(key.answers_to, ids))}

    if params.state == "absent":
        changes = Changes(gone={_line(key) for key in found.values()})
        if changes and not context.check:
            _change([rpm, "--erase", "--allmatches", "--", *found])
        return Result(bool(changes), diffs=changes.diffs())
    if key_id and not found:
        raise Failure(f"rpm has no key {key_id}", "To import it, give its URL or its file.")
    _verify(offered or list(found.values()), params.fingerprint)
    new = [key for key in offered if not any(have.answers_to(key.fingerprints[0]) for _, have in installed)]
    if new and not context.check:
        with temporary_folder() as folder:
            with open(f"{folder}/key.asc", "wb") as file:
                file.writelines(openpgp.armoured([key]) for key in new)
            _change([rpm, "--import", file.name])
    return Result(bool(new), diffs=Changes(new={_line(key) for key in new}).diffs())


def _line(key: Key) -> str:
    return f"gpg-pubkey {key.fingerprints[0]}"


def _installed(rpm: str) -> list[tuple[str, Key]]:
    """rpm keeps each key as a package, whose description holds the key."""
    row = "\\fgpg-pubkey-%{VERSION}-%{RELEASE}\\n%{DESCRIPTION}\\n"
    entries = commands.run([rpm, "--query", "--queryformat", row, "gpg-pubkey"], env=UNTRANSLATED).stdout
    return [
        (entry.partition("\n")[0], key)
        for entry in entries.split("\f")
        for key in openpgp.read_keys(entry.encode(errors="surrogateescape"))
    ]


def _verify(keys: list[Key], fingerprints: list[str]) -> None:
    expected = {each.replace(" ", "").upper() for each in fingerprints}
    actual = [each for key in keys for each in key.fingerprints]
    if expected and expected.isdisjoint(actual):
        raise Failure(
            f"the key's fingerprint is {', '.join(actual)}, not {' or '.join(sorted(expected))}",
            "Check `fingerprint` against what the vendor publishes.",
        )


def _change(argv: list[str]) -> None:
    refuse_immutable_system()
    wait_until_idle(DEFAULT_TIMEOUT)
    commands.run_checked(argv, env=UNTRANSLATED, shielded=True)
