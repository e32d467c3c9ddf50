"""Sees vital units back up: by starting them, and failing that by putting back the run's files."""

from collections.abc import Callable, Collection
from contextlib import suppress
from time import monotonic, sleep

from runner.agent.guard import unit_log, units
from runner.agent.guard.canary import Answer, Canary, agent_pods
from runner.agent.host import commands
from runner.agent.nsenter import image_pinning
from runner.agent.protocol.timing import Timing
from runner.agent.result import Failure, Result
from runner.agent.spelling import first_few
from runner.agent.state.rollback_record import RollbackRecord
from runner.agent.undo.history import UndoHistory

_POLL = 0.1
_LOG_LINES = 20
_FILES_NAMED = 10
_NO_POD = "the node starts no new pod"

Status = dict[str, str]


class Recovery:
    def __init__(
        self,
        watched: units.VitalUnits,
        history: UndoHistory,
        timing: Timing,
        canary: Canary | None,
        record: RollbackRecord | None,
    ) -> None:
        self.saw_new_pod = False
        self._units = watched
        self._watched = watched.names
        self._history = history
        self._timing = timing
        self._canary = canary
        self._record = record
        self._suspects = watched.names
        self._restarted_at = 0.0
        self._was_full = False

    def in_motion(self) -> bool:
        return any(map(_moving, _statuses(self._watched).values()))

    def see_through(self, disturbed: Collection[str]) -> Result:
        window = self._timing.unit_settle if self._history.has_files() else self._timing.unit_glance
        stopped = down = self._failing(window)
        if stopped and not _shutting_down():
            self._start(stopped)
            down = self._failing(window)
        if _shutting_down():
            return Result()
        if down:
            # Another unit may be up only because it has not yet acted on what it read.
            self._suspects = [unit for unit in self._watched if unit in down or unit in disturbed]
            return self._roll_back(f"{_named(down)} did not come back", down)
        verdict = self._prove({*disturbed, *stopped})
        verdict.warnings += [f"{unit} was left stopped, so the node started it again." for unit in stopped]
        return verdict

    def prove_if_steady(self, restarted: Collection[str]) -> Result:
        """A unit that goes down again is left to whoever restarted it."""
        return Result() if self._failing(self._timing.unit_settle) else self._prove(restarted)

    def await_proof(self, give_way: Callable[[], bool]) -> Result:
        """With no controller, only a pod that the kubelet was given and does not start counts against it."""
        assert self._canary
        timing, known_pods = self._timing, agent_pods()
        leave_at = monotonic() + timing.unproven
        due_at = monotonic() + 2 * timing.confirm if self._was_full else float("inf")
        while not (self._canary.pod_started_since(self._restarted_at) or give_way()):
            if agent_pods() - known_pods:
                due_at = min(due_at, monotonic() + timing.confirm)
            if monotonic() > due_at:
                return self._roll_back(f"no new pod started after {_named(self._suspects)} restarted")
            if monotonic() > leave_at:
                break
            sleep(5 * _POLL)
        return Result()

    def _prove(self, restarted: Collection[str]) -> Result:
        """A unit can run and yet serve nobody, as containerd does when it cannot find its sandbox image."""
        self._suspects = [unit for unit in self._watched if unit in restarted] or self._watched
        changed_files, event = self._history.has_files(), f"after {_named(self._suspects)} restarted"
        if not self._canary or (self._canary.controller_gone and not changed_files):
            return Result()
        outcome, reason = self._ask_canary(self._canary)
        self.saw_new_pod = outcome == "started"
        if outcome == "failed":
            return self._roll_back(f"no new pod starts {event}: {reason}", needs_canary=True)
        if outcome == "silent":
            # With our image gone it may be the relay that fails, and the old files would name the old data.
            if changed_files and not image_pinning.image_is_gone():
                return self._roll_back(f"the node could not be reached {event}", was_silent=True)
        elif outcome != "started":
            self._was_full = outcome == "full"
            return self._unproven(f"no new pod could be tried {event}: {reason}", outcome, changed_files)
        return Result()

    def _ask_canary(self, canary: Canary) -> Answer:
        self._restarted_at = max(map(units.started_at, self._suspects))
        return canary.ask(self._restarted_at)

    def _unproven(self, problem: str, outcome: str, changed_files: bool) -> Result:
        verdict = Result()
        if not changed_files:
            verdict.warnings = [f"{problem[0].upper()}{problem[1:]}"]
            return verdict
        until = (
            f"unless a new pod starts within {2 * self._timing.confirm:g} s"
            if self._was_full
            else f"if it cannot start kplay's next pod within {self._timing.unproven / 60:g} minutes"
        )
        verdict = Failure(
            f"{problem.rstrip('.')}. The change stays, unproven. "
            f"The node puts back this run's files {until}.",
            "Let the cluster make kplay's pods again, and run again.",
        ).result
        verdict.unproven = {"failure": verdict.to_wire(), "for_lack_of_room": outcome != "not-created"}
        return verdict

    def _await_rest(self, names: list[str]) -> dict[str, Status]:
        deadline = monotonic() + self._timing.unit_start
        while any(map(_moving, (statuses := _statuses(names)).values())) and monotonic() < deadline:
            sleep(_POLL)
        return statuses

    def _failing(self, window: float) -> list[str]:
        """The units that are not up, or do not stay up for so long."""
        statuses = self._await_rest(self._watched)
        failing = [unit for unit, status in statuses.items() if status.get("ActiveState") != "active"]
        first, deadline = self._units.running(), monotonic() + window
        while not failing and monotonic() < deadline:
            sleep(_POLL)
            now = self._units.running()
            failing = [unit for unit in self._watched if unit not in now or now[unit] != first.get(unit)]
        return failing

    def _start(self, names: list[str]) -> None:
        for unit, status in _statuses(names).items():
            if status.get("LoadState") == "masked":
                _systemctl("unmask", unit)
                _systemctl("unmask", "--runtime", unit)
            _systemctl("reset-failed", unit)
            _systemctl("restart", "--no-block", unit)
            self._await_rest([unit])

    def _roll_back(
        self, problem: str, down: Collection[str] = (), needs_canary: bool = False, was_silent: bool = False
    ) -> Result:
        if _shutting_down():
            return Result()
        logs = [unit_log.quoted(unit, _last_lines(unit)) for unit in down or self._suspects]
        story, restored, still_down = [f"{problem.rstrip('.')}."], [], ""
        if self._record:  # Putting the files back may cost this agent its pod, or its life.
            self._record.write(Result(failed=True, msg=f"{story[0]} The node's rollback did not finish."))
        for number, (whose, restore) in enumerate(self._history.rollbacks()):
            put_back, lost = restore()
            restored += put_back
            story += [f"The node put back what {whose} had changed: {_named(put_back)}."] if put_back else []
            story += [f"It could not put back {_named(lost)}."] if lost else []
            # Where this run changed nothing, an earlier one's files are the only suspects.
            if not put_back and (number or self._history.has_files()):
                still_down = still_down or _named(self._suspects)
                continue
            still_down = self._restart(needs_canary and bool(put_back))
            if needs_canary and not put_back:
                still_down = still_down or _NO_POD
            if not still_down and not (was_silent and self._history.has_files() and self._is_still_silent()):
                break
        if len(story) == 1:
            story.append("This run had changed no file that the node could put back.")
        story.append(f"Still down: {still_down}." if still_down else "It is running again.")
        verdict = Result(
            failed=True,
            msg="\n".join([" ".join(story), *logs]),
            remedy="Correct what the log complains of, and run again.",
            restored=restored,
        )
        verdict.rolled_back = bool(restored)
        if self._record:
            self._record.write(verdict)
        return verdict

    def _is_still_silent(self) -> bool:
        return bool(self._canary and self._ask_canary(self._canary).outcome == "silent")

    def _restart(self, with_canary: bool) -> str:
        """Returns what is still down, if anything."""
        _systemctl("daemon-reload")
        self._start(self._suspects)
        if stragglers := self._failing(self._timing.unit_glance):
            self._start(stragglers)
            stragglers = self._failing(self._timing.unit_glance)
        if (
            not stragglers
            and with_canary
            and self._canary
            and self._ask_canary(self._canary).outcome == "failed"
        ):
            return _NO_POD
        return _named(stragglers)


