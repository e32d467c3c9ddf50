"""A play's graph as plain data, to be drawn."""

import re
from collections.abc import Sequence
from itertools import count
from typing import Any

from runner.model.errors import KplayError
from runner.model.hosts import LOCAL_NAMES
from runner.model.source import is_template
from runner.model.tasks import Play, Task
from runner.plan.compiler import compile_steps
from runner.plan.graph import Edge, Graph, JobSegment, Kind, Vertex
from runner.plan.job_per import JobPer
from runner.playbook.includes import IncludeReader, plain_arguments, written_arguments
from runner.playbook.keywords import as_tuple
from runner.playbook.problems import Problems
from runner.playbook.steps import LoaderContext
from runner.template import reads

MAX_DEPTH = 8  # An include may well include itself.

_DRAWN_AS = {Kind.ROLE: "block", Kind.ROLE_END: "end", Kind.EXIT: "end"}
_FAMILY = re.compile(r"""ansible_os_family|ansible_facts(\.os_family|\[['"]os_family['"]\])""")


def outlines(
    plays: Sequence[Play], graphs: Sequence[Graph], loader: LoaderContext, job_per: JobPer, family: str | None
) -> list[dict[str, Any]]:
    """Includes are opened where their file is known. With `family`, so is what depends on it alone."""
    drawn = []
    jobs_of_run: dict[JobSegment, str] = {}
    for play, graph in zip(plays, graphs, strict=True):
        builder = _Outline(play, loader, job_per, family, jobs_of_run if job_per is JobPer.RUN else {})
        builder.add(graph, 0, 0)
        drawn.append(
            {
                "name": play.name,
                "hosts": str(play.hosts),
                "serial": list(play.serial),
                "vertices": builder.vertices,
                "edges": builder.edges,
                "handlers": [handler.title for handler in play.handlers],
            }
        )
    return drawn


class _Outline:
    def __init__(
        self,
        play: Play,
        loader: LoaderContext,
        job_per: JobPer,
        family: str | None,
        jobs: dict[JobSegment, str],
    ) -> None:
        self.vertices: list[dict[str, Any]] = []
        self.edges: list[dict[str, Any]] = []
        self._play, self._loader, self._job_per = play, loader, job_per
        self._facts = {"ansible_os_family": family, "ansible_facts": {"os_family": family}} if family else {}
        self._jobs = jobs  # The name of each segment that has been drawn.
        self._on_nodes: set[JobSegment | None] = set()  # The segments with a task that needs a node.
        self._for_localhost = all(name.strip() in LOCAL_NAMES for name in play.hosts.split(","))
        self._ids = count()
        self._includes = IncludeReader(loader, play.vars)

    def add(self, graph: Graph, depth: int, nesting: int) -> tuple[int, int]:
        """Returns the ids of the graph's first and last vertices."""
        entering: dict[Vertex, int] = {}
        leaving: dict[Vertex, int] = {}
        self._on_nodes.update(
            vertex.segment for vertex in graph if vertex.task and not self._is_local(vertex.task)
        )
        for vertex in graph:
            entering[vertex] = leaving[vertex] = next(self._ids)
            described = self._described(vertex)
            self.vertices.append({"id": entering[vertex], "depth": depth + vertex.depth, **described})
            if not described["skipped"] and nesting < MAX_DEPTH and (included := self._included(vertex)):
                first, leaving[vertex] = self.add(included, depth + vertex.depth + 1, nesting + 1)
                self._join(entering[vertex], first, Edge.OK)
        for source, target, edge in graph.edges():
            # Every task can fail to the end; drawing that would only hide the edges that matter.
            if edge is not Edge.FAILED or target.kind is not Kind.EXIT:
                self._join(leaving[source], entering[target], edge)
        ends = {vertex.kind: entering[vertex] for vertex in graph}
        return ends[Kind.START], ends[Kind.EXIT]

    def _join(self, source: int, target: int, edge: Edge) -> None:
        self.edges.append({"from": source, "to": target, "kind": edge.value})

    def _described(self, vertex: Vertex) -> dict[str, Any]:
        task, modules = vertex.task, self._loader.modules
        name = modules.module_of(task) if task else None
        return {
            "kind": _DRAWN_AS.get(vertex.kind, vertex.kind.value),
            "label": str(vertex.label),
            "link": vertex.segment and self._job(vertex.segment),
            "action": task and str(name or task.action),
            "through_ansible": modules.ansible_module(name) is not None,
            "when": [str(condition).strip() for condition in task.keywords.when] if task else [],
            "notify": [str(name) for name in as_tuple(task.keywords.notify)] if task else [],
            "skipped": bool(task and self._for_another_family(task)),
        }

    def _job(self, segment: JobSegment) -> str:
        if segment not in self._on_nodes:
            return "On this machine, with no Job"
        return self._jobs.setdefault(segment, f"Job {len(self._jobs) + 1}: {segment.title}")

    def _is_local(self, task: Task) -> bool:
        delegate, connection = task.keywords.delegate_to, task.keywords.connection
        if str(connection).removeprefix("ansible.builtin.") == "local":
            return True
        return self._for_localhost if delegate is None else delegate in LOCAL_NAMES

    def _for_another_family(self, task: Task) -> bool:
        for condition in task.keywords.when:
            if self._facts and isinstance(condition, str) and _reads_only_family(condition, bare=True):
                text = condition if is_template(condition) else type(condition)(f"{{{{ {condition} }}}}")
                if self._rendered(text) is False:
                    return True
        return False

    def _included(self, vertex: Vertex) -> Graph | None:
        task = vertex.task
        if vertex.kind is not Kind.INCLUDE or task is None:
            return None
        args = {name: self._rendered(value) for name, value in written_arguments(task).items()}
        if None in args.values():
            return None
        try:
            fragment = self._includes.preview(task, args, Problems())
        except KplayError as error:
            if plain_arguments(task) is None and not task.optional:
                error.message = f"for this OS family, {error.message}"
                raise
            return None
        return compile_steps(fragment.steps, self._play, self._job_per, vertex.segment)

    def _rendered(self, value: Any) -> Any:
        """None where it takes more than the family to tell."""
        if is_template(value) and not _reads_only_family(value, bare=False):
            return None
        try:
            return self._loader.render(value, self._facts)
        except KplayError:
            return None


def _reads_only_family(text: str, *, bare: bool) -> bool:
    rest = type(text)(_FAMILY.sub("''", text))
    read = reads(None, [rest]) if bare else reads(rest)
    return rest != text and not read.names and "lookup" not in text and "query" not in text
