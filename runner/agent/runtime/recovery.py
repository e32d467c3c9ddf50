"""Sees vital units back up: by starting them, and failing that by putting back the run's files."""

from collections.abc import Callable, Collection
from time import monotonic, sleep

from runner.agent.host import commands
from runner.agent.result import Result
from runner.agent.runtime import moving, units
from runner.agent.runtime.timing import Timing
from runner.agent.runtime.undo import Undo

_POLL = 0.1
_LOG_LINES = 20
_FILES_NAMED = 10

Status = dict[str, str]


class Recovery:
    def __init__(
        self, watched: list[str], undo: Undo, timing: Timing, gets_through: Callable[[float, float], bool]
    ) -> None:
        self._watched = [unit for unit in units.VITAL if unit in watched]
        self._undo = undo
        self._timing = timing
        self._gets_through = gets_through

    def in_motion(self) -> bool:
        return any(map(_moving, _statuses(self._watched).values()))

    def see_through(self, disturbed: Collection[str]) -> Result:
        changed_files = self._undo.has_files()
        window = self._timing.unit_settle if changed_files else self._timing.unit_glance
        began = monotonic()
        stopped = down = self._failing(window)
        if stopped and not _shutting_down():
            self._start(stopped)
            began = monotonic()
            down = self._failing(window)
        if _shutting_down():
            return Result()
        if down:
            return self._roll_back(down, f"{_named(down)} did not come back")
        # A runtime can run and yet serve nobody, as containerd does when its CRI plugin fails to load.
        # But with our image gone, it may be the relay that fails, and the old files would name the old data.
        in_doubt = changed_files and not moving.image_is_gone()
        if in_doubt and not self._gets_through(began + window / 2, self._timing.confirm):
            suspects = [
                unit for unit in self._watched if unit in disturbed or unit in stopped
            ] or self._watched
            return self._roll_back(
                suspects, f"the node could not be reached after {_named(suspects)} restarted"
            )
        verdict = Result()
        verdict.warnings = [f"{unit} was left stopped, so the node started it again." for unit in stopped]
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
        first, deadline = units.running(), monotonic() + window
        while not failing and monotonic() < deadline:
            sleep(_POLL)
            now = units.running()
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

    def _roll_back(self, down: list[str], problem: str) -> Result:
        if _shutting_down():
            return Result()
        logs = [f"The last log lines of {unit}:\n{_last_lines(unit)}" for unit in down]
        restored, lost = self._undo.restore()
        _systemctl("daemon-reload")
        self._start(down)
        if stragglers := self._failing(self._timing.unit_glance):
            self._start(stragglers)
            stragglers = self._failing(self._timing.unit_glance)
        story = [
            f"{problem}.",
            f"The node put back what this run had changed: {_named(restored)}." if restored else "",
            f"It could not put back {_named(lost)}." if lost else "",
            "" if restored or lost else "This run had changed no file that the node could put back.",
            f"Still down: {_named(stragglers)}." if stragglers else "It is running again.",
        ]
        verdict = Result(
            failed=True,
            msg="\n".join([" ".join(filter(None, story)), *logs]),
            remedy="Correct what the log complains of, and run again.",
            restored=restored,
        )
        verdict.rolled_back = bool(restored)
        return verdict


def _systemctl(*args: str) -> str:
    return commands.run(["systemctl", *args]).stdout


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
    return "\n".join(line[:1000] for line in commands.run(argv).stdout.splitlines())


def _named(names: list[str]) -> str:
    more = len(names) - _FILES_NAMED
    return ", ".join(names[:_FILES_NAMED]) + (f" and {more} more" if more > 0 else "")
