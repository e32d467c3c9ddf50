"""The keyrings that apt trusts for every source."""

import os
from glob import glob

from runner.agent.context import Context
from runner.agent.host import commands
from runner.agent.host.files import operations
from runner.agent.host.packages import openpgp
from runner.agent.host.packages.openpgp import Key
from runner.agent.result import Failure

_LEGACY = "/etc/apt/trusted.gpg"
_FOLDER = "/etc/apt/trusted.gpg.d"


def trusted() -> list[str]:
    return [_LEGACY, *sorted(glob(f"{_FOLDER}/*.gpg") + glob(f"{_FOLDER}/*.asc"))]


def default_for(key: Key) -> str:
    """The apt that has no apt-key no longer reads trusted.gpg either."""
    return _LEGACY if commands.which("apt-key") else f"{_FOLDER}/{key.ids[0]}.gpg"


def read(path: str) -> list[Key]:
    return openpgp.read_keys(openpgp.fetch(path)) if os.path.exists(path) else []


def write(context: Context, path: str, keys: list[Key]) -> None:
    if os.path.exists(path) and os.path.getsize(path) and not read(path):
        raise Failure(f"{path} is not a keyring that apt can read", "Remove it, or name another `keyring`.")
    if not keys:
        operations.remove_file(context, path)
        return
    content = openpgp.armoured(keys) if path.endswith(".asc") else b"".join(key.packets for key in keys)
    operations.write_file(context, path, content, default_mode=0o644)
