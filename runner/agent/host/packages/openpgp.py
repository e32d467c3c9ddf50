"""Just enough OpenPGP (RFC 9580) to name public keys and keep them in keyrings, on nodes without gpg."""

import binascii
import hashlib
import re
from collections.abc import Iterator
from typing import NamedTuple

from runner.agent.host.http import downloads, options
from runner.agent.result import Failure, Missing

ARMOUR = b"-----BEGIN PGP PUBLIC KEY BLOCK-----"

_PUBLIC_KEY, _PUBLIC_SUBKEY = 6, 14
_BLOCK = re.compile(ARMOUR + rb"(.*?)-----END PGP PUBLIC KEY BLOCK-----", re.S)
# Matches neither a header nor the checksum.
_BASE64_LINE = re.compile(rb"^[ \t]*([A-Za-z0-9+/][A-Za-z0-9+/=]*|=+)[ \t\r]*$", re.M)


class Key(NamedTuple):
    fingerprints: list[str]  # The primary key's, then those of its subkeys.
    packets: bytes

    @property
    def ids(self) -> list[str]:
        return [each[-16:] if len(each) == 40 else each[:16] for each in self.fingerprints]

    def answers_to(self, key_id: str) -> bool:
        return any(each.endswith(key_id) for each in self.fingerprints + self.ids)


def key_id(text: str) -> str | None:
    """A key's id or fingerprint in plain capitals, if the text is one."""
    digits = text.replace(" ", "").upper().removeprefix("0X")
    return digits if re.fullmatch(r"[0-9A-F]{8}|[0-9A-F]{16,64}", digits) else None


def fetch(source: str, validate_certs: bool = True) -> bytes:
    """The content of a URL, or of a file on the node."""
    if "://" in source:
        return downloads.download(source, validate_certs=validate_certs)
    try:
        with open(source, "rb") as file:
            return file.read()
    except FileNotFoundError:
        raise Missing(f"there is no key file {source}", "Copy it to the node first, or give a URL.") from None


def fetch_from_keyserver(server: str, wanted: str, validate_certs: bool = True) -> list[Key]:
    """Only the key that was asked for, whatever else the server sends."""
    scheme, _, host = server.rstrip("/").rpartition("://")
    if scheme in ("", "hkp"):
        scheme, host = "http", host if ":" in host else f"{host}:11371"
    url = f"{scheme.replace('hkps', 'https')}://{host}/pks/lookup?op=get&options=mr&search=0x{wanted}"
    return [key for key in require_keys(fetch(url, validate_certs), server) if key.answers_to(wanted)]


def require_keys(data: bytes, source: str) -> list[Key]:
    if keys := read_keys(data):
        return keys
    raise Failure(f"{options.without_password(source)} does not hold an OpenPGP public key")


def read_keys(data: bytes) -> list[Key]:
    """The keys in armoured or binary data. None, if it is anything else or is cut short."""
    keys: list[Key] = []
    try:
        if ARMOUR in data:
            blocks = (b"".join(_BASE64_LINE.findall(block)) for block in _BLOCK.findall(data))
            data = b"".join(map(binascii.a2b_base64, blocks))
        for tag, body, packet in _packets(data):
            if tag == _PUBLIC_KEY:
                keys.append(Key([], b""))
            if tag in (_PUBLIC_KEY, _PUBLIC_SUBKEY):
                keys[-1].fingerprints.append(_fingerprint(body))
            keys[-1] = keys[-1]._replace(packets=keys[-1].packets + packet)
    except (ValueError, IndexError, OverflowError):
        return []
    return keys


def armoured(keys: list[Key]) -> bytes:
    data = b"".join(key.packets for key in keys)
    lines = b"".join(binascii.b2a_base64(data[start : start + 48]) for start in range(0, len(data), 48))
    checksum = binascii.b2a_base64(_crc24(data).to_bytes(3))
    return b"%s\n\n%s=%s%s\n" % (ARMOUR, lines, checksum, ARMOUR.replace(b"BEGIN", b"END"))


def _crc24(data: bytes) -> int:
    crc = 0xB704CE
    for byte in data:
        crc ^= byte << 16
        for _ in range(8):
            crc = crc << 1 ^ (0x1864CFB if crc & 0x800000 else 0)
    return crc


def _packets(data: bytes) -> Iterator[tuple[int, bytes, bytes]]:
    start = 0
    while start < len(data):
        first, second = data[start], data[start + 1]
        if not first & 0x80:
            raise ValueError("not a packet")
        if not first & 0x40:  # The legacy header.
            tag, header = first >> 2 & 0xF, 1 + (1, 2, 4)[first & 3]
            length = int.from_bytes(data[start + 1 : start + header])
        elif second < 192:
            tag, header, length = first & 0x3F, 2, second
        elif second < 224:
            tag, header, length = first & 0x3F, 3, (second - 192 << 8) + data[start + 2] + 192
        else:
            tag, header, length = first & 0x3F, 6, int.from_bytes(data[start + 2 : start + 6])
        end = start + header + length
        if end > len(data):
            raise ValueError("cut short")
        yield tag, data[start + header : end], data[start:end]
        start = end


def _fingerprint(body: bytes) -> str:
    if body[0] <= 4:
        digest = hashlib.sha1(b"\x99" + len(body).to_bytes(2) + body, usedforsecurity=False)
    else:
        digest = hashlib.sha256(bytes([0x95 + body[0]]) + len(body).to_bytes(4) + body)
    return digest.hexdigest().upper()
