"""Has kplay open the vaults that plugins read, so that it masks their content and keeps the passwords."""

from typing import Any

from ansible.parsing.dataloader import DataLoader
from ansible.parsing.vault import VaultLib, VaultSecret, VaultSecretsContext

from . import kplay

_KPLAYS = [("kplay", VaultSecret(b""))]


def install() -> None:
    with_own_password = VaultLib.decrypt

    def decrypt(self: Any, vaulttext: Any, *args: Any, **kwargs: Any) -> Any:
        if self.secrets and self.secrets is not _KPLAYS:
            return with_own_password(self, vaulttext, *args, **kwargs)
        return kplay.ask("decrypt", vaulttext)

    VaultLib.decrypt = decrypt
    VaultSecretsContext.initialize(VaultSecretsContext(_KPLAYS))


def data_loader(basedir: str | None = None) -> Any:
    loader = DataLoader()
    loader.set_vault_secrets(_KPLAYS)
    loader.set_basedir(basedir or ".")
    return loader
