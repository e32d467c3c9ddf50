"""The cluster that a command works on, connected when it is first needed, and the hosts in it."""

import asyncio
import re
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Self

from runner.engine.plays import hosts_of
from runner.engine.run import hosts_in_plays
from runner.inventory import Inventory, Sources
from runner.inventory.no_match import no_node_error
from runner.kube.settings import ClusterSettings
from runner.model.errors import ClusterError, KplayError
from runner.model.hosts import LOCAL_NAMES, LOCALHOST, Host, nodes_of
from runner.model.queries import ClusterChoice, ObjectQuery
from runner.project.project import Project

if TYPE_CHECKING:
    from runner.kube import Cluster

OBJECT_SECONDS = 5  # A thousand hosts that look up one Secret share a request.
SPARE_CONNECTIONS = 4  # With the two in use, they serve the checks, the watches and the first Jobs.


@dataclass(frozen=True)
class Selection:
    inventory: Inventory
    hosts: Sequence[Host]  # Those that the limit allows.
    reading: str | None = None  # How the limit was understood.
    warnings: Sequence[KplayError] = ()


class ClusterAccess:
    def __init__(self, settings: ClusterSettings, sources: Sources) -> None:
        self.connected: Cluster | None = None
        self.settings = settings
        self._reading = threading.Lock()
        self._handing_over = threading.Lock()
        self._handed: TemporaryDirectory[str] | None = None
        self._objects: dict[ObjectQuery, tuple[float, list[dict[str, Any]]]] = {}
        self._sources = sources
        self._user: asyncio.Task[str] | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._handed:
            self._handed.cleanup()
        if self._user:
            self._user.cancel()
            await asyncio.gather(self._user, return_exceptions=True)
        if self.connected:
            await self.connected.close()

    async def cluster(self) -> "Cluster":
        cluster = await self._connect()
        check_pin(self._sources, cluster.context)
        return cluster

    def context(self) -> str | None:
        """The cluster's name, also for a run that has not connected to it."""
        if self.connected:
            return self.connected.context
        from runner.kube.client.kubeconfig import find_context

        try:
            return find_context(self.settings).name
        except ClusterError:
            return None

    async def user(self) -> str:
        """Who the cluster takes us for."""
        return await self._ask_user(await self.cluster())

    def read_objects(self, query: ObjectQuery) -> list[dict[str, Any]]:
        """For the `k8s` lookup. A template cannot await, so this blocks, on a connection of its own."""

        from runner.kube.client.objects import read_objects

        async def read() -> list[dict[str, Any]]:
            async with ClusterAccess(self._settings_for(query.choice), self._sources) as access:
                names_cluster = query.choice.kubeconfig or query.choice.context
                return await read_objects(
                    await (access._connect() if names_cluster else access.cluster()), query
                )

        with self._reading, ThreadPoolExecutor(1) as thread:
            until, found = self._objects.get(query, (0.0, []))
            if time.monotonic() > until:
                found = thread.submit(asyncio.run, read()).result()
                self._objects[query] = time.monotonic() + OBJECT_SECONDS, found
        return found

    def hand_over(self, choice: ClusterChoice) -> ClusterChoice:
        """For Ansible's Kubernetes modules: what to use, given what a task has chosen. It blocks."""
        from runner.kube.client.handover import hand_over
        from runner.kube.client.kubeconfig import find_context

        settings = self._settings_for(choice)
        if choice.kubeconfig:  # The module reads that itself. It may be a vault, or several files.
            return ClusterChoice(None, settings.context, settings.as_user, settings.as_groups)
        # A play may change the kubeconfig's current context, and the run does not follow it.
        cluster = None if choice.context else self.connected
        kube_context = cluster.api.kube_context if cluster else find_context(settings)
        if not choice.context:
            check_pin(self._sources, kube_context.name)
        with self._handing_over:
            self._handed = self._handed or TemporaryDirectory(prefix="kplay-kubeconfig-")
            return hand_over(kube_context, settings, Path(self._handed.name))

    def forget_objects(self) -> None:
        """A task has ended, which may have changed them."""
        self._objects.clear()

    async def inventory(self) -> Inventory:
        return Inventory(self._sources, await (await self.cluster()).nodes())

    async def select(
        self, project: Project, limit: str | None, ready_only: bool = False, node: str = ""
    ) -> Selection:
        """The hosts of a run. Raises KplayError if no play has any.

        If the inventory has a host for `node`, that host goes before the limit.
        """
        inventory = await self._inventory_for(project)
        if hosts := inventory.named([node]):
            return Selection(inventory, hosts, f"node {node}")
        selection = select(inventory, limit)
        if not hosts_in_plays(project, inventory, selection.hosts):
            subject = ", ".join(dict.fromkeys(f"`hosts: {play.hosts}`" for play in project.plays))
            within = f" within the limit ({selection.reading})" if limit else ""
            patterns = [play.targets(inventory.groups).hosts for play in project.plays]
            raise no_node_error(inventory, subject + within, patterns)
        selection = with_limit_warnings(project, selection)
        return _only_ready(project, selection) if ready_only else selection

    def _settings_for(self, choice: ClusterChoice) -> ClusterSettings:
        """A task that names the run's own kubeconfig has not thereby left the run's context."""
        from runner.kube.client.kubeconfig import is_run_kubeconfig

        settings = self.settings.with_choice(choice)
        if choice.kubeconfig and not choice.context and is_run_kubeconfig(choice.kubeconfig, self.settings):
            return replace(settings, context=self.settings.context)
        return settings

    async def _connect(self) -> "Cluster":
        if self.connected is None:
            from runner.kube.client.cluster import Cluster

            self.connected = await Cluster.connect(self.settings)
        return self.connected

    def _ask_user(self, cluster: "Cluster") -> asyncio.Task[str]:
        self._user = self._user or asyncio.create_task(cluster.user())
        return self._user

    async def _inventory_for(self, project: Project) -> Inventory:
        without_nodes = Inventory(self._sources, [])
        if not (without_nodes.needs_cluster or _adds_hosts(project)):
            return without_nodes
        if without_nodes.needs_cluster and not all(play.hosts in LOCAL_NAMES for play in project.plays):
            cluster = await self.cluster()
            self._ask_user(cluster)  # Alongside the list of nodes, to save a round trip.
            cluster.api.connect_ahead(SPARE_CONNECTIONS)
            return await self.inventory()
        try:
            return (
                await self.inventory() if _looks_at_nodes(project) or _adds_hosts(project) else without_nodes
            )
        except KplayError as error:
            without_nodes.warnings.append(KplayError(f"the inventory has no nodes: {error.message}"))
            return without_nodes


