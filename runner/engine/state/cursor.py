"""Where one host stands in a play."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from runner.engine.state.host_state import HostState
from runner.model.events import Status
from runner.model.tasks import Role, Task, Variables
from runner.plan.graph import Graph, Kind, Vertex

if TYPE_CHECKING:
    from runner.engine.task.pipelining import PipelinedTask

GraphPosition = tuple[int, ...]


@dataclass(eq=False)
class GraphFrame:
    """A graph being walked: the play's, or one that an include or a flush pushed."""

    graph: Graph
    prefix: GraphPosition = ()
    variables: tuple[Variables, ...] = ()  # The loop variables of the includes above, innermost first.
    handlers: bool = False  # Each task here runs only if it was notified.
    failing_at: set[int] = field(default_factory=set)  # The ENDs at which a failure resumes.
    queued: deque["GraphFrame"] = field(default_factory=deque)  # The rest of what the current vertex pushed.
    vertex: Vertex = field(init=False)

    def __post_init__(self) -> None:
        self.vertex = self.graph[0]

    def position_of_vertex(self, vertex: Vertex) -> GraphPosition:
        return (*self.prefix, vertex.number)


@dataclass(frozen=True)
class HostFailure:
    """Why a host is on a path of failure."""

    reason: str
    remedy: str | None = None
    status: Status = Status.FAILED


class Cursor:
    """It only ever rests on a task, an include or a flush, and passes the other vertices by itself."""

    def __init__(self, state: HostState, graph: Graph) -> None:
        self.state = state
        self.frames = [GraphFrame(graph)]
        self.failure: HostFailure | None = None
        self.shared_failure: HostFailure | None = (
            None  # Another host's failure, which this one shares at its next step.
        )
        self.notified: set[Task] = set()
        self.owed: set[Task] = set()  # Those of `notified` that an earlier run left.
        self.debts: set[str] = set()  # What this run has told the node that it owes.
        self.sent: dict[GraphPosition, PipelinedTask] = {}  # Tasks that went to the node ahead of the walk.
        self.obstacle: str | None = None  # What ended the last look ahead.
        self.tasks_run = 0
        self._roles_done: set[str] = set()
        self._run_before_role: dict[GraphPosition, int] = {}
        self.advance(failed=False)

    @property
    def frame(self) -> GraphFrame:
        return self.frames[-1]

    @property
    def vertex(self) -> Vertex:
        return self.frames[-1].vertex

    @property
    def position(self) -> GraphPosition:
        return self.frame.position_of_vertex(self.vertex)

    @property
    def done(self) -> bool:
        return not self.frames

    @property
    def can_be_rescued(self) -> bool:
        return any(frame.vertex.rescued for frame in self.frames)

    def advance(self, *, failed: bool) -> None:
        """Follow the graph from the current vertex, given its outcome."""
        while self.frames:
            frame = self.frame
            frame.vertex = frame.graph.after(frame.vertex, failed=failed)
            if frame.vertex.kind in (Kind.TASK, Kind.INCLUDE, Kind.FLUSH):
                return
            failed = self._pass(frame, failed)

    def push(self, frames: Iterable[GraphFrame]) -> None:
        """Walk these in turn, then go on after the current vertex."""
        self.frame.queued = deque(frames)
        if self.frame.queued:
            self.frames.append(self.frame.queued.popleft())
        self.advance(failed=False)

    def has_run(self, role: Role) -> bool:
        return not role.repeats and role.use in self._roles_done

    def leave(self) -> None:
        self.frames.clear()

    def leave_role(self) -> None:
        """Go on after the innermost role that is being walked."""
        for depth, frame in reversed(list(enumerate(self.frames))):
            here = frame.vertex.number
            ends = [each.closer for each in frame.graph if each.kind is Kind.ROLE and each.number < here]
            if end := min((end for end in ends if end and end > here), default=None):
                del self.frames[depth + 1 :]
                frame.queued.clear()
                frame.vertex = frame.graph[end]
                self._pass(frame, failed=False)
                break
        self.advance(failed=False)

    def _pass(self, frame: GraphFrame, failed: bool) -> bool:
        """Do what a vertex of structure does, and say whether it is left by its `failed` edge."""
        vertex = frame.vertex
        if vertex.kind is Kind.EXIT:
            self._pop(failed)
            return failed
        if vertex.kind is Kind.END:
            resumes = vertex.number in frame.failing_at
            frame.failing_at.discard(vertex.number)
            return failed or resumes
        if vertex.kind is Kind.RESCUE and not any(each.failing_at for each in self.frames):
            self.failure = None
        elif vertex.kind is Kind.ALWAYS and failed and vertex.closer:
            frame.failing_at.add(vertex.closer)
        elif vertex.role:
            self._pass_role(frame, vertex.role)
        return False

    def _pop(self, failed: bool) -> None:
        self.frames.pop()
        if self.frames and failed:
            self.frame.queued.clear()
        elif self.frames and self.frame.queued:
            self.frames.append(self.frame.queued.popleft())

    def _pass_role(self, frame: GraphFrame, role: Role) -> None:
        """A role is passed over once the same use of it has run a task on this host."""
        vertex = frame.vertex
        if vertex.closer and self.has_run(role):
            frame.vertex = frame.graph[vertex.closer]
        elif vertex.closer:
            self._run_before_role[frame.position_of_vertex(frame.graph[vertex.closer])] = self.tasks_run
        elif self.tasks_run > self._run_before_role.pop(frame.position_of_vertex(vertex)):
            self._roles_done.add(role.use)
