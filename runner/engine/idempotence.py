"""Watches a run for the tasks that `--verify` and `--fail-on-change` object to."""

from collections import Counter

from runner.engine.task.outcomes import is_guesswork
from runner.model.events import Event, PlayStarted, Status, TaskFinished, TaskInfo, Unconverged
from runner.project.registry import Registry


class IdempotenceCheck:
    def __init__(self, registry: Registry, check: bool, fail_on_change: bool) -> None:
        self._on_change = ("would change" if check else "changed") if fail_on_change else None
        self._registry = registry
        self._verifying = False
        self._changed: Counter[tuple[object, ...]] = Counter()
        self._objections: dict[tuple[TaskInfo, str], list[str]] = {}

    def __call__(self, event: Event) -> None:
        if isinstance(event, PlayStarted):
            self._verifying = event.verifying
        elif isinstance(event, TaskFinished) and (reason := self._objection(event)):
            self._objections.setdefault((event.task, reason), []).append(event.host)

    def objections(self) -> list[Unconverged]:
        return [Unconverged(task, hosts, reason) for (task, reason), hosts in self._objections.items()]

    def _objection(self, event: TaskFinished) -> str | None:
        outcome = event.outcome
        key = event.task.position, event.task.name, event.host
        if not self._verifying:
            self._changed[key] += outcome.status is Status.CHANGED
            return self._on_change if outcome.status is Status.CHANGED else None
        if event.task.handler or self._registry.traits(event.task.action).only_changes_inventory:
            return None
        if outcome.status is Status.CHANGED:
            return "would change again"
        if outcome.status is Status.FAILED and not (event.ignored or event.rescued):
            return f"would fail on a second run: {outcome.message}"
        if is_guesswork(outcome) and self._changed[key]:
            return "changed, and has no guard to predict it by; add `creates`, `removes` or `changed_when`"
        return None
