"""Messages over a socket. The supervisor never waits on one; the worker and its forks do."""

import os
import select
from _socket import socketpair
from collections import deque
from contextlib import suppress

from runner.agent.process.interrupts import uninterrupted
from runner.agent.protocol.frames import Decoder, Message, encode

_READ = 256 * 1024


def pair() -> tuple[int, int]:
    one, other = socketpair()
    return one.detach(), other.detach()


class Pipe:
    def __init__(self, fd: int) -> None:
        self.fd = fd
        self.unsent = bytearray()
        self.inbox: deque[Message] = deque()
        self.ended = False
        self._decoder = Decoder()
        os.set_blocking(fd, False)

    def fileno(self) -> int:
        return self.fd

    def queue(self, message: Message) -> None:
        self.unsent += encode(message)

    def write_some(self) -> None:
        try:
            del self.unsent[: os.write(self.fd, self.unsent)]
        except BlockingIOError:
            pass
        except OSError:  # The other end is gone, which reading will show once all that it sent is read.
            self.unsent.clear()

    def read_some(self) -> None:
        with uninterrupted, suppress(BlockingIOError):
            try:
                data = os.read(self.fd, _READ)
            except ConnectionError:
                data = b""
            self.ended = not data
            self.inbox.extend(self._decoder.feed(data))

    def send(self, message: Message) -> None:
        """Write this and all that is queued, however long it takes."""
        with uninterrupted:
            self.queue(message)
            self.write_some()
            while self.unsent:
                select.select([], [self], [])
                self.write_some()

    def receive(self) -> Message | None:
        """The next message, however long it takes, or None at the end."""
        while not (self.inbox or self.ended):
            self.wait(None)
        return self.inbox.popleft() if self.inbox else None

    def wait(self, seconds: float | None) -> bool:
        """Read what comes within that time, and say whether anything came."""
        if not select.select([] if self.ended else [self], [], [], seconds)[0]:
            return False
        self.read_some()
        return True
