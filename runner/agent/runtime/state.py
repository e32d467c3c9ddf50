"""Where the agent keeps things on a node, and how it writes them."""

import os
from contextlib import suppress
from typing import NamedTuple, Self

from runner.agent.runtime.frames import Message, to_json

FORMAT = 1


class Places(NamedTuple):
    lasting: str = "/var/lib/kplay"
    volatile: str = "/run/kplay"  # Emptied by a reboot, and writable even when the disk is full.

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
    from runner.agent.host import staging

    folder = os.path.dirname(path)
    os.makedirs(folder, 0o700, exist_ok=True)
    with staging.staged(folder, [record(fields)]) as new:
        staging.commit(new, path)


def remove(path: str) -> None:
    with suppress(FileNotFoundError, NotADirectoryError):
        os.unlink(path)
