"""kplay's side of the bridge's processes: the server, which has imported Ansible, and its workers."""

import os
import socket
import subprocess
import threading
import weakref
from collections import deque
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from runner.ansible.bridge import wire
from runner.ansible.errors import NoAnsible
from runner.ansible.installation import Installation, find_installation, refuse_old

_START = Path(wire.__file__).with_name("start.py")
# A request waits for a busy worker, unless none has come free for this many seconds.
_PATIENCE = 0.05
_MOST_IDLE = 8


class Server:
    """It ends, with its workers, when its socket closes: so also when kplay is killed."""

    def __init__(self, installation: Installation) -> None:
        self._socket, theirs = socket.socketpair()
        weakref.finalize(self, self._socket.close)
        with theirs:
            self._process = _spawn(installation, theirs.fileno())
        printed: deque[bytes] = deque(maxlen=1)
        reader = threading.Thread(target=_drain, args=(self._process, printed), daemon=True)
        reader.start()
        self._numbers = count()
        with self._socket.makefile("rb") as lines:
            try:
                self.about: dict[str, Any] = wire.parse(lines.readline())
                refuse_old(self.about["version"], installation.found_by)
                wire.parse(lines.readline())  # It has imported Ansible.
            except EOFError:
                reader.join(1)
                said = b"".join(printed).decode(errors="replace").strip()
                raise NoAnsible(
                    f"the Ansible of {installation.found_by} does not start: {said}",
                    "See that `ansible-playbook --version` works in this folder.",
                ) from None

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    def start_worker(self, folders: object) -> "Worker":
        ours, theirs = socket.socketpair()
        number = next(self._numbers)
        with theirs, suppress(OSError):  # If the server has died, the worker's first exchange says so.
            socket.send_fds(self._socket, [wire.ORDER.pack(number)], [theirs.fileno()])
        return Worker(self, number, ours, folders)

    def end_worker(self, number: int) -> None:
        with suppress(OSError):
            self._socket.sendall(wire.ORDER.pack(number))


class Worker:
    """A fork of the server. It serves one request at a time, and keeps the plugins that it has loaded."""

    def __init__(self, server: Server, number: int, link: socket.socket, folders: object) -> None:
        self.folders = folders
        self.server, self._number, self._socket = server, number, link
        self._close = weakref.finalize(self, link.close)

    @property
    def waiting(self) -> bool:
        """False if it has died while it was idle."""
        try:
            self._socket.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    def exchange(self, line: bytes) -> Any:
        """Raises EOFError or OSError if the worker has ended."""
        self._socket.sendall(line)
        with self._socket.makefile("rb") as lines:
            return wire.parse(lines.readline())

    def end(self) -> None:
        """Kills it, and the programs that it has started."""
        self.server.end_worker(self._number)
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._close()


class Workers:
    """Few serve many quick requests. More are started when requests are slow, or wait for each other."""

    def __init__(self) -> None:
        self._server: Server | None = None
        self._failure: NoAnsible | None = None
        self._starting = threading.Lock()
        self._queue = threading.Lock()
        self._changed = threading.Condition()
        self._idle: list[Worker] = []
        self._busy = 0

    def server(self) -> Server:
        with self._starting:
            if self._failure:
                raise NoAnsible(self._failure.message, self._failure.remedy)
            if not (self._server and self._server.running):
                try:
                    self._server = Server(find_installation())
                except NoAnsible as error:
                    self._failure = NoAnsible(error.message, error.remedy)
                    raise
            return self._server

    def take(self, folders: object) -> Worker:
        """Ansible cannot forget a folder of plugins, so a worker serves only those that it began with."""
        server = self.server()
        with self._queue, self._changed:
            self._changed.wait_for(lambda: self._idle or not self._busy, _PATIENCE)
            self._busy += 1
            while self._idle:
                worker = self._idle.pop()
                if worker.server is server and worker.folders == folders and worker.waiting:
                    return worker
                worker.end()
            return server.start_worker(folders)

    def give_back(self, worker: Worker, *, reusable: bool) -> None:
        with self._changed:
            self._busy -= 1
            if reusable and len(self._idle) < _MOST_IDLE:
                self._idle.append(worker)
            else:
                worker.end()
            self._changed.notify()


def _spawn(installation: Installation, descriptor: int) -> "subprocess.Popen[bytes]":
    try:
        return subprocess.Popen(
            [*installation.python, "-X", "utf8", _START, str(descriptor), installation.library],
            env={**os.environ, **installation.environment},
            pass_fds=[descriptor],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,  # A first Ctrl-C lets running tasks finish.
        )
    except OSError as error:
        raise NoAnsible(
            f"cannot run {installation.python[0]}, the Python of {installation.found_by}: {error.strerror}",
            "Install Ansible again.",
        ) from None


def _drain(process: "subprocess.Popen[bytes]", printed: deque[bytes]) -> None:
    """What plugins print is dropped, since it may hold a secret. The last line explains a failed start."""
    with process:
        assert process.stdout
        printed.extend(line for line in process.stdout if line.strip())
