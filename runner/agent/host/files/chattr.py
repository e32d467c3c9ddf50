"""The inode flags that lsattr shows and chattr sets, with neither program."""

import fcntl
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from runner.agent.result import Failure

# Letter: (bit, name), in lsattr's order.
FLAGS = {
    "s": (0x1, "zero"),
    "u": (0x2, "undelete"),
    "S": (0x8, "synchronous"),
    "D": (0x10000, "dirsync"),
    "i": (0x10, "immutable"),
    "a": (0x20, "append"),
    "d": (0x40, "nodump"),
    "A": (0x80, "noatime"),
    "c": (0x4, "compressed"),
    "E": (0x800, "encrypted"),
    "j": (0x4000, "journaled"),
    "I": (0x1000, "indexed"),
    "t": (0x8000, "notail"),
    "T": (0x20000, "blockroot"),
    "e": (0x80000, "extents"),
    "C": (0x800000, "nocow"),
    "x": (0x2000000, "dax"),
    "F": (0x40000000, "casefold"),
    "N": (0x10000000, "inline"),
    "P": (0x20000000, "projinherit"),
    "V": (0x100000, "verity"),
    "m": (0x400, "nocompress"),
}
_KEPT_BY_THE_FILE_SYSTEM = "EIeNV"
_LOCKS = FLAGS["i"][0] | FLAGS["a"][0]
_GET_FLAGS, _SET_FLAGS, _GET_VERSION = 0x80086601, 0x40086602, 0x80087601


def read_flags(path: str) -> str:
    """The letters of a file or folder; none where the file system has no flags."""
    bits = _ask(path, _GET_FLAGS) or 0
    return "".join(letter for letter, (bit, _) in FLAGS.items() if bits & bit)


def read_version(path: str) -> int | None:
    return _ask(path, _GET_VERSION)


def resolve_flags(wanted: str, current: str) -> str:
    """The letters after chattr's `+i`, `-i` or `=i`; bare letters mean `=`."""
    letters = set(wanted.lstrip("+-="))
    if unknown := letters - FLAGS.keys():
        raise Failure(f"`attributes` has no flag {min(unknown)!r}", f"The flags are {''.join(FLAGS)}.")
    if wanted.startswith("-"):
        letters = set(current) - letters
    else:
        letters |= set(current) if wanted.startswith("+") else set(current) & set(_KEPT_BY_THE_FILE_SYSTEM)
    return "".join(letter for letter in FLAGS if letter in letters)


def write_flags(path: str, letters: str) -> None:
    unnamed = (_ask(path, _GET_FLAGS) or 0) & ~sum(bit for bit, _ in FLAGS.values())
    try:
        _ioctl(path, _SET_FLAGS, unnamed | sum(FLAGS[letter][0] for letter in letters))
    except OSError as error:
        raise Failure(f"cannot set the flags {letters!r} on {path}: {error.strerror}") from None


def settable(letters: str) -> str:
    return "".join(letter for letter in letters if letter not in _KEPT_BY_THE_FILE_SYSTEM)


def set_flags(path: str, letters: str) -> None:
    """As chattr's `=`. Nothing is written if it has them already."""
    current = read_flags(path)
    if (wanted := resolve_flags(f"={letters}", current)) != current:
        write_flags(path, wanted)


def unlock(path: str) -> str | None:
    """If it is immutable or append-only, lift that, and return the letters that it had."""
    bits = _ask(path, _GET_FLAGS) or 0
    if not bits & _LOCKS:
        return None
    letters = read_flags(path)
    _ioctl(path, _SET_FLAGS, bits & ~_LOCKS)
    return letters


@contextmanager
def unlocked(path: str) -> Iterator[None]:
    """The file gets its flags back even if it has lost this name by then."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
    try:
        file = f"/proc/self/fd/{descriptor}"
        bits = _ioctl(file, _GET_FLAGS)
        _ioctl(file, _SET_FLAGS, bits & ~_LOCKS)
        try:
            yield
        finally:
            _ioctl(file, _SET_FLAGS, bits)
    finally:
        os.close(descriptor)


def _ask(path: str, request: int) -> int | None:
    try:
        return _ioctl(path, request)
    except OSError:
        return None


def _ioctl(path: str, request: int, value: int = 0) -> int:
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        answer = fcntl.ioctl(descriptor, request, value.to_bytes(4, sys.byteorder) + bytes(4))
    finally:
        os.close(descriptor)
    return int.from_bytes(answer[:4], sys.byteorder)
