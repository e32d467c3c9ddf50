"""A missing module stops a run before it starts, unless the tags or the limit leave its task out."""

from collections.abc import Callable, Sequence

from runner.model.errors import KplayError
from runner.model.source import is_template
from runner.model.tasks import Play, Task
from runner.plan.selection import TagSelection
from runner.playbook.problems import Problems


class MissingModules:
    def __init__(self, problems: Problems, tags: TagSelection | None, *, limited: bool) -> None:
        self._problems, self._tags, self._limited = problems, tags, limited
        self._undecided: list[tuple[Play, KplayError]] = []

    def add(self, play: Play, task: Task, error: KplayError) -> None:
        written = task.keywords.tags
        is_left_out = self._tags and not any(map(is_template, written)) and not self._tags.wants(written)
        may_run = not (task.optional or is_left_out)
        if may_run and self._limited:
            self._undecided.append((play, error))
        else:
            self._problems.add(error, fatal=may_run)

    def judge(self, has_hosts: Callable[[Play], bool]) -> Sequence[KplayError]:
        """Once the limit has chosen: raises for the plays that will run, and returns the others' warnings."""
        problems = Problems()
        for play, error in self._undecided:
            problems.add(error, fatal=has_hosts(play))
        problems.raise_errors()
        return problems.distinct_warnings()
