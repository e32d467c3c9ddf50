"""This process's stdin, stdout and stderr as bytes, without blocking the event loop."""

import asyncio
import os
from collections.abc import Callable
from functools import partial

from runner.model.background import in_background
from runner.model.errors import KplayError
from runner.report.output_queue import write_all

STDIN = 0
_OUTPUTS = {"stdout": 1, "stderr": 2}
_READ_AHEAD = 1024 * 1024  # A pipe holds too little to be worth a round trip.


class ReaderLeft(KplayError):
    """As `head` does."""


class Stdin:
    """It takes nothing before the first `read`, and nothing after `close`."""

    def __init__(self, watch: Callable[[bytes], None] = lambda data: None) -> None:
        self._watch = watch
        self._buffer = bytearray()
        self.ended = False
        self._news = asyncio.Event()

    async def read(self) -> bytes:
        """Nothing at the end, or after `wake`."""
        if not self.ended:
            try:
                asyncio.get_running_loop().add_reader(STDIN, self._take)
            except OSError:  # A file or /dev/null, which cannot be waited for and need not be.
                self._take()
        if not (self._buffer or self.ended):
            await self._news.wait()
        self._news.clear()
        data, self._buffer = bytes(self._buffer), bytearray()
        return data

    def wake(self) -> None:
        self._news.set()

    def close(self) -> None:
        asyncio.get_running_loop().remove_reader(STDIN)

    def _take(self) -> None:
        try:
            data = os.read(STDIN, _READ_AHEAD)
        except BlockingIOError:
            return
        except OSError:  # A terminal that has closed.
            data = b""
        self._watch(data)
        self._buffer += data
        self.ended = not data
        self._news.set()
        if self.ended or len(self._buffer) >= _READ_AHEAD:
            self.close()


async def write(stream: str, data: bytes) -> None:
    """Returns once the reader has taken it all. The thread is a daemon, so Ctrl-C need not wait for that."""
    try:
        await asyncio.wrap_future(in_background(partial(write_all, _OUTPUTS[stream], data)))
    except OSError as error:
        kind = ReaderLeft if isinstance(error, BrokenPipeError) else KplayError
        raise kind(f"cannot write to {stream}: {error.strerror}") from None
