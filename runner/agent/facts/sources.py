"""How collectors read the host."""

import json
import os
import select
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, NoReturn

Facts = dict[str, Any]


class Gathering(NamedTuple):
    fact_path: str
    timeout: float
    warn: Callable[[str], None]


def read(path: str) -> str:
    """A file's stripped text. Most of /sys is optional, so what cannot be read is empty."""
    try:
        with open(path, "rb", buffering=0) as file:
            return file.readall().decode(errors="surrogateescape").strip()
    except OSError:
        return ""


def entries(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def link_name(path: str) -> str:
    """The last part of what a symbolic link points to, or nothing if there is no such link."""
    try:
        return os.path.basename(os.readlink(path))
    except OSError:
        return ""


def within(seconds: float, jobs: Sequence[Callable[[], Any]]) -> list[Any]:
    """Run jobs that may hang, all at once. One that fails or is late answers None.

    They run in a child process, because a thread that is stuck on a dead mount can never be ended.
    """
    import signal
    import threading  # noqa: F401  (loaded once here, and not in every child)

    if not jobs:
        return []
    reader, writer = os.pipe()
    if not (child := os.fork()):
        _answer(jobs, writer)
    os.close(writer)
    received, deadline = b"", time.monotonic() + seconds
    try:
        while received.count(b"\n") < len(jobs):
            ready = select.select([reader], [], [], max(deadline - time.monotonic(), 0))[0]
            if not ready or not (chunk := os.read(reader, 1 << 16)):
                break
            received += chunk
    finally:
        os.close(reader)
        finished = received.count(b"\n") == len(jobs)
        if not finished:
            with suppress(ProcessLookupError):
                os.killpg(child, signal.SIGKILL)
        os.waitpid(child, 0 if finished else os.WNOHANG)
    answers = dict(map(json.loads, received.split(b"\n")[:-1]))
    return [answers.get(index) for index in range(len(jobs))]


def _answer(jobs: Sequence[Callable[[], Any]], writer: int) -> NoReturn:
    import threading

    def work(index: int) -> None:
        answer = None
        with suppress(Exception):
            answer = jobs[index]()
        with turn:
            pipe.write(json.dumps([index, answer]) + "\n")
            pipe.flush()

    try:
        os.setpgid(0, 0)
        turn = threading.Lock()
        with open(writer, "w") as pipe:
            threads = [threading.Thread(target=work, args=[index]) for index in range(len(jobs))]
            for thread in threads:
                thread.start()
            for thread in threads:
                thread.join()
    finally:
        os._exit(0)
