"""File modes as playbooks write them: a number, octal text, or chmod's symbolic form."""

import os
import re

from runner.agent.result import Failure

_CLAUSE = re.compile(r"([ugoa]*)((?:[-+=][rwxXstugo]*)+)")
_CLASSES = {"u": 0o4700, "g": 0o2070, "o": 0o1007, "a": 0o7777}
_PERMISSIONS = {"r": 0o444, "w": 0o222, "x": 0o111, "s": 0o6000, "t": 0o1000}
_SHIFTS = {"u": 6, "g": 3, "o": 0}


def umask() -> int:
    mask = os.umask(0o077)
    os.umask(mask)
    return mask


def octal(mode: int) -> str:
    return f"0{mode & 0o7777:03o}"


def resolve_mode(mode: object, current: int, is_folder: bool = False) -> int:
    """The permission bits that `mode` gives to a file that now has `current`."""
    text = str(mode).strip()
    if isinstance(mode, int) and not isinstance(mode, bool):
        bits = mode
    elif re.fullmatch(r"(0o)?[0-7]+", text):
        bits = int(text, 8)
    else:
        bits = current & 0o7777
        for clause in text.split(","):
            if not (parts := _CLAUSE.fullmatch(clause)):
                raise _malformed(mode)
            for operator, letters in re.findall(r"([-+=])(\w*)", parts[2]):
                bits = _apply(bits, parts[1], operator, letters, is_folder)
    if not 0 <= bits <= 0o7777:
        raise _malformed(mode)
    return bits


def _apply(bits: int, classes: str, operator: str, letters: str, is_folder: bool) -> int:
    reach = 0
    for letter in classes or "a":
        reach |= _CLASSES[letter]
    named = 0
    for letter in letters:
        if letter in _SHIFTS:
            named |= (bits >> _SHIFTS[letter] & 0o7) * 0o111
        elif letter == "X":
            named |= 0o111 if is_folder or bits & 0o111 else 0
        else:
            named |= _PERMISSIONS[letter]
    named &= reach if classes else ~umask()
    if operator == "-":
        return bits & ~named
    return (bits & ~reach if operator == "=" else bits) | named


def _malformed(mode: object) -> Failure:
    return Failure(
        f"`mode` must be in octal or symbolic form, not {mode!r}",
        'Write it like "0644", with the quotes, or like u=rw,go=r.',
    )
