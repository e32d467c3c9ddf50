"""Refuses encrypted text that would otherwise reach a node as if it were the value."""

import re
from collections.abc import Mapping

from runner.model.errors import KplayError
from runner.model.source import Authored, Position

_SOPS_VALUE = re.compile(r"\s*ENC\[AES256_GCM,\s*data:[^\]]*\]\s*")
_SOPS_MAC_IN_INI = re.compile(r"(?<![^\r\n])(?:sops_)?mac[ \t]*=[ \t]*[\"']?ENC\[AES256_GCM,")
# The group is the start of the salt, which tells one vault from another however it is indented or quoted.
_UNTAGGED_VAULT = re.compile(r"\s*(?:!vault[\s|>-]*)?\$ANSIBLE_VAULT;[0-9.]+;\S+\s*([0-9a-fA-F]{32,64})")


class SopsError(KplayError):
    def __init__(self, subject: str, position: Position | None) -> None:
        super().__init__(
            f"{subject} is encrypted with SOPS, and nothing decrypts it here",
            "In group_vars/ or host_vars/, name it NAME.sops.yml, and set `vars_plugins_enabled = "
            "host_group_vars,community.sops.sops` in ansible.cfg. Elsewhere, read it with "
            "`community.sops.load_vars` or the lookup `community.sops.sops`. Without Ansible, pass "
            "`-e @<(sops decrypt --output-type yaml FILE)`, whose values are not masked.",
            position,
        )


class Ciphertexts:
    """The vault text that the author wrote without a `!vault` tag. It loads, since `unvault` may open it."""

    def __init__(self) -> None:
        self._untagged: dict[str, Position | None] = {}

    def authored(self, text: str, position: Position | None) -> Authored:
        """A value of the author's, as it is loaded. kplay opens no SOPS value, so that is refused here."""
        if _SOPS_VALUE.fullmatch(text):
            raise SopsError("this value", position)
        if vault := _UNTAGGED_VAULT.match(text):
            self._untagged.setdefault(vault[1], position)
        return Authored(text, position)

    def refuse_in(self, *values: object) -> None:
        """Raises if such text is anywhere in these values. A file that is sent by its path is not read."""
        for value in values if self._untagged else ():
            if isinstance(value, Mapping):
                self.refuse_in(*value, *value.values())
            elif isinstance(value, list | tuple):
                self.refuse_in(*value)
            elif isinstance(value, str | bytes):
                # A copy, since a lookup in another thread may be loading a file.
                for salt, position in self._untagged.copy().items():
                    if salt in value if isinstance(value, str) else salt.encode() in value:
                        raise _untagged_error(position)


def refuse_sops_ini(text: str, name: str) -> None:
    """SOPS also writes INI and dotenv files, which would fail to parse for a reason that misleads."""
    if "ENC[" in text and (mac := _SOPS_MAC_IN_INI.search(text)):
        raise SopsError("this file", Position(name, text.count("\n", 0, mac.start()) + 1, 1))


def _untagged_error(position: Position | None) -> KplayError:
    return KplayError(
        "this value is encrypted with Ansible Vault but has no `!vault` tag, so it would not be opened",
        "In a YAML file, write `name: !vault |` above it, or open it with the `unvault` filter. To send the "
        "ciphertext itself, write `name: !unsafe |`. A file that is a vault as a whole must start with "
        "`$ANSIBLE_VAULT`.",
        position,
    )
