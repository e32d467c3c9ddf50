"""Notices when a call has stopped or restarted a vital unit. `recovery` then sees it back up."""

from collections.abc import Callable
from time import monotonic

from runner.agent.result import Result
from runner.agent.runtime import units
from runner.agent.runtime.sentinel import Sentinel
from runner.agent.runtime.timing import Timing
from runner.agent.runtime.undo import Undo

GetsThrough = Callable[[float, float], bool]


class Guard:
    def __init__(
        self,
        undo: Undo,
        timing: Timing,
        sentinel: Sentinel | None = None,
        gets_through: GetsThrough = lambda since, seconds: True,
    ) -> None:
        self._undo = undo
        self._timing = timing
        self._sentinel = sentinel
        self._gets_through = gets_through
        self._at_start: dict[str, str] = {}
        self._expected: dict[str, str] = {}
        self._watch_until = 0.0
        self._acted = False  # A guarded call of this batch may have changed something.

    def begin_batch(self) -> None:
        self._at_start = units.established()
        self._expected = dict(self._at_start)

    @property
    def unit_down(self) -> bool:
        """The batch has stopped a unit, so the controller may be unable to get through until it ends."""
        return bool(self._at_start.keys() - units.running().keys())

    @property
    def runtime_down(self) -> bool:
        return bool(self._at_start.keys() - units.running().keys() - {"kubelet.service"})

    def before_call(self, guarded: bool) -> None:
        if not guarded:  # What is still up is this call's to stop, even after it has returned.
            for unit in units.running():
                self._expected.pop(unit, None)
        if self._sentinel:
            self._sentinel.watch(self._expected)

    def after_call(self, guarded: bool, result: Result, last: bool) -> None:
        if guarded:
            self._acted |= result.changed or result.failed
        else:
            self._expected = units.established() | self._expected
        if last:
            amend(result, self.end_batch())
        elif self._acted and not self.unit_down:  # Or a later call may yet start it.
            amend(result, self._look())
        if last and not guarded:
            self._watch_until = 0

    def end_batch(self) -> Result:
        if not self._acted:
            return self.look_again()
        self._acted = False
        verdict = self._look()
        self._watch_until = monotonic() + self._timing.watch
        return verdict

    def look_again(self) -> Result:
        """For what takes effect after a call has returned: `systemctl --no-block`, a signal, a late crash."""
        return self._look() if monotonic() < self._watch_until else Result()

    def stand_down(self, rebooting: bool = False) -> Result:
        watching = monotonic() < self._watch_until and not rebooting
        verdict = self._look(ask_systemd=True) if watching else Result()
        if self._sentinel:
            self._sentinel.watch(())
        return verdict

    def _look(self, ask_systemd: bool = False) -> Result:
        running = units.running()
        disturbed = {unit for unit, invocation in self._expected.items() if running.get(unit) != invocation}
        if not self._expected or not (disturbed or ask_systemd):
            return Result()
        from runner.agent.runtime.recovery import Recovery

        recovery = Recovery(list(self._expected), self._undo, self._timing, self._gets_through)
        if not (disturbed or recovery.in_motion()):
            return Result()
        verdict = recovery.see_through(disturbed)
        self._expected = {unit: new for unit, new in units.running().items() if unit in self._expected}
        if verdict.failed:
            self._watch_until = 0
        return verdict


def amend(result: Result, verdict: Result) -> None:
    """Add what the guard found to the result of the call that caused it."""
    result.warnings += verdict.warnings
    if verdict.failed:
        result.failed, result.skipped = True, False
        result.rolled_back, result.remedy = verdict.rolled_back, verdict.remedy
        result.values |= verdict.values
