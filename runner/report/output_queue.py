"""Makes stdout and stderr safe to write on the event loop, however slowly they are read."""

import io
import os
import select
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from queue import SimpleQueue
from typing import Any, TextIO


class _QueuedFile(io.RawIOBase):
    """Takes all that is written at once, and passes it on in order from a thread."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._queue: SimpleQueue[bytes | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._pass_on, daemon=True)
        self._thread.start()

    def fileno(self) -> int:
        return self._descriptor

    def isatty(self) -> bool:
        return os.isatty(self._descriptor)

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._queue.put(bytes(data))
        return len(data)

    @property
    def is_behind(self) -> bool:
        return not self._queue.empty()

    def drain(self) -> None:
        self._queue.put(None)
        self._thread.join()

    def _pass_on(self) -> None:
        for data in iter(self._queue.get, None):
            with suppress(OSError):  # A reader that leaves, as `head` does, must not break off a rollout.
                write_all(self._descriptor, data)


def write_all(descriptor: int, data: bytes) -> None:
    """Returns once the reader has taken it all."""
    rest = memoryview(data)
    while rest:
        try:
            rest = rest[os.write(descriptor, rest) :]
        except BlockingIOError:  # Another process that shares the pipe made it non-blocking.
            select.select([], [descriptor], [])


@contextmanager
def queued_output() -> Iterator[None]:
    """Replaces each of the two streams that has a reader to wait for. Leaving waits until all is read."""
    files: dict[tuple[int, int], _QueuedFile] = {}  # After `2>&1` they share one, and so keep their order.
    with ExitStack() as stack:
        for stream, redirect in ((sys.stdout, redirect_stdout), (sys.stderr, redirect_stderr)):
            if stream is None or (stream.seekable() and not stream.isatty()):
                continue
            status = os.fstat(stream.fileno())
            key = status.st_dev, status.st_ino
            if key not in files:
                files[key] = _QueuedFile(stream.fileno())
                stack.callback(files[key].drain)
            queued = io.TextIOWrapper(files[key], stream.encoding, stream.errors, write_through=True)  # type: ignore[type-var]
            stack.enter_context(redirect(queued))
        yield


def is_behind(stream: TextIO) -> bool:
    """Whether earlier output still waits for its reader."""
    file = getattr(stream, "buffer", None)
    return isinstance(file, _QueuedFile) and file.is_behind
