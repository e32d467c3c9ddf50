"""The one way out of a run: every event passes here, and loses its secrets."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, TypeVar

from runner.model.errors import KplayError
from runner.model.events import (
    Event,
    HostSummary,
    Listener,
    Notice,
    Outcome,
    PlayStarted,
    Progress,
    RunFinished,
    RunStarted,
    Status,
    TaskFinished,
    TaskInfo,
    TaskSettled,
    TaskStarted,
)
from runner.model.secrets import Secrets

CENSORED = "hidden, because the task has `no_log`"
HIDDEN = "(hidden)"

E = TypeVar("E", bound=Event)
T = TypeVar("T")

# The fields that may hold text from a play or a node.
_TEXTS: dict[type, tuple[str, ...]] = {
    RunStarted: ("playbooks", "limit"),
    PlayStarted: ("name",),
    TaskInfo: ("name",),
    Outcome: ("message", "remedy", "values", "shown", "label", "warnings"),
    HostSummary: ("reason", "remedy", "notices", "stats"),
    Progress: ("message",),
    Notice: ("message", "remedy"),
    RunFinished: ("halted", "stats"),
}
_is_hidden: ContextVar[Callable[[], bool]] = ContextVar("is_hidden", default=lambda: False)


class EventMasker:
    def __init__(self, listener: Listener, secrets: Secrets) -> None:
        self._listener = listener
        self._noticed: set[Notice] = set()
        self._task_ids: dict[Hashable, int] = {}
        self._tasks: dict[int, TaskInfo] = {}
        self._secrets, self._mask = secrets, secrets.mask

    def emit(self, event: Event) -> None:
        self._listener(self.masked(event))

    def masked(self, event: E) -> E:
        """Host names stay as they are, since listeners go by them."""
        mask, changes = self._mask, dict[str, Any]()
        if isinstance(event, TaskStarted | TaskFinished | TaskSettled):
            changes["task"] = self._masked_task(event.task)
        if isinstance(event, TaskFinished):
            changes |= {"outcome": self._masked(event.outcome), "delegate": mask(event.delegate)}
        elif isinstance(event, RunFinished):
            changes["hosts"] = {name: self._with_masked(summary) for name, summary in event.hosts.items()}
        return self._with_masked(event, **changes)

    def task_id(self, key: Hashable) -> int:
        return self._task_ids.setdefault(key, len(self._task_ids) + 1)

    def progress(self, host: str, message: str, lasting: bool = False) -> None:
        self.emit(Progress(host, message, lasting))

    @contextmanager
    def hiding(self, is_hidden: Callable[[], bool]) -> Iterator[None]:
        """Warnings raised in this context, as by a lookup, lose their text while `is_hidden()`."""
        token = _is_hidden.set(is_hidden)
        try:
            yield
        finally:
            _is_hidden.reset(token)

    def warn(self, problem: KplayError) -> None:
        if _is_hidden.get()():
            problem = KplayError(f"a warning is {CENSORED}", position=problem.position)
        notice = Notice(problem.message, problem.remedy, problem.position)
        if notice not in self._noticed:
            self._noticed.add(notice)
            self.emit(notice)

    def _masked_task(self, task: TaskInfo) -> TaskInfo:
        """The same each time, even if a later task reveals a secret in its name."""
        if task.id not in self._tasks:
            self._tasks[task.id] = self._with_masked(task)
        return self._tasks[task.id]

    def _masked(self, outcome: Outcome) -> Outcome:
        if not self._secrets.any_known:
            return outcome
        diffs = [{part: self._mask(text) for part, text in diff.items()} for diff in outcome.diffs]
        return self._with_masked(outcome, diffs=diffs, items=list(map(self._masked, outcome.items)))

    def _with_masked(self, record: T, **changes: Any) -> T:
        for name in _TEXTS.get(type(record), ()):
            changes[name] = self._mask(getattr(record, name))
        changes = {name: value for name, value in changes.items() if value is not getattr(record, name)}
        return replace(record, **changes) if changes else record  # type: ignore[type-var]


def censored(outcome: Outcome) -> Outcome:
    """All that may be shown of a `no_log` task. Why a node was unreachable says nothing of the task."""
    lost = outcome.status in (Status.UNREACHABLE, Status.UNKNOWN)
    return Outcome(
        outcome.status,
        message=outcome.message if lost else CENSORED if outcome.status is Status.FAILED else "",
        remedy=outcome.remedy if lost else None,
        values={"censored": CENSORED, "changed": bool(outcome.values.get("changed"))},
        notes=outcome.notes,
        label=None if outcome.label is None else HIDDEN,
        items=[censored(item) for item in outcome.items],
    )
