"""What all the plays of one pass over the playbooks share."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from runner.engine.blockers import Blockers
from runner.engine.interruption import Interruption
from runner.engine.options import RunOptions
from runner.engine.pool import Pool
from runner.engine.project import Project
from runner.engine.reporter import Reporter
from runner.engine.start_at_task import StartAtTask
from runner.engine.state import HostState
from runner.inventory import Inventory
from runner.model.calls import RunIdentity, Transport
from runner.model.hosts import Host
from runner.template import Templar

if TYPE_CHECKING:
    from runner.kube import Cluster


@dataclass(frozen=True)
class World:
    """All that lies outside the engine."""

    identity: RunIdentity
    inventory: Inventory
    transport_for: Callable[[Host], Awaitable[Transport]]
    cluster: Callable[[], Awaitable["Cluster"]]
    ask: Callable[[str, bool], Awaitable[str | None]]  # A prompt and whether to echo; None without a user.
    interruption: Interruption = field(default_factory=Interruption)


@dataclass(eq=False)
class Stage:
    project: Project
    options: RunOptions
    world: World
    selected: Sequence[Host]
    pool: Pool
    report: Reporter
    verifying: bool = False

    def __post_init__(self) -> None:
        self.inventory = self.world.inventory
        self.interruption = self.world.interruption
        self.templar = Templar(self.project.services)
        self.blockers = Blockers()
        self.states: dict[str, HostState] = {}
        self.forks = asyncio.Semaphore(self.options.forks or max(len(self.selected), 1))
        self.start = None if self.options.start_at is None else StartAtTask(self.options.start_at)
        self.halted: str | None = None  # Why no further batch or play starts.

    def state(self, host: Host) -> HostState:
        if host.name not in self.states:
            self.states[host.name] = HostState(host)
        return self.states[host.name]
