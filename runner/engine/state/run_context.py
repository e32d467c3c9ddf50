"""What all the plays of one pass over the playbooks share."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from runner.engine.state.blockers import Blockers
from runner.engine.state.connections import Connections
from runner.engine.state.event_masking import EventMasker
from runner.engine.state.host_state import HostState
from runner.engine.state.start_at_task import StartAtTask
from runner.inventory import Inventory
from runner.model.calls import RunIdentity, Transport
from runner.model.hosts import Host
from runner.model.interruption import Interruption
from runner.project.options import RunOptions
from runner.project.project import Project
from runner.template import Templar

if TYPE_CHECKING:
    from runner.kube import Cluster


@dataclass(frozen=True)
class RunDependencies:
    """All that lies outside the engine."""

    identity: RunIdentity
    inventory: Inventory
    transport_for: Callable[[Host], Awaitable[Transport]]
    cluster: Callable[[], Awaitable["Cluster"]]
    ask: Callable[[str, bool], Awaitable[str | None]]  # A prompt and whether to echo; None without a user.
    interruption: Interruption = field(default_factory=Interruption)


@dataclass(eq=False)
class RunContext:
    project: Project
    options: RunOptions
    dependencies: RunDependencies
    selected: Sequence[Host]
    connections: Connections
    report: EventMasker
    verifying: bool = False

    def __post_init__(self) -> None:
        self.inventory = self.dependencies.inventory
        self.interruption = self.dependencies.interruption
        self.templar = Templar(self.project.services, self.project.registry)
        self.blockers = Blockers()
        self.states: dict[str, HostState] = {}
        self.forks = asyncio.Semaphore(self.options.forks or max(len(self.selected), 1))
        self.start = None if self.options.start_at is None else StartAtTask(self.options.start_at)
        self.halted: str | None = None  # Why no further batch or play starts.

    def state(self, host: Host) -> HostState:
        if host.name not in self.states:
            self.states[host.name] = HostState(host)
        return self.states[host.name]
