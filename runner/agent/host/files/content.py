"""What goes into a file, from memory or from another file, read in pieces so that size does not matter."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Protocol

from runner.agent.result import Failure

CHUNK = 256 * 1024


class Content(Protocol):
    """An Upload is one, too."""

    @property
    def size(self) -> int: ...

    @property
    def sha1(self) -> str: ...

    def chunks(self) -> Iterator[bytes]: ...


class InMemory:
    def __init__(self, data: str | bytes) -> None:
        self.data = data.encode(errors="surrogateescape") if isinstance(data, str) else data
        self.size = len(self.data)

    @cached_property
    def sha1(self) -> str:
        return digest(self.chunks())

    def chunks(self) -> Iterator[bytes]:
        yield self.data


class OnDisk:
    def __init__(self, path: str) -> None:
        self.path = path
        self.size = os.stat(path).st_size

    @cached_property
    def sha1(self) -> str:
        return digest(self.chunks())

    def chunks(self) -> Iterator[bytes]:
        with open(self.path, "rb", buffering=0) as file:
            while chunk := file.read(CHUNK):
                yield chunk


def digest(chunks: Iterable[bytes], algorithm: str = "sha1") -> str:
    try:
        summary = hashlib.new(algorithm, usedforsecurity=False)
        summary.hexdigest()  # SHAKE has no length of its own.
    except (ValueError, TypeError):
        known = ", ".join(sorted(name for name in hashlib.algorithms_guaranteed if "shake" not in name))
        raise Failure(f"no checksum algorithm `{algorithm}`", f"Use one of {known}.") from None
    for chunk in chunks:
        summary.update(chunk)
    return summary.hexdigest()


def same(one: Content, other: Content) -> bool:
    # Files in /proc and /sys misstate their size, so only a large size is believed.
    if one.size != other.size and max(one.size, other.size) > CHUNK:
        return False
    return one.sha1 == other.sha1
