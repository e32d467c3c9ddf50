"""The one way out of the engine: every event passes here, and loses its secrets."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace

from runner.model.errors import KplayError
from runner.model.events import Event, Listener, Notice, Outcome, Progress, Status, TaskFinished
from runner.model.secrets import Secrets
from runner.plan.graph import JobSegment

CENSORED = "hidden, because the task has `no_log`"
HIDDEN = "(hidden)"

_is_hidden: ContextVar[Callable[[], bool]] = ContextVar("is_hidden", default=lambda: False)


class EventMasker:
    def __init__(self, listener: Listener, secrets: Secrets) -> None:
        self._listener = listener
        self._noticed: set[Notice] = set()
        self._task_ids: dict[Hashable, int] = {}
        self._links: dict[JobSegment, JobSegment] = {}
        self.mask = secrets.mask

    def emit(self, event: Event) -> None:
        if isinstance(event, TaskFinished):
            event = replace(event, outcome=self._masked(event.outcome), delegate=self.mask(event.delegate))
        self._listener(event)

    def task_id(self, executor: Hashable) -> int:
        return self._task_ids.setdefault(executor, len(self._task_ids) + 1)

    def progress(self, host: str, message: str, lasting: bool = False) -> None:
        self.emit(Progress(host, self.mask(message), lasting))

    def masked_segment(self, segment: JobSegment) -> JobSegment:
        """The link under a title that a Job may store; the same object each time."""
        if segment not in self._links:
            self._links.setdefault(segment, replace(segment, title=self.mask(segment.title)))
        return self._links[segment]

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
        notice = Notice(self.mask(problem.message), self.mask(problem.remedy), problem.position)
        if notice not in self._noticed:
            self._noticed.add(notice)
            self.emit(notice)

    def _masked(self, outcome: Outcome) -> Outcome:
        texts = ("message", "remedy", "values", "shown", "label")
        masked = {name: self.mask(getattr(outcome, name)) for name in texts}
        masked["warnings"] = list(map(self.mask, outcome.warnings))
        masked["diffs"] = [{part: self.mask(text) for part, text in diff.items()} for diff in outcome.diffs]
        return replace(outcome, items=[self._masked(item) for item in outcome.items], **masked)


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
