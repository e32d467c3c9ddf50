"""Digests, password hashes and vaults."""

from typing import Any

from runner.template.blocking import in_thread
from runner.template.render_stack import current_scope
from runner.template.undefined import type_name
from runner.template.values import to_bytes

ANSIBLE_UUID_NAMESPACE = "361E6D51-FAEC-444A-9079-341386DA8E2E"
SCHEMES = {"md5": "md5_crypt", "blowfish": "bcrypt", "sha256": "sha256_crypt", "sha512": "sha512_crypt"}


def digest(data: Any, hashtype: str = "sha1") -> str:
    import hashlib

    return hashlib.new(hashtype, to_bytes(data)).hexdigest()


def to_uuid(string: Any, namespace: str = ANSIBLE_UUID_NAMESPACE) -> str:
    import hashlib
    import uuid

    return str(
        uuid.UUID(bytes=hashlib.sha1(uuid.UUID(namespace).bytes + to_bytes(string)).digest()[:16], version=5)
    )


def hash_scheme(name: str) -> Any:
    from passlib import registry

    scheme = registry.get_crypt_handler(SCHEMES.get(name, name), None)
    if scheme is None:
        raise ValueError(f"{name!r} is not a hash type, such as {', '.join(SCHEMES)}")
    return scheme


def password_hash(
    password: Any,
    hashtype: str = "sha512",
    salt: Any = None,
    salt_size: int | None = None,
    rounds: int | None = None,
    ident: str | None = None,
) -> str:
    # An empty variable must not give an account the password "None".
    if isinstance(password, bool) or not isinstance(password, str | bytes | int | float):
        raise TypeError(f"a password is text, not a {type_name(password)}")
    scheme = hash_scheme(hashtype)
    if salt and getattr(scheme, "_salt_is_bytes", False):
        salt = to_bytes(salt)
    elif salt and scheme.name == "bcrypt":
        from passlib.utils.binary import bcrypt64

        salt = bcrypt64.repair_unused(str(salt))
    elif salt:
        salt = str(salt)
    settings = {"salt": salt, "salt_size": salt_size, "rounds": rounds, "ident": ident}
    hasher = scheme.using(**{name: value for name, value in settings.items() if value})
    secret = to_bytes(password)
    return str(in_thread(lambda: hasher.hash(secret)))


def vault(
    data: str,
    secret: str,
    salt: str | None = None,
    vault_id: str = "filter_default",
    wrap_object: bool = False,
) -> str:
    if salt is not None or wrap_object:
        raise NotImplementedError("kplay does not support its `salt` and `wrap_object` options")
    if not isinstance(data, str) or not isinstance(secret, str):
        raise TypeError("the data and the secret must be strings")
    return current_scope().backend.encrypt(str(data), str(secret), str(vault_id))


def unvault(vault: str, secret: str, vault_id: str = "filter_default") -> str:
    if not isinstance(vault, str) or not isinstance(secret, str):
        raise TypeError("the vault and the secret must be strings")
    if not is_vault(vault):
        return vault
    backend = current_scope().backend
    text = backend.decrypt(str(vault), str(secret))
    backend.secrets.add(text)
    return text


def is_vault(text: str) -> bool:
    return text.startswith("$ANSIBLE_VAULT;")


FILTERS: dict[str, Any] = {
    "checksum": lambda data: digest(data),
    "hash": digest,
    "md5": lambda data: digest(data, "md5"),
    "password_hash": password_hash,
    "sha1": lambda data: digest(data),
    "to_uuid": to_uuid,
    "unvault": unvault,
    "vault": vault,
}
