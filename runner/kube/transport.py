"""Reaches each node through a chain of Jobs."""

import asyncio
import itertools
import os
from collections import defaultdict
from collections.abc import Callable
from functools import partial

from runner.agent.runtime.timing import Timing
from runner.channel.holds import HoldGroup
from runner.channel.session import DEFAULT_TIMING, ClusterAccess, Session, open_session
from runner.kube import diagnosis, names, preflight
from runner.kube.canary import Canaries
from runner.kube.cluster import Cluster, jobs_path
from runner.kube.connection import NodeConnection
from runner.kube.job import build_job, check_pod_patch, sample_job
from runner.kube.line import DOUBT_SECONDS, JobLine, Shared
from runner.kube.marks import Marks
from runner.kube.observer import Observer
from runner.kube.settings import JobSettings
from runner.model.calls import Connection, Parting, RunIdentity
from runner.model.errors import ClusterError, Unreachable
from runner.model.hosts import Host, Node

FULL_NODE_ATTEMPTS = 5  # The run's own last pod may hold a node's last place for a moment longer.
POD_REMOVAL_SECONDS = 10
QUEUE_SECONDS_PER_NODE = 1  # What each other node may add to a Job's wait for the Job controller.


class JobTransport:
    def __init__(
        self,
        cluster: Cluster,
        job_settings: JobSettings,
        run: RunIdentity,
        progress: Callable[[str, str], None],
        timing: Timing = DEFAULT_TIMING,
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
        self._leased: set[str] = set()  # Nodes that the run holds from one Job to the next.
        self._timing = timing
        self._holds: HoldGroup | None = None
        self._canaries = Canaries(self._shared, run, timing, partial(next, self._serials))
        self._follow_ups: dict[str, asyncio.Task[None]] = {}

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

    async def open(self, host: Host, link: str, together: bool = False) -> Connection:
        if not (node := host.node):
            raise ValueError(f"{host.name} is not a node")
        async with self._turns[node.uid]:
            if last := self._lines.get(node.uid):
                while not (last.released or last.sighting.ending):
                    await last.sighting.news()
                await last.release()
            if together and not self._run.check and node.uid not in self._leased:
                opening = self._connect(host.name, node, link, wait_for_hold=False)
                session = await self._hold_group().join(node.name, opening)
            else:
                session = await self._connect(host.name, node, link)
        self._reached.add(node.uid)
        if follow_up := self._follow_ups.get(node.uid):
            follow_up.cancel()
        self.keep(host)
        return NodeConnection(
            session,
            reconnect=partial(self._connect, host.name, node, link, refusal_seconds=self._timing.confirm),
            closed=partial(self._note_closed, host.name, node),
            lease_seconds=self._longest_wait_for_a_job,
        )

    def keep(self, host: Host) -> None:
        if host.node and not self._run.check:
            self._marks.set(host.node)

    async def aclose(self) -> list[str]:
        """Remove what the run made. Never raises; returns the run's warnings."""
        try:
            await asyncio.gather(*self._follow_ups.values(), return_exceptions=True)
            for line in self._lines.values():
                await line.release()
            about_marks, about_jobs = await asyncio.gather(self._marks.close(), self._finish_removals())
        finally:
            await self._observer.stop()
        warnings = about_marks + about_jobs
        if self._lines and str(self._priority).startswith("system-"):
            warnings.append(f"with the priority class {self._priority}, a full node evicts pods for kplay's")
        return warnings

    def _hold_group(self) -> HoldGroup:
        if self._holds is None or self._holds.sealed:
            self._holds = HoldGroup(self._run.hold_timeout)
        return self._holds

    def _longest_wait_for_a_job(self) -> float:
        return self._shared.settings.start_timeout + QUEUE_SECONDS_PER_NODE * len(self._lines)

    def _note_closed(self, host: str, node: Node, session: Session, parting: Parting) -> None:
        (self._leased.discard if parting is Parting.DONE else self._leased.add)(node.uid)
        if parting is Parting.DONE and not self._run.check:
            self._marks.remove(node.name)
        if session.lost and session.may_have_changed and parting is not Parting.REBOOT:
            current = self._observer.nodes.get(node.name, node)
            if current.ready:
                self._follow_ups[node.uid] = asyncio.create_task(self._canaries.follow_lost_agent(host, node))

    async def _is_running(self, namespace: str, run_id: str) -> bool:
        """Whether another run has a Job that has not ended. In doubt, it has."""
        try:
            selector = {"labelSelector": f"{names.RUN}={names.label_value(run_id)}"}
            jobs = await self._shared.cluster.list(jobs_path(names.label_value(namespace)), selector)
        except ClusterError:
            return True
        return any(not job.get("status", {}).keys() & {"succeeded", "failed"} for job in jobs)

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

    async def _connect(
        self,
        host: str,
        node: Node,
        link: str,
        attempt: int = 1,
        *,
        wait_for_hold: bool = True,
        refusal_seconds: float = DOUBT_SECONDS,
    ) -> Session:
        shared, returning, node = self._shared, node.uid in self._reached, await self._admissible(node)
        name = names.job_name(node.name, next(self._serials))
        line = self._lines[node.uid] = JobLine(shared, host, self._observer.expect(name, node), returning)
        try:
            await line.start(build_job(name, node.name, link, self._run, shared.settings), refusal_seconds)
            return await open_session(
                line,
                self._run,
                on_host=True,
                progress=partial(shared.progress, host),
                timing=self._timing,
                cluster=ClusterAccess(
                    shared.settings.namespace, partial(self._canaries.prove, host, node), self._is_running
                ),
                wait_for_hold=wait_for_hold,
            )
        except BaseException as error:
            status = line.sighting.status
            await line.release()
            if not isinstance(error, Unreachable):
                raise
            if not (returning and diagnosis.is_full(status) and attempt < FULL_NODE_ATTEMPTS):
                raise diagnosis.cannot_start(status) or error from None
        await asyncio.sleep(attempt / 2)
        return await self._connect(
            host, node, link, attempt + 1, wait_for_hold=wait_for_hold, refusal_seconds=refusal_seconds
        )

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