def check_pin(sources: Sources, context: str) -> None:
    if (pinned := sources.context) and pinned != context:
        raise KplayError(
            f"the inventory is for the context `{pinned}`, not for `{context}`",
            f"Add `--context {pinned}`, or use another inventory.",
        )


def select(inventory: Inventory, limit: str | None) -> Selection:
    if limit is None:
        local = inventory.host(LOCALHOST)
        return Selection(inventory, list(dict.fromkeys([*inventory.hosts.values(), *filter(None, [local])])))
    found = inventory.limit(limit)
    if not found.hosts:
        raise no_node_error(inventory, f"the limit ({found.reading})", [limit])
    return Selection(inventory, found.hosts, found.reading)


def with_limit_warnings(project: Project, selection: Selection) -> Selection:
    """A play for this machine often prepares for the others, and a label selector never matches it."""
    if selection.inventory.host(LOCALHOST) in selection.hosts:
        return selection
    warnings = [
        KplayError(
            f"the limit ({selection.reading}) leaves out localhost, so the play `{play.name}` is skipped",
            "Limit by groups or names and add `,localhost`, or move the selector to `hosts:`.",
            play.position,
        )
        for play in project.plays
        if any(word.strip() in LOCAL_NAMES for word in re.split("[,:]", play.hosts))
        and not hosts_of(play, selection.inventory, selection.hosts)
    ]
    return replace(selection, warnings=[*selection.warnings, *warnings])


def _only_ready(project: Project, selection: Selection) -> Selection:
    nodes = nodes_of(hosts_in_plays(project, selection.inventory, selection.hosts))
    down = ", ".join(node.name for node in nodes if not node.ready)
    if down and not any(node.ready for node in nodes):
        raise KplayError(f"--ready-only leaves no node, since these are NotReady: {down}", "Bring one back.")
    warnings = [KplayError(f"--ready-only leaves out the nodes that are NotReady: {down}")] if down else []
    hosts = [host for host in selection.hosts if not host.node or host.node.ready]
    return replace(selection, hosts=hosts, warnings=[*selection.warnings, *warnings])


def _adds_hosts(project: Project) -> bool:
    return any(vertex.task and vertex.task.traits.adds_hosts for graph in project.graphs for vertex in graph)


def _looks_at_nodes(project: Project) -> bool:
    """Whether a playbook for this machine alone delegates to nodes, or reads their groups."""
    return any(
        "groups" in vertex.reads or vertex.task.keywords.delegate_to not in (None, *LOCAL_NAMES)
        for graph in project.graphs
        for vertex in graph
        if vertex.task
    )
