"""`--start-at-task`: one place in the playbooks, at which every host of every batch starts."""

import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from runner.model.errors import KplayError, near_miss
from runner.model.tasks import Task
from runner.plan.graph import Graph, Kind, Vertex

_TEMPLATED_PART = re.compile(r"\{%.*%\}|\{\{.*?\}\}", re.DOTALL)


class Candidate(NamedTuple):
    position: tuple[int, ...]  # The play's index, then the vertex's number.
    task: Task
    names: set[str | None]  # As rendered for each host of its play; None where that takes facts.


class StartAtTask:
    def __init__(self, pattern: str) -> None:
        self._pattern = pattern
        self._place: tuple[int, ...] | None = None
        self._titles: set[str] = set()

    @property
    def found(self) -> bool:
        return self._place is not None

    def find(self, candidates: Iterable[Candidate]) -> None:
        """Before anything runs. Raises unless a task matches, or may once the facts are in its name."""
        may_match = without_hosts = False
        for position, task, names in candidates:
            written = str(task.name or task.action)
            known = {written, *filter(None, names)}
            matches = any(self._matches(task, name) for name in known)
            if matches and names:
                self._place = position
                return
            without_hosts |= matches
            may_match |= None in names and self._may_match(task, written)
            self._titles.update(known, map(task.titled, known))
        if without_hosts and not may_match:
            message = f"the task `{self._pattern}` to start at is in a play that has no selected host"
            raise KplayError(message, "`--list-hosts` shows each play's hosts.")
        if not may_match:
            raise self.not_found()

    def is_ahead_of(self, position: tuple[int, ...]) -> bool:
        return self._place is None or position < self._place

    def offer(self, position: tuple[int, ...], task: Task, name: str) -> None:
        """A name that a host rendered on its way to the start."""
        self._titles.add(name)
        if self._matches(task, name) and self.is_ahead_of(position):
            self._place = position

    def not_found(self) -> KplayError:
        return KplayError(
            f"no task `{self._pattern}` to start at{near_miss(self._pattern, self._titles)}",
            "`--list-tasks` shows the names. A task in a `rescue` or a dynamic include is no start.",
        )

    def _matches(self, task: Task, name: str) -> bool:
        return any(
            each == self._pattern or fnmatchcase(each, self._pattern) for each in (name, task.titled(name))
        )

    def _may_match(self, task: Task, written: str) -> bool:
        shapes = (
            ".*".join(map(re.escape, _TEMPLATED_PART.split(each))) for each in (written, task.titled(written))
        )
        has_wildcard = not set(self._pattern).isdisjoint("*?[")
        return has_wildcard or any(re.fullmatch(shape, self._pattern, re.DOTALL) for shape in shapes)


def possible_starts(graph: Graph) -> Iterator[tuple[Vertex, Task]]:
    """The tasks that a host comes to if none fails."""
    vertex = graph[0]
    while (vertex := graph.after(vertex)).kind is not Kind.EXIT:
        if vertex.task and vertex.task.action != "gather_facts":
            yield vertex, vertex.task
