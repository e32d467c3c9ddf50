"""The handlers that a node is owed: notified, and not yet started."""

import os
import time
from collections.abc import Collection

from runner.agent.protocol.frames import ProtocolError, from_json
from runner.agent.state import storage


class PendingHandlers:
    """Only the run that holds the node writes, so the file is read once."""

    def __init__(self, dirs: storage.StateDirs, writable: bool) -> None:
        self.owed: list[str] = []
        self.notices: list[str] = []
        self._path = f"{dirs.lasting}/debts.json"
        self._writable = writable
        self._unsaved = False
        try:
            self._load()
        except (FileNotFoundError, NotADirectoryError):
            pass
        except OSError as error:
            self._leave_alone(f"cannot be used ({error.strerror})")

    def _load(self) -> None:
        with open(self._path, "rb") as file:
            try:
                fields = from_json(file.read())
            except ProtocolError:
                fields = {}
        version, owed = fields.get("version"), fields.get("debts")
        if isinstance(version, int) and version > storage.FORMAT:
            self._leave_alone(f"was written by a newer kplay (format {version}); upgrade this one")
        elif version == storage.FORMAT and isinstance(owed, list) and all(type(debt) is str for debt in owed):
            self.owed = owed
        elif self._writable:
            aside = f"{self._path}.damaged-{time.time_ns()}"
            os.rename(self._path, aside)
            self.notices.append(
                f"The list of owed handlers was damaged, and is kept as {aside}. Run any that it names."
            )
        else:
            self._leave_alone("is damaged")

    def _leave_alone(self, problem: str) -> None:
        self._writable = False
        self.notices.append(
            f"{self._path} {problem}. It is left as it is, so owed handlers are neither run nor recorded."
        )

    def amend(self, add: Collection[str] = (), clear: Collection[str] = ()) -> list[str]:
        """Returns a warning if the node could not take note."""
        if not self._writable or not (add or clear):
            return []
        owed = list(dict.fromkeys([*(debt for debt in self.owed if debt not in clear), *add]))
        if owed == self.owed and not self._unsaved:
            return []
        self.owed, self._unsaved = owed, True
        try:
            if owed:
                storage.write_record(self._path, {"debts": owed})
            else:
                storage.remove(self._path)
        except OSError as error:
            return [f"The node cannot record which handlers it is owed: {self._path}: {error.strerror}."]
        self._unsaved = False
        return []
