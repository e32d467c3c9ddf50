"""Reaches each node through a chain of Jobs."""

import asyncio
import itertools
import os
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from functools import partial

from runner.agent.result import Result
from runner.channel.session import open_session
from runner.kube import diagnosis, names, preflight
from runner.kube.cluster import Cluster
from runner.kube.job import build_job, check_pod_patch, sample_job
from runner.kube.line import JobLine, Shared
from runner.kube.marks import Marks
from runner.kube.observer import Observer
from runner.kube.settings import JobSettings
from runner.model.calls import Connection, ModuleCall, Parting, RunIdentity
from runner.model.errors import ClusterError, Unreachable
from runner.model.hosts import Host, Node

FULL_NODE_ATTEMPTS = 5  # The run's own last pod may hold a node's last place for a moment longer.
POD_REMOVAL_SECONDS = 10


class JobTransport:
    def __init__(
        self,
        cluster: Cluster,
        job_settings: JobSettings,
        run: RunIdentity,
        progress: Callable[[str, str], None],
    ) -> None:
        check_pod_patch(job_settings.pod_patch or {})
        self._run = run
        self._observer = Observer(cluster, job_settings.namespace, run.id)
        self._shared = Shared(cluster, job_settings, self._observer, progress)
        self._marks = Marks(cluster, run)
        self._priority = sample_job(job_settings)["spec"]["template"]["spec"].get("priorityClassName")
        self._serials = (f"{nonce}/{n}" for nonce in [os.urandom(8).hex()] for n in itertools.count())
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._lines: dict[str, JobLine] = {}  # Each node's latest, by its UID.
        self._reached: set[str] = set()

    async def prepare(self) -> None:
        """Raise ClusterError if nothing can run at all."""
        cluster, settings = self._shared.cluster, self._shared.settings
        outcomes = await asyncio.gather(
            preflight.require_permissions(cluster, settings.namespace),
            preflight.prepare_namespace(cluster, settings),
            self._observer.start(),
            return_exceptions=True,
        )
        if failure := next(filter(None, (*outcomes, self._observer.failure)), None):
            await self._observer.stop()
            raise failure

    async def open(self, host: Host, link: str) -> Connection:
        if not (node := host.node):
            raise ValueError(f"{host.name} is not a node")
        async with self._turns[node.uid]:
            if last := self._lines.get(node.uid):
                while not (last.released or last.sighting.ending):
                    await last.sighting.news()
                await last.release()
            connection = await self._connect(host.name, await self._admissible(node), link)
        self._reached.add(node.uid)
        if self._run.check:
            return connection
        self._marks.set(node)
        return _MarkedConnection(connection, partial(self._marks.remove, node.name))

    def keep(self, host: Host) -> None:
        if host.node and not self._run.check:
            self._marks.set(host.node)

    async def aclose(self) -> list[str]:
        """Remove what the run made. Never raises; returns the run's warnings."""
        try:
            for line in self._lines.values():
                await line.release()
            about_marks, about_jobs = await asyncio.gather(self._marks.close(), self._finish_removals())
        finally:
            await self._observer.stop()
        warnings = about_marks + about_jobs
        if self._lines and str(self._priority).startswith("system-"):
            warnings.append(f"with the priority class {self._priority}, a full node evicts pods for kplay's")
        return warnings

    async def _admissible(self, node: Node) -> Node:
        """The node as it is now, unless there is no point in giving it a Job."""
        watched = self._observer.nodes.get(node.name, None if self._observer.nodes_listed.is_set() else node)
        if not self._objection(node, watched):
            return watched or node
        try:
            current = await self._shared.cluster.node(node.name)
        except ClusterError:
            current = watched
        if objection := self._objection(node, current):
            raise objection
        return current or node

    def _objection(self, selected: Node, current: Node | None) -> Unreachable | None:
        if not current:
            return Unreachable("the Node was deleted", "Run the play again if it rejoins the cluster.")
        if current.uid != selected.uid:
            return Unreachable("the Node was replaced by another of the same name", "Run the play again.")
        if current.uid in self._reached:  # The play itself may have upset it, so its Job waits a while.
            return None
        return diagnosis.unfit(current) or diagnosis.unwell(current, bool(self._priority))

    async def _connect(self, host: str, node: Node, link: str, attempt: int = 1) -> Connection:
        shared, returning = self._shared, node.uid in self._reached
        name = names.job_name(node.name, next(self._serials))
        line = self._lines[node.uid] = JobLine(shared, host, self._observer.expect(name, node), returning)
        try:
            await line.start(build_job(name, node.name, link, self._run, shared.settings))
            return await open_session(line, self._run, on_host=True, progress=partial(shared.progress, host))
        except BaseException as error:
            status = line.sighting.status
            await line.release()
            if not isinstance(error, Unreachable):
                raise
            if not (returning and diagnosis.is_full(status) and attempt < FULL_NODE_ATTEMPTS):
                raise diagnosis.cannot_start(status) or error from None
        await asyncio.sleep(attempt / 2)
        return await self._connect(host, node, link, attempt + 1)

    async def _finish_removals(self) -> list[str]:
        if failures := [failure for failure in await asyncio.gather(*self._shared.removals) if failure]:
            return [f"{len(failures)} of the run's Jobs may be left: {failures[0]}. Run `kplay clean`."]
        if self._shared.settings.keep_jobs or self._observer.failure:
            return []
        # A pod stays until the Job controller lets go of it. Wait for as long as that makes headway.
        while lingering := self._observer.lingering():
            if not await lingering[0].news(POD_REMOVAL_SECONDS) and self._observer.lingering() == lingering:
                return [f"the cluster has yet to remove {len(lingering)} of the run's pods"]
        return []


class _MarkedConnection:
    """Passes everything on, and lifts the node's marks once the run is done with it."""

    def __init__(self, connection: Connection, unmark: Callable[[], None]) -> None:
        self.debts = connection.debts
        self._connection = connection
        self._unmark = unmark

    async def call(self, call: ModuleCall) -> Result:
        return await self._connection.call(call)

    def batch(self, calls: Sequence[ModuleCall]) -> AsyncIterator[Result]:
        return self._connection.batch(calls)

    async def amend_debts(self, owe: Collection[str] = (), settle: Collection[str] = ()) -> None:
        await self._connection.amend_debts(owe, settle)

    async def halt(self) -> None:
        await self._connection.halt()

    async def cancel(self) -> None:
        await self._connection.cancel()

    async def close(self, parting: Parting = Parting.DONE) -> Sequence[str]:
        notices = await self._connection.close(parting)
        if parting is Parting.DONE:
            self._unmark()
        return notices
