"""The handlers that were notified for a node, and have not yet started."""

import os
import time
from collections.abc import Collection

from runner.agent.protocol.frames import ProtocolError, from_json
from runner.agent.state import storage


class PendingHandlers:
    """Only the run that holds the node writes, so the files are read once."""

    def __init__(self, dirs: storage.StateDirs, writable: bool) -> None:
        self.keys: list[str] = []
        self.notices: list[str] = []
        self._path = f"{dirs.lasting}/debts.json"
        self._fallback = f"{dirs.volatile}/debts.json"  # While it exists, it takes the other's place.
        self._writable = writable
        self._unsaved = False
        for path in (self._path, self._fallback):
            try:
                self._load(path)
            except (FileNotFoundError, NotADirectoryError):
                pass
            except OSError as error:
                self._leave_alone(path, f"cannot be used ({error.strerror})")

    def _load(self, path: str) -> None:
        with open(path, "rb") as file:
            try:
                fields = from_json(file.read())
            except ProtocolError:
                fields = {}
        version, keys = fields.get("version"), fields.get("debts")
        if isinstance(version, int) and version > storage.FORMAT:
            self._leave_alone(path, f"was written by a newer kplay (format {version}); upgrade this one")
        elif version == storage.FORMAT and isinstance(keys, list) and all(type(key) is str for key in keys):
            self.keys = keys
        elif self._writable:
            aside = f"{path}.damaged-{time.time_ns()}"
            os.rename(path, aside)
            self.notices.append(
                f"The list of owed handlers was damaged, and is kept as {aside}. Run any that it names."
            )
        else:
            self._leave_alone(path, "is damaged")

    def _leave_alone(self, path: str, problem: str) -> None:
        self._writable = False
        self.notices.append(
            f"{path} {problem}. It is left as it is, so owed handlers are neither run nor recorded."
        )

    def amend(self, add: Collection[str] = (), clear: Collection[str] = ()) -> list[str]:
        """Returns a warning if the node could not take note."""
        if not self._writable or not (add or clear):
            return []
        keys = list(dict.fromkeys([*(key for key in self.keys if key not in clear), *add]))
        if keys == self.keys and not self._unsaved:
            return []
        self.keys, self._unsaved = keys, True
        try:
            self._save()
        except OSError as error:
            return [
                f"The node cannot record which handlers it is owed, in {self._path} or {self._fallback}: "
                f"{error.strerror}. If this run breaks off, no later one runs them."
            ]
        self._unsaved = False
        return []

    def _save(self) -> None:
        try:
            if self.keys:
                storage.write_record(self._path, {"debts": self.keys})
            else:
                storage.remove(self._path)
        except OSError:
            storage.write_record(self._fallback, {"debts": self.keys})
        else:
            storage.remove(self._fallback)
