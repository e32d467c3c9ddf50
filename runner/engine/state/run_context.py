"""What all the plays of one pass over the playbooks share."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from runner.engine.event_masking import EventMasker
from runner.engine.state.blockers import Blockers
from runner.engine.state.connections import Connections
from runner.engine.state.custom_stats import CustomStats
from runner.engine.state.host_state import HostState
from runner.engine.state.pending_handlers import PendingHandlers
from runner.engine.state.start_at_task import StartAtTask
from runner.inventory import Inventory
from runner.model.calls import RunIdentity, Transport
from runner.model.errors import KplayError
from runner.model.hosts import Host
from runner.model.interruption import Interruption
from runner.model.queries import ObjectQuery
from runner.project.lookup_backend import LookupBackend, needs_cluster
from runner.project.options import RunOptions
from runner.project.project import Project
from runner.template import Templar

if TYPE_CHECKING:
    from runner.ansible.wheels import Wheels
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
    read_objects: Callable[[ObjectQuery], list[dict[str, Any]]] = needs_cluster


@dataclass(eq=False)
class RunContext:
    project: Project
    options: RunOptions
    dependencies: RunDependencies
    selected: Sequence[Host]
    connections: Connections
    events: EventMasker
    verifying: bool = False

    def __post_init__(self) -> None:
        self.inventory = self.dependencies.inventory
        self.interruption = self.dependencies.interruption
        self.registry = self.project.registry
        self.files = self.project.loader.files
        backend = LookupBackend(
            self.files,
            self.project.config,
            match_hosts=self.inventory.names_in,
            read_objects=self.dependencies.read_objects,
            warn=lambda message: self.events.warn(KplayError(message)),
        )
        self.registry.bridge.warn = backend.warn
        self.templar = Templar(backend, self.registry)
        self.blockers = Blockers()
        self.stats = CustomStats()
        self.states: dict[str, HostState] = {}
        self.forks = asyncio.Semaphore(self.options.forks or max(len(self.selected), 1))
        self.start = None if self.options.start_at is None else StartAtTask(self.options.start_at)
        self.halted: str | None = None  # Why no further batch or play starts.

    @cached_property
    def wheels(self) -> "Wheels":
        from runner.ansible.wheels import Wheels

        return Wheels()

    def state(self, host: Host) -> HostState:
        if host.name not in self.states:
            self.states[host.name] = HostState(
                host, PendingHandlers(host, self.connections, self.options.check), self.project.config
            )
        return self.states[host.name]
