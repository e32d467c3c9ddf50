"""Notices when a call has stopped or restarted a vital unit. `recovery` then sees it back up."""

from collections.abc import Callable
from time import monotonic
from typing import TYPE_CHECKING

from runner.agent.guard.canary import Canary
from runner.agent.guard.units import VitalUnits
from runner.agent.nsenter.watchdog import Watchdog
from runner.agent.protocol.frames import Message
from runner.agent.protocol.timing import Timing
from runner.agent.result import Result
from runner.agent.state.rollback_record import RollbackRecord
from runner.agent.undo.history import UndoHistory

if TYPE_CHECKING:
    from runner.agent.guard.recovery import Recovery


class Guard:
    def __init__(
        self,
        units: VitalUnits,
        history: UndoHistory,
        timing: Timing,
        watchdog: Watchdog | None = None,
        canary: Canary | None = None,
        record: RollbackRecord | None = None,
    ) -> None:
        self._units = units
        self._history = history
        self._timing = timing
        self._watchdog = watchdog
        self._canary = canary
        self._record = record
        self._at_start: dict[str, str] = {}
        self._expected: dict[str, str] = {}
        self._known_good: dict[str, str] = {}  # The starts of the units that need no further proof.
        self._unproven: Recovery | None = None
        self._watch_until = 0.0
        self._acted = False  # A guarded call of this pipeline may have changed something.

    def begin_pipeline(self) -> None:
        self._at_start = self._units.established()
        self._expected = dict(self._at_start)

    @property
    def unit_down(self) -> bool:
        """The pipeline has stopped a unit, so the controller may be unable to get through until it ends."""
        return bool(self._at_start.keys() - self._units.running().keys())

    @property
    def runtime_down(self) -> bool:
        return bool(self._at_start.keys() - self._units.running().keys() - self._units.kubelets)

    @property
    def unproven(self) -> bool:
        """A restart on changed files stands, for which the cluster made no canary."""
        return self._unproven is not None

    def before_call(self, call: Message) -> None:
        if not _is_watched(call):  # What is still up is this call's to stop, even after it has returned.
            for unit in self._units.running():
                self._expected.pop(unit, None)
        if not call["check"]:
            self._known_good = self._at_start | self._known_good if call["guarded"] else {}
        if self._watchdog:
            self._watchdog.watch(self._expected)

    def after_call(self, call: Message, result: Result, last: bool) -> None:
        watched = _is_watched(call)
        if watched:
            self._acted |= result.changed or result.failed
        else:
            self._expected = self._units.established() | self._expected
        if last:
            _amend(result, self.end_pipeline())
        elif self._acted and not self.unit_down:  # Or a later call may yet start it.
            _amend(result, self._look())
        if last and not watched:
            self._watch_until = 0

    def end_pipeline(self) -> Result:
        if not self._acted:
            return self.look_again()
        self._acted = False
        verdict = self._look()
        self._watch_until = 0 if verdict.failed else monotonic() + self._timing.watch
        return verdict

    def look_again(self) -> Result:
        """For what takes effect after a call has returned: `systemctl --no-block`, a signal, a late crash."""
        return self._look() if monotonic() < self._watch_until else self._prove_other_restarts()

    def stand_down(self, rebooting: bool = False) -> Result:
        verdict = Result()
        if not rebooting:
            watching = self._acted or monotonic() < self._watch_until
            verdict = self._look(ask_systemd=True) if watching else self._prove_other_restarts()
        if self._watchdog:
            self._watchdog.watch(())
        return verdict

    def await_proof(self, give_way: Callable[[], bool]) -> Result:
        """After the run has left: stay ready to roll back, until some new pod has started."""
        return self._unproven.await_proof(give_way) if self._unproven else Result()

    def _look(self, ask_systemd: bool = False) -> Result:
        running = self._units.running()
        disturbed = {unit for unit, invocation in self._expected.items() if running.get(unit) != invocation}
        if disturbed or (ask_systemd and self._expected):
            recovery = self._recovery(self._expected)
            if disturbed or recovery.in_motion():
                return self._conclude(recovery, recovery.see_through(disturbed))
        return self._prove_other_restarts(running)

    def _prove_other_restarts(self, running: dict[str, str] | None = None) -> Result:
        """Those that no call was seen to make, such as an `async` task's."""
        if not self._known_good:
            return Result()
        running = running or self._units.running()
        restarted = {unit for unit, good in self._known_good.items() if running.get(unit, good) != good}
        if not restarted or not self._known_good.keys() <= running.keys():
            return Result()
        recovery = self._recovery(self._known_good)
        verdict = recovery.prove_if_steady(restarted) if self._history.has_files() else Result()
        return self._conclude(recovery, verdict)

    def _recovery(self, watched: dict[str, str]) -> "Recovery":
        from runner.agent.guard.recovery import Recovery

        in_order = VitalUnits([unit for unit in self._units.names if unit in watched])
        return Recovery(in_order, self._history, self._timing, self._canary, self._record)

    def _conclude(self, recovery: "Recovery", verdict: Result) -> Result:
        running = self._units.running()
        self._expected = {unit: new for unit, new in running.items() if unit in self._expected}
        self._known_good = {unit: running.get(unit, old) for unit, old in self._known_good.items()}
        if verdict.unproven or verdict.rolled_back or recovery.saw_new_pod:
            self._unproven = recovery if verdict.unproven else None
        if verdict.failed:
            self._watch_until = 0
        return verdict


def _is_watched(call: Message) -> bool:
    """An `async` task has a guard of its own."""
    return bool(call["guarded"] and not call["check"] and not call["async_limit"])


def _amend(result: Result, verdict: Result) -> None:
    """Add what the guard found to the result of the call that caused it."""
    result.warnings += verdict.warnings
    if verdict.unproven:  # The controller may yet make room for a new pod.
        result.unproven = verdict.unproven
    elif verdict.failed:
        result.fail_as(verdict)
