"""Ansible Vault's formats 1.1 and 1.2: AES-256-CTR, with keys from PBKDF2 and an HMAC-SHA256."""

import hashlib
import hmac
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from runner.model.errors import KplayError

MAGIC = b"$ANSIBLE_VAULT;"
_LINE_WIDTH = 80
_BLOCK = 16


def decrypt(text: str | bytes, passwords: Sequence[str]) -> bytes:
    """Open a vault with whichever password fits. As in Ansible, its label is only a hint."""
    salt, signature, ciphertext = _unwrap(os.fsencode(text))
    if not passwords:
        raise KplayError(
            "this is encrypted with Ansible Vault, and no password was given",
            "Pass --vault-password-file FILE or --ask-vault-pass.",
        )
    for password in passwords:
        key, signing_key, counter = _derive_keys(password, salt)
        if hmac.compare_digest(hmac.digest(signing_key, ciphertext, "sha256"), signature):
            padded = _apply_cipher(key, counter, ciphertext)
            return padded[: -padded[-1]]
    raise KplayError(
        "the vault password does not open this vault",
        "Check the password. If it is right, the vault was altered: restore it from version control.",
    )


def encrypt(data: bytes, password: str, label: str | None = None) -> str:
    salt = os.urandom(32)
    key, signing_key, counter = _derive_keys(password, salt)
    padding = _BLOCK - len(data) % _BLOCK
    ciphertext = _apply_cipher(key, counter, data + bytes([padding]) * padding)
    signature = hmac.digest(signing_key, ciphertext, "sha256")
    body = "\n".join(part.hex() for part in (salt, signature, ciphertext)).encode().hex()
    header = MAGIC.decode() + (f"1.2;AES256;{label}" if label else "1.1;AES256")
    lines = [body[start : start + _LINE_WIDTH] for start in range(0, len(body), _LINE_WIDTH)]
    return "\n".join([header, *lines, ""])


def read_password_file(path: Path, label: str = "default") -> str:
    """The password in a file or, if the file is executable, the one that it prints."""
    path = Path(os.path.expanduser(os.path.expandvars(path)))
    try:
        executable = path.is_file() and os.access(path, os.X_OK)
        data = _run_password_script(path, label) if executable else path.read_bytes().strip()
    except OSError as error:
        raise KplayError(
            f"cannot read the vault password from {path}: {error.strerror}",
            "Check the path. An executable file is run, so a plain password file needs `chmod -x`.",
        ) from error
    if not data:
        raise KplayError(f"the vault password from {path} is empty", "Put the password on its first line.")
    return data.decode("utf-8-sig", "surrogateescape")


def _run_password_script(path: Path, label: str) -> bytes:
    is_client = path.stem.endswith("-client")  # Ansible's name for one that knows several passwords.
    command = [str(path.absolute()), *(["--vault-id", label] if is_client else [])]
    # Its stdin and stderr stay the user's, so that it can prompt.
    script = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if script.returncode:
        raise KplayError(
            f"the vault password script {path} exited with status {script.returncode}",
            "Run it by hand: it must print the password and exit with 0.",
        )
    return script.stdout.strip(b"\r\n")


def _unwrap(envelope: bytes) -> tuple[bytes, bytes, bytes]:
    header, _, body = envelope.strip().partition(b"\n")
    fields = header.strip().split(b";")
    if not header.startswith(MAGIC) or fields[1:3] not in ([b"1.1", b"AES256"], [b"1.2", b"AES256"]):
        raise KplayError(
            "this is not a vault of format 1.1 or 1.2",
            "Its first line must be like `$ANSIBLE_VAULT;1.1;AES256`. In YAML, write `!vault |` above it.",
        )
    try:
        parts = bytes.fromhex(body.decode()).decode().split("\n")
        salt, signature, ciphertext = map(bytes.fromhex, parts)
    except ValueError as error:
        raise KplayError(
            "this vault is damaged: its body is cut short or is not hexadecimal",
            "Restore it from version control, or encrypt it again with ansible-vault.",
        ) from error
    return salt, signature, ciphertext


def _derive_keys(password: str, salt: bytes) -> tuple[bytes, bytes, bytes]:
    material = hashlib.pbkdf2_hmac("sha256", password.encode(errors="surrogateescape"), salt, 10_000, 80)
    return material[:32], material[32:64], material[64:]


def _apply_cipher(key: bytes, counter: bytes, data: bytes) -> bytes:
    """Counter mode is its own inverse."""
    from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

    cipher = Cipher(algorithms.AES(key), modes.CTR(counter)).encryptor()
    return cipher.update(data) + cipher.finalize()
