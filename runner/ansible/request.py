"""One request's hold on a worker. Each wait is a future, so that the caller chooses how to wait."""

import threading
from concurrent.futures import Future
from typing import Any

from runner.ansible.errors import BridgeError
from runner.ansible.processes import Worker, Workers
from runner.model.background import in_background


class Request:
    def __init__(self, workers: Workers, folders: object) -> None:
        self._workers, self._folders = workers, folders
        self._worker: Worker | None = None
        self._lock = threading.Lock()
        self._ended = False

    def send(self, line: bytes) -> Future[Any]:
        """The future gives the worker's next message."""
        return in_background(lambda: self._exchange(line))

    def end(self, *, reusable: bool) -> None:
        with self._lock:
            self._ended = True
            worker, self._worker = self._worker, None
        if worker:
            self._workers.give_back(worker, reusable=reusable)

    def _exchange(self, line: bytes) -> Any:
        if (worker := self._worker) is None:
            worker = self._workers.take(self._folders)
            with self._lock:
                if self._ended:  # It was given up while it stood in line.
                    self._workers.give_back(worker, reusable=True)
                    return None
                self._worker = worker
        try:
            return worker.exchange(line)
        except (EOFError, OSError):
            raise BridgeError(
                "Ansible's process ended before it answered",
                "A plugin has crashed or has called exit, or the system has killed it for lack of memory.",
            ) from None
