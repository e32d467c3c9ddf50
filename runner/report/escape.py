"""Makes text from nodes and playbooks safe to show."""

import re

# Controls, line separators, bidirectional marks and overrides, surrogates, and XML's two non-characters.
_UNSAFE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_RAW_BYTES = range(0xDC80, 0xDD00)  # How `surrogateescape` carries bytes that are not UTF-8.


def printable(text: str) -> str:
    """Text with all that could steer a terminal spelled out, as in `\\x1b`. Newlines and tabs stay."""
    return _UNSAFE.sub(_spell, text)


def one_line(text: str) -> str:
    """The same, for a name or a cell, which may not break its line."""
    return printable(text).replace("\n", "\\n").replace("\t", "\\t")


def valid_unicode(text: str) -> str:
    """Text with only its surrogates spelled out, for formats that escape the rest themselves."""
    return _SURROGATE.sub(_spell, text)


def _spell(found: re.Match[str]) -> str:
    code = ord(found[0])
    return f"\\x{code & 0xFF:02x}" if code in _RAW_BYTES else ascii(found[0])[1:-1]
