"""Makes SSH keys."""

from runner.agent.host import commands
from runner.agent.host.files.operations import read_text


def generate_pair(kind: str, bits: int | None, comment: str, passphrase: str = "") -> tuple[str, str]:
    """The text of a new private key, and of its public key."""
    from tempfile import TemporaryDirectory

    size = ["-b", str(bits)] if bits else []
    with TemporaryDirectory() as folder:
        commands.run_checked(
            [commands.require("ssh-keygen"), "-q", "-t", kind, *size, "-C", comment, "-f", f"{folder}/key"],
            stdin=f"{passphrase}\n" * 2,  # With no terminal, it asks here.
            env={"SSH_ASKPASS_REQUIRE": "never"},
            shielded=True,
        )
        return read_text(f"{folder}/key") or "", read_text(f"{folder}/key.pub") or ""
