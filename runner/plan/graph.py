"""The program that the engine walks."""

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

    def add(self, vertex: Vertex) -> None:
        self.dag.add_node(vertex.number, vertex=vertex, leaves={})

    def join(self, source: Vertex, target: Vertex, edge: Edge) -> None:
        self.dag.add_edge(source.number, target.number, key=edge)
        if edge is not Edge.DATA:
            # An index of the two control edges: a walk of 1,000 hosts asks for them all the time.
            self.dag.nodes[source.number]["leaves"][edge] = target

    def __len__(self) -> int:
        return len(self.dag)

    def __getitem__(self, number: int) -> Vertex:
        vertex: Vertex = self.dag.nodes[number]["vertex"]
        return vertex

    def __iter__(self) -> Iterator[Vertex]:
        return (self[number] for number in self.dag)

    def after(self, vertex: Vertex, *, failed: bool = False) -> Vertex:
        following: Vertex = self.dag.nodes[vertex.number]["leaves"][Edge.FAILED if failed else Edge.OK]
        return following

    def edges(self) -> Iterator[tuple[Vertex, Vertex, Edge]]:
        return ((self[source], self[target], edge) for source, target, edge in self.dag.edges(keys=True))

    def producers(self, vertex: Vertex) -> list[Vertex]:
        """The earlier tasks whose results this one reads."""
        edges = self.dag.in_edges(vertex.number, keys=True)
        return [self[source] for source, _, edge in edges if edge is Edge.DATA]

    def readers(self, vertex: Vertex) -> list[Vertex]:
        edges = self.dag.out_edges(vertex.number, keys=True)
        return [self[target] for _, target, edge in edges if edge is Edge.DATA]
