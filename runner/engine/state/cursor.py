"""Where one host is in a play's graph."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Self

from runner.model.events import Status
from runner.model.tasks import Role, Variables
from runner.plan.graph import Graph, Kind, Vertex

GraphPosition = tuple[int, ...]  # Positions compare in the order in which hosts come to them.


@dataclass(eq=False)
class GraphFrame:
    """A graph being followed: the play's, or one that an include or a flush pushed."""

    graph: Graph
    prefix: GraphPosition = ()
    variables: tuple[Variables, ...] = ()  # The loop variables of the includes above, innermost first.
    handlers: bool = False  # Each task here runs only if it was notified.
    failing_at: frozenset[int] = frozenset()  # The ENDs at which a failure resumes.
    pushed: Sequence["GraphFrame"] = ()  # What the current vertex pushed,
    entered: int = 0  # and how many of those have been entered.
    vertex: Vertex = field(init=False)

    def __post_init__(self) -> None:
        self.vertex = self.graph[0]

    def position_of(self, vertex: Vertex) -> GraphPosition:
        return (*self.prefix, vertex.number)


@dataclass(frozen=True)
class HostFailure:
    """Why a host is on a path of failure."""

    reason: str
    remedy: str | None = None
    status: Status = Status.FAILED
    final: bool = False  # No `rescue` or `always` runs for it.


class Cursor:
    """It only ever rests on a task, an include or a flush, and passes the other vertices by itself."""

    def __init__(self, graph: Graph) -> None:
        self.frames = [GraphFrame(graph)]
        self.failure: HostFailure | None = None
        self.tasks_run = 0
        self._roles_done: frozenset[str] = frozenset()
        self._run_before_role: dict[GraphPosition, int] = {}
        self._roles_in_doubt: set[str] | None = None
        self.advance(failed=False)

    @property
    def frame(self) -> GraphFrame:
        return self.frames[-1]

    @property
    def vertex(self) -> Vertex:
        return self.frames[-1].vertex

    @property
    def position(self) -> GraphPosition:
        return self.frame.position_of(self.vertex)

    @property
    def done(self) -> bool:
        return not self.frames

    @property
    def can_be_rescued(self) -> bool:
        return any(frame.vertex.rescued for frame in self.frames)

    @property
    def in_handler(self) -> bool:
        return any(frame.handlers for frame in self.frames)

    def lookahead(self) -> Self:
        """A copy to advance past tasks that have yet to run. It rests on a role if those decide on it."""
        ahead = copy(self)
        ahead.frames = list(map(copy, self.frames))
        ahead._run_before_role, ahead._roles_in_doubt = dict(self._run_before_role), set()
        return ahead

    def advance(self, *, failed: bool) -> None:
        """Follow the graph from the current vertex, given its outcome."""
        while self.frames:
            frame = self.frame
            vertex = frame.vertex = frame.graph.after(frame.vertex, failed=failed)
            if vertex.kind in (Kind.TASK, Kind.INCLUDE, Kind.FLUSH):
                return
            if self._roles_in_doubt and vertex.role and vertex.role.use in self._roles_in_doubt:
                return
            failed = self._pass(frame, failed)

    def push(self, frames: Sequence[GraphFrame]) -> None:
        """Follow these in turn, then go on after the current vertex."""
        self.frame.pushed, self.frame.entered = frames, 0
        self._enter_next_pushed()
        self.advance(failed=False)

    def leave(self) -> None:
        self.frames.clear()

    def leave_role(self) -> None:
        """Go on after the innermost role that the host is in."""
        for depth, frame in reversed(list(enumerate(self.frames))):
            if end := frame.graph.end_of_role_around(frame.vertex):
                del self.frames[depth + 1 :]
                frame.vertex = end
                self._pass(frame, failed=False)
                break
        self.advance(failed=False)

    def _enter_next_pushed(self) -> None:
        frame = self.frame
        if frame.entered < len(frame.pushed):
            self.frames.append(replace(frame.pushed[frame.entered]))
            frame.entered += 1

    def _pass(self, frame: GraphFrame, failed: bool) -> bool:
        """Do what a vertex of structure does, and say whether it is left by its `failed` edge."""
        vertex = frame.vertex
        if vertex.kind is Kind.EXIT:
            self.frames.pop()
            if self.frames and not failed:
                self._enter_next_pushed()
            return failed
        if vertex.kind is Kind.END:
            resumes = vertex.number in frame.failing_at
            frame.failing_at -= {vertex.number}
            return failed or resumes
        if vertex.kind is Kind.RESCUE and not any(each.failing_at for each in self.frames):
            self.failure = None
        elif vertex.kind is Kind.ALWAYS and failed and vertex.closer:
            frame.failing_at |= {vertex.closer}
        elif vertex.role:
            self._pass_role(frame, vertex.role)
        return False

    def _pass_role(self, frame: GraphFrame, role: Role) -> None:
        """A role is passed over once the same use of it has run a task on this host."""
        vertex = frame.vertex
        if vertex.closer and not role.repeats and role.use in self._roles_done:
            frame.vertex = frame.graph[vertex.closer]
        elif vertex.closer:
            self._run_before_role[frame.position_of(frame.graph[vertex.closer])] = self.tasks_run
        elif self.tasks_run > self._run_before_role.pop(frame.position_of(vertex)):
            self._roles_done |= {role.use}
        elif self._roles_in_doubt is not None:
            self._roles_in_doubt.add(role.use)