def _output_of(*argv: str) -> str:
    """Nothing if the program cannot run: the play may have broken it, and the rollback mends that."""
    with suppress(OSError):
        return commands.run(argv).stdout
    return ""


def _systemctl(*args: str) -> str:
    return _output_of("systemctl", *args)


def _statuses(names: list[str]) -> dict[str, Status]:
    """If systemd does not answer, as while it executes itself anew, each is empty."""
    blocks = _systemctl("show", "--property=Id,LoadState,ActiveState,SubState,Job", *names).split("\n\n")
    statuses = [dict(line.partition("=")[::2] for line in block.splitlines()) for block in blocks]
    return dict(zip(names, statuses if len(statuses) == len(names) else [{}] * len(names), strict=True))


def _moving(status: Status) -> bool:
    if status.get("SubState", "").startswith("auto-restart"):  # It has died, and waits for its next try.
        return False
    at_rest = status.get("ActiveState") in ("active", "inactive", "failed")
    return not at_rest or status.get("Job", "") not in ("", "0")


def _shutting_down() -> bool:
    return _systemctl("is-system-running").strip() == "stopping"


def _last_lines(unit: str) -> str:
    if not commands.which("journalctl"):
        return "(the node has no journal)"
    argv = ["journalctl", "--unit", unit, "--lines", str(_LOG_LINES), "--output", "cat", "--no-pager"]
    return _output_of(*argv)


def _named(names: list[str]) -> str:
    return first_few(names, _FILES_NAMED)
