"""What the guard did, kept on the node until a controller has heard of it."""

import os
from contextlib import suppress

from runner.agent.result import Result
from runner.agent.state import storage


class RollbackRecord:
    def __init__(self, dirs: storage.StateDirs, run_id: str) -> None:
        self._path = f"{dirs.volatile}/rollback.json"
        self._run_id = run_id
        self._is_written = False

    def write(self, verdict: Result) -> None:
        self._is_written = True
        with suppress(OSError):
            storage.write_record(self._path, {"id": self._run_id, "result": verdict.to_wire()})

    def mark_reported(self) -> None:
        if self._is_written:
            self._is_written = False
            with suppress(OSError):
                os.unlink(self._path)

    def is_of_this_run(self) -> bool:
        return bool(storage.read_record(self._path).get("id") == self._run_id)

    def take(self) -> tuple[str, Result] | None:
        """The run that it is of, and the verdict."""
        fields = storage.take_record(self._path)
        return (str(fields.get("id")), Result.from_wire(fields.get("result", {}))) if fields else None
