"""Refuses encrypted text that would otherwise reach a node as if it were the value."""

import re

from runner.model.errors import KplayError
from runner.model.source import Position

_SOPS_VALUE = re.compile(r"\s*ENC\[AES256_GCM,\s*data:[^\]]*\]\s*")
_SOPS_MAC_IN_INI = re.compile(r"(?<![^\r\n])(?:sops_)?mac[ \t]*=[ \t]*[\"']?ENC\[AES256_GCM,")
_UNTAGGED_VAULT = re.compile(r"\s*(?:!vault[\s|>-]*)?\$ANSIBLE_VAULT;[0-9.]+;\S+\s*[0-9a-fA-F]{32}")


def refuse_ciphertext(value: str, position: Position | None, *, for_unvault: bool = False) -> None:
    """`for_unvault` lets a vault pass, as the input of that filter."""
    if _SOPS_VALUE.fullmatch(value):
        raise _sops_error("this value", position)
    if not for_unvault and _UNTAGGED_VAULT.match(value):
        raise KplayError(
            "this value is encrypted with Ansible Vault but has no `!vault` tag, so it would not be opened",
            "In a YAML file, write `name: !vault |` above it, or `name: !unsafe |` to use the ciphertext "
            "itself, as with `unvault`. A file that is a vault as a whole must start with `$ANSIBLE_VAULT`.",
            position,
        )


def refuse_sops_ini(text: str, name: str) -> None:
    """SOPS also writes INI and dotenv files, which would fail to parse for a reason that misleads."""
    if "ENC[" in text and (mac := _SOPS_MAC_IN_INI.search(text)):
        raise _sops_error("this file", Position(name, text.count("\n", 0, mac.start()) + 1, 1))


def _sops_error(subject: str, position: Position | None) -> KplayError:
    return KplayError(
        f"{subject} is encrypted with SOPS, which kplay does not decrypt",
        "Keep the file where kplay does not load it, and pass its plain text: "
        "`-e @<(sops decrypt --output-type yaml FILE)`. Or encrypt it with ansible-vault, "
        "whose values kplay also masks.",
        position,
    )
