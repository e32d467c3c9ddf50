"""What all the plays of one pass over the playbooks share."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from runner.engine.event_masking import EventMasker
from runner.engine.state.blockers import Blockers
from runner.engine.state.cluster_defaults import ClusterDefaults
from runner.engine.state.connections import Connections
from runner.engine.state.custom_stats import CustomStats
from runner.engine.state.host_state import HostState
from runner.engine.state.pending_handlers import PendingHandlers
from runner.engine.state.shared_text import SharedText
from runner.engine.state.start_at_task import StartAtTask
from runner.engine.state.window_gate import WindowGate
from runner.inventory import Inventory
from runner.inventory.warnings import HOW_HOSTS_MATCH
from runner.model.calls import RunIdentity, Transport
from runner.model.errors import KplayError
from runner.model.hosts import Host
from runner.model.interruption import Interruption
from runner.model.queries import ClusterChoice, ObjectQuery
from runner.project.lookup_backend import LookupBackend, needs_cluster
from runner.project.options import RunOptions
from runner.project.project import Project
from runner.template import Templar

if TYPE_CHECKING:
    from runner.ansible.wheels import Wheels
    from runner.kube import Cluster

ACTION_PLUGINS_AT_ONCE = 32  # Each is a process on this machine.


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
    hand_over: Callable[[ClusterChoice], ClusterChoice] = needs_cluster  # It blocks.
    context: str | None = None  # The kubeconfig's name for the cluster.
    clock: Callable[[], float] = time.time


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
        self.cluster_defaults = ClusterDefaults(self.dependencies.hand_over, self.events.warn)
        self.registry.bridge.callbacks["cluster_environment"] = self.cluster_defaults.for_plugins
        self.action_plugins = asyncio.Semaphore(ACTION_PLUGINS_AT_ONCE)
        self.templar = Templar(backend, self.registry)
        self.blockers = Blockers()
        self.stats = CustomStats()
        self.fact_text = SharedText()
        self.states: dict[str, HostState] = {}
        self.forks = asyncio.Semaphore(self.options.forks or max(len(self.selected), 1))
        self.start = None if self.options.start_at is None else StartAtTask(self.options.start_at)
        self.halted: str | None = None  # Why no further batch or play starts.
        self.window = WindowGate(
            self.options.rollout, self.dependencies.clock, self.selected, self.events.warn
        )

    @property
    def is_stopping(self) -> bool:
        return bool(self.halted) or self.interruption.requested

    @cached_property
    def wheels(self) -> "Wheels":
        from runner.ansible.wheels import Wheels

        return Wheels()

    def admit(self, name: str) -> None:
        """A host that `add_host` has brought takes part in later plays, if the limit allows it."""
        inventory, limit = self.inventory, self.options.limit
        host = inventory.host(name)
        assert host
        if host.off_cluster:
            message = f"no task runs on the added host `{name}`, which is no node of the cluster"
            self.events.warn(KplayError(message, HOW_HOSTS_MATCH))
            return
        # `kplay watch` selects some nodes without a limit, and a second name is no way around that.
        twins = [each for each in inventory.hosts.values() if host.node and each.node is host.node]
        is_spared = len(twins) > 1 and not set(twins).intersection(self.selected)
        allowed = not is_spared and (
            limit is None or host in inventory.limit(limit, allow_unknown=True).hosts
        )
        if allowed and host not in self.selected:
            self.selected = [*self.selected, host]

    def state(self, host: Host) -> HostState:
        if host.name not in self.states:
            self.states[host.name] = HostState(
                host, PendingHandlers(host, self.connections, self.options.check), self.project.config
            )
        return self.states[host.name]
