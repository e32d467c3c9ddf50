"""One agent's stay on a node: what it takes on arriving, and gives back on leaving."""

import os
from collections.abc import Collection
from contextlib import suppress

from runner.agent.context import Preserve, preserve_nothing
from runner.agent.result import Result
from runner.agent.runtime import audit, jobs, login
from runner.agent.runtime.debts import Debts
from runner.agent.runtime.frames import Message
from runner.agent.runtime.guard import Guard
from runner.agent.runtime.hold import Hold
from runner.agent.runtime.state import Places
from runner.agent.runtime.timing import Timing
from runner.agent.runtime.undo import Undo
from runner.agent.runtime.uplink import Uplink


class Visit:
    """A local agent has no hold, debts or guard. A dry run has no hold, and writes nothing."""

    def __init__(self, hello: Message, timing: Timing, uplink: Uplink) -> None:
        self.on_host: bool = hello["on_host"]
        self.notices: list[str] = []
        self.setback: Result | None = None  # A failure that the guard met between calls.
        self.hold: Hold | None = None
        self.debts: Debts | None = None
        self.guard: Guard | None = None
        self.preserve: Preserve = preserve_nothing
        self._run: Message = hello["run"]
        self._timing = timing
        self._uplink = uplink
        self._places: Places | None = None
        self._undo: Undo | None = None

    def begin(self, request: Message) -> None:
        sentinel = None
        if self.on_host:
            from runner.agent.runtime.entry import enter_host

            sentinel = enter_host(self._run["id"], self.notices.append)
            self._places = Places()
        else:
            os.environ.clear()
            os.environ.update(request["environment"])
        if request["state_dir"]:
            self._places = Places.under(request["state_dir"])
        if self._places is None:
            return
        jobs.folder = f"{self._places.volatile}/jobs"
        self._undo = Undo(self._places, self._run["id"])
        if not self._run["check"]:
            hold = Hold(self._places, self._run, self._timing)
            hold.take(self._uplink)
            self.hold, self.preserve = hold, self._undo.preserve
            self._undo.discard_other_runs()
            self.refresh()
        self.debts = Debts(self._places, writable=not self._run["check"])
        self.notices += self.debts.notices
        self.guard = Guard(self._undo, self._timing, sentinel, self._uplink.gets_through)

    def refresh(self) -> None:
        if self.on_host:
            login.log_in_as_root()

    def guard_for_job(self) -> Guard | None:
        return Guard(self._undo, self._timing) if self._undo else None

    def amend_debts(self, owe: Collection[str] = (), settle: Collection[str] = ()) -> list[str]:
        return self.debts.amend(owe, settle) if self.debts else []

    def journal(self, title: str, outcome: str) -> None:
        if self.on_host:
            audit.journal(self._run, title, outcome)

    def note(self, verdict: Result) -> None:
        """Keep what the guard did when no call was there to tell of it."""
        self.notices += verdict.warnings
        if verdict.failed:
            self.setback = verdict
        if verdict.failed or verdict.warnings:
            self.journal("guard", "rolled-back" if verdict.rolled_back else "revived")

    def end(self, parting: str) -> None:
        guard, hold, self.guard, self.hold = self.guard, self.hold, None, None
        if guard:
            self.note(guard.stand_down(rebooting=parting == "REBOOT"))
        if self.setback:
            self.notices.append(self.setback.values["msg"])
        if not (hold and self._undo and self._places):
            return
        if parting == "DONE":
            self._undo.discard()
        else:
            try:
                hold.lease(parting)
            except OSError as error:
                self.notices.append(f"The run could not keep its hold on the node between Jobs: {error}.")
        with suppress(OSError):
            if self.on_host:
                os.rmdir(self._places.lasting)
        hold.release()
