"""One agent's stay on a node: what it takes on arriving, and gives back on leaving."""

import os
from collections.abc import Collection
from contextlib import suppress

from runner.agent import bytecode_cache
from runner.agent.guard import units
from runner.agent.guard.canary import Canary
from runner.agent.guard.guard import Guard
from runner.agent.guard.lockout import LockoutGuard
from runner.agent.host.platform import PLATFORM
from runner.agent.process.controller_link import ControllerLink
from runner.agent.protocol.frames import Message
from runner.agent.protocol.timing import Timing
from runner.agent.result import Failure, Result
from runner.agent.server import audit
from runner.agent.state import async_tasks, storage
from runner.agent.state.hold import Hold, not_freed, waiting_for
from runner.agent.state.pending_handlers import PendingHandlers
from runner.agent.state.rollback_record import RollbackRecord
from runner.agent.undo.history import UndoHistory
from runner.agent.undo.undo import Undo


class NodeSession:
    """A local agent has no hold, pending handlers or guard. A dry run holds the node only for real calls."""

    def __init__(self, hello: Message, request: Message, timing: Timing, controller: ControllerLink) -> None:
        self.on_host: bool = hello["on_host"]
        self.notices: list[str] = []
        self.units = units.VitalUnits()
        self._run: Message = hello["run"]
        self._timing = timing
        self._controller = controller
        self._late_failure: Result | None = None  # A failure that the guard met between calls.
        self._pending_handlers: PendingHandlers | None = None
        watchdog = None
        if self.on_host:
            from runner.agent.nsenter.namespaces import enter_host

            watchdog = enter_host(self._run["id"], self.notices.append)
            self.units = units.discover()
            self.notices += filter(None, [self.units.gap])
        else:
            os.environ.clear()
            os.environ.update(request["environment"])
        if not self._run["check"]:
            bytecode_cache.start_saving()
        folder = request["state_dir"]
        self._dirs = storage.StateDirs.under(folder) if folder else storage.StateDirs()
        self.history = UndoHistory(self._dirs, self._run)
        self._undo = self.history.undo
        self._canary = Canary(self._dirs, controller, timing)
        self._hold = Hold(self._dirs, self._run, timing) if self.on_host or folder else None
        self._rollback = RollbackRecord(self._dirs, self._run["id"])
        self.guard = Guard(self.units, self.history, timing, watchdog, self._canary, self._rollback)
        has_guard = self.on_host and not self.units.gap
        self.platform = PLATFORM.describe() | {"guard": has_guard} if self._hold else {}
        self.lockout_guard = LockoutGuard(controller, self._dirs, hello, timing)
        if self._hold:
            async_tasks.folder = f"{self._dirs.volatile}/jobs"
            self._canary.announce_this_pod()

    @property
    def undo(self) -> Undo | None:
        return self._undo if self._hold and self._run["holds"] else None

    @property
    def may_guard(self) -> bool:
        """The units are the business of the run that holds the node, which may stop them on purpose."""
        return self._run["holds"] or not (self._hold and self._hold.holder())

    @property
    def wanted(self) -> bool:
        """This run holds the node, and another is waiting for it."""
        return bool(self._hold and self._hold.taken and self._hold.wanted)

    def try_hold(self, seconds: float = 0, dead_run: str | None = None) -> Message:
        """Returns what the controller must know before its first call, or who holds the node."""
        if not self._hold:
            return {}
        if not self._run["holds"]:
            if other := self._hold.holder():
                self._controller.say(f"{other} holds the node, and goes on working there")
            return {}
        known = {}
        if self._run["check"]:
            # For a canary: an agent of this run that lost its pod is still at work, and may need another.
            is_at_work = self._hold.is_locked()
            known = {"orphan": is_at_work and (self.history.has_files() or self._rollback.is_of_this_run())}
        elif holder := self._take_hold(self._hold, seconds, dead_run):
            return holder
        self._pending_handlers = PendingHandlers(self._dirs, writable=not self._run["check"])
        self.notices += self._pending_handlers.notices
        return known | {
            "pending_handlers": self._pending_handlers.keys,
            "guards_files": self.history.has_files(),
        }

    def give_way(self) -> None:
        """Let go of a node on which nothing has been done."""
        if self._hold and self._hold.taken:
            self._canary.expect_no_more()
            self._hold.release()

    def hold_for_real_call(self) -> Result | None:
        """For `check_mode: false` in a dry run. Returns the failure if the node stays held by another run."""
        hold, limit = self._hold, self._run["hold_timeout"]
        if not self._run["holds"]:
            return None
        try:
            if hold and not hold.taken and (holder := self._take_hold(hold, 0)):
                self._controller.say(waiting_for(holder["holder"]))
                if holder := self._take_hold(hold, limit):
                    raise Failure(*not_freed(holder["holder"], limit))
        except Failure as failure:
            return failure.result
        return None

    def release_if_dry_run(self) -> None:
        """Unless there are files to guard. Holding one node while waiting for the next could deadlock."""
        if self._run["check"] and self._hold and self._hold.taken and not self._undo.has_files():
            self.give_way()

    def guard_for_async_task(self) -> Guard:
        return Guard(self.units, self.history, self._timing)

    def amend_pending_handlers(self, add: Collection[str] = (), clear: Collection[str] = ()) -> list[str]:
        return self._pending_handlers.amend(add, clear) if self._pending_handlers else []

    def journal(self, title: str, outcome: str) -> None:
        if self.on_host:
            audit.journal(self._run, title, outcome)

    def journal_command(self, title: str) -> None:
        """A command that the user typed is on record before it can hang, or take the node down."""
        if self._run["command"]:
            self.journal(title, "started")

    def note(self, verdict: Result) -> None:
        """Keep what the guard did when no call was there to tell of it."""
        self.notices += verdict.warnings
        if verdict.failed:
            self._late_failure = verdict
        if verdict.failed or verdict.warnings:
            outcome = "rolled-back" if verdict.rolled_back else "failed" if verdict.failed else "revived"
            self.journal("guard", outcome)

    def take_late_failure(self) -> Result | None:
        late_failure, self._late_failure = self._late_failure, None
        return late_failure

    def note_request(self) -> None:
        """The controller asks for nothing until it has all that came of its last request."""
        if not self._late_failure:
            self._rollback.mark_reported()

    def report_earlier_agents_failure(self) -> Message:
        """That of this run's last Job, or of its agent that lost its pod and has since ended."""
        if self._hold and not self._hold.is_locked() and self._rollback.is_of_this_run():
            self._take_rollback_record()
        return self._report_late_failure()

    def end(self, request: Message) -> None:
        """Answers the `close`, which the worker makes up if the controller has gone."""
        self.note(self.lockout_guard.judge())
        self.note(self.guard.stand_down(rebooting=request["close_reason"] == "REBOOT"))
        # Between two Jobs it stays on the node, and fails the next Job's first call.
        is_due = request["close_reason"] != "NEXT_JOB" or not (self._hold and self._hold.taken)
        failure = self._report_late_failure() if "id" in request and is_due else {}
        if failure:
            self._rollback.mark_reported()
        if self._hold and self._hold.taken:
            self.notices += self.history.end_job()
        if not self.guard.unproven:
            self._release(request)
        if "id" in request:
            self._controller.send({"type": "done", "notices": self.notices, **failure})
        if self.guard.unproven:
            self.note(self.guard.await_proof(give_way=lambda: self.wanted))
            self._release(request)

    def _take_hold(self, hold: Hold, seconds: float, dead_run: str | None = None) -> Message | None:
        if holder := hold.take(self._controller, seconds, dead_run):
            return holder
        self._canary.expect_pods()
        self.history.begin_run()
        self._take_rollback_record()
        return None

    def _take_rollback_record(self) -> None:
        if not (unreported := self._rollback.take()):
            return
        run_id, verdict = unreported
        if run_id == self._run["id"]:
            self._late_failure = verdict
        else:
            self.notices.append(f"After run {run_id} had left, {verdict.values.get('msg')}")

    def _report_late_failure(self) -> Message:
        """What a `done` says of it, if there is one."""
        return {"failure": late_failure.to_wire()} if (late_failure := self.take_late_failure()) else {}

    def _release(self, request: Message) -> None:
        if not (self._hold and self._hold.taken):
            return
        if self._late_failure:  # Nobody is there to tell, so the next agent tells it.
            self._rollback.write(self._late_failure)
        if request["close_reason"] in ("DONE", "UNFINISHED"):
            self.history.end_run(finished=request["close_reason"] == "DONE" and not self.guard.unproven)
        else:
            try:
                self._hold.lease(request["close_reason"], request["lease"])
            except OSError as error:
                self.notices.append(f"The run could not keep its hold on the node between Jobs: {error}.")
        with suppress(OSError):
            if self.on_host:
                os.rmdir(self._dirs.lasting)
        self.give_way()
