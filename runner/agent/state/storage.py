"""Where the agent keeps things on a node, and how it writes them."""

import os
from contextlib import suppress
from typing import NamedTuple, Self

from runner.agent.host.platform import LASTING_STATE, VOLATILE_STATE
from runner.agent.protocol.frames import Message, ProtocolError, from_json, to_json

FORMAT = 1


class StateDirs(NamedTuple):
    lasting: str = LASTING_STATE
    volatile: str = VOLATILE_STATE

    @classmethod
    def under(cls, folder: str) -> Self:
        return cls(folder, f"{folder}/run")


def read(path: str) -> str:
    """Nothing, if it cannot be read."""
    with suppress(OSError), open(path, encoding="utf-8", errors="surrogateescape") as file:
        return file.read()
    return ""


def record(fields: Message) -> bytes:
    return to_json({"version": FORMAT, **fields}) + b"\n"


def write_record(path: str, fields: Message) -> None:
    from runner.agent.host.files import atomic_write

    folder = os.path.dirname(path)
    os.makedirs(folder, 0o700, exist_ok=True)
    with atomic_write.temporary_file(folder, [record(fields)]) as new:
        atomic_write.commit(new, path)


def read_record(path: str) -> Message:
    """Empty, if it cannot be read."""
    with suppress(OSError, ProtocolError), open(path, "rb") as file:
        return from_json(file.read())
    return {}


def take_record(path: str) -> Message:
    if fields := read_record(path):
        remove(path)
    return fields


def remove(path: str) -> None:
    with suppress(FileNotFoundError, NotADirectoryError):
        os.unlink(path)
