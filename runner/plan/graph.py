"""The program that the engine follows."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from itertools import count

import networkx as nx

from runner.model.tasks import Role, Task

_serials = count()


class Kind(StrEnum):
    START = "start"
    TASK = "task"
    INCLUDE = "include"
    FLUSH = "flush"
    BLOCK = "block"
    RESCUE = "rescue"
    ALWAYS = "always"
    END = "end"  # Of a block.
    ROLE = "role"
    ROLE_END = "role end"
    EXIT = "exit"


class Edge(StrEnum):
    OK = "ok"
    FAILED = "failed"
    DATA = "data"


@dataclass(frozen=True, slots=True, eq=False)
class JobSegment:
    """A stretch of a play that one Job serves on each node."""

    title: str


@dataclass(slots=True, eq=False)
class Vertex:
    """Numbered in the order of the text, so every edge leads to a higher number."""

    number: int
    kind: Kind
    label: str
    depth: int
    task: Task | None = None
    role: Role | None = None
    segment: JobSegment | None = None  # None: it rides in whatever Job the node has.
    rescued: bool = False  # A failure here reaches a `rescue` of this graph.
    closer: int | None = None  # The END of an ALWAYS; the ROLE_END of a ROLE.
    collects_pending_handlers: bool = False  # The flush that also runs the handlers owed by earlier runs.
    reads: frozenset[str] = frozenset()  # Variables, including those reached through other variables.


class Graph:
    def __init__(self) -> None:
        self.serial = next(_serials)
        self.dag: nx.MultiDiGraph[int] = nx.MultiDiGraph()
        self._after: dict[tuple[Vertex, bool], Vertex] = {}  # Every host asks the same of the finished graph.

    def add(self, vertex: Vertex) -> None:
        self.dag.add_node(vertex.number, vertex=vertex)

    def join(self, source: Vertex, target: Vertex, edge: Edge) -> None:
        self.dag.add_edge(source.number, target.number, key=edge)

    def __len__(self) -> int:
        return len(self.dag)

    def __getitem__(self, number: int) -> Vertex:
        vertex: Vertex = self.dag.nodes[number]["vertex"]
        return vertex

    def __iter__(self) -> Iterator[Vertex]:
        return (self[number] for number in self.dag)

    def after(self, vertex: Vertex, *, failed: bool = False) -> Vertex:
        """The vertex that a host goes to next."""
        if (vertex, failed) not in self._after:
            wanted, edges = Edge.FAILED if failed else Edge.OK, self.dag.succ[vertex.number]
            self._after[vertex, failed] = self[next(target for target in edges if wanted in edges[target])]
        return self._after[vertex, failed]

    def following(self, vertex: Vertex) -> list[Vertex]:
        """All that a host may come to after a vertex, on any path, in the order of the text."""
        return [self[number] for number in sorted(nx.descendants(self._control_flow, vertex.number))]

    def end_of_role_around(self, vertex: Vertex) -> Vertex | None:
        """The ROLE_END of the innermost role that a vertex is in."""
        later = nx.descendants(self._control_flow, vertex.number)
        earlier = map(self.__getitem__, nx.ancestors(self._control_flow, vertex.number))
        ends = (self[each.closer] for each in earlier if each.role and each.closer and each.closer in later)
        return max(ends, key=lambda end: end.depth, default=None)

    @property
    def _control_flow(self) -> "nx.MultiDiGraph[int]":
        view: nx.MultiDiGraph[int] = nx.subgraph_view(
            self.dag, filter_edge=lambda *edge: edge[2] != Edge.DATA
        )
        return view

    def edges(self) -> Iterator[tuple[Vertex, Vertex, Edge]]:
        return ((self[source], self[target], edge) for source, target, edge in self.dag.edges(keys=True))

    def producers(self, vertex: Vertex) -> list[Vertex]:
        """The earlier tasks whose results this one reads."""
        edges = self.dag.in_edges(vertex.number, keys=True)
        return [self[source] for source, _, edge in edges if edge is Edge.DATA]

    def readers(self, vertex: Vertex) -> list[Vertex]:
        edges = self.dag.out_edges(vertex.number, keys=True)
        return [self[target] for _, target, edge in edges if edge is Edge.DATA]
