"""Reaches each node through a chain of Jobs."""

import asyncio
import itertools
import json
import os
from collections import defaultdict
from collections.abc import Callable
from functools import partial

from runner.agent.protocol.timing import Timing
from runner.agent.result import Result
from runner.channel.session import ClusterHooks, HoldGroup, Session, open_session
from runner.kube import names
from runner.kube.client.cluster import Cluster, jobs_path
from runner.kube.jobs import diagnosis, preflight
from runner.kube.jobs.agent_job import AgentJob, JobResources
from runner.kube.jobs.canary import Canaries
from runner.kube.jobs.connection import NodeConnection
from runner.kube.jobs.informer import Informer
from runner.kube.jobs.job_spec import build_job, check_pod_patch, sample_job
from runner.kube.nodes.scale_down_protection import ScaleDownProtection
from runner.kube.settings import JobSettings
from runner.model.calls import CloseReason, Connection, RunIdentity
from runner.model.errors import ClusterError, Unreachable
from runner.model.hosts import Host, Node

FULL_NODE_ATTEMPTS = 5  # The run's own last pod may hold a node's last place for a moment longer.
MOST_PODS_AWAITED = 100  # The Job controller lets go of 20 deleted pods a second, and needs no help.
QUEUE_SECONDS_PER_NODE = 1  # What each other node may add to a Job's wait for the Job controller.


def _default_timing() -> Timing:
    """Tests that go through the command shorten waits with this variable."""
    return Timing(**json.loads(os.environ.get("KPLAY_TEST_TIMING") or "{}"))


class JobTransport:
    def __init__(
        self,
        cluster: Cluster,
        job_settings: JobSettings,
        run: RunIdentity,
        progress: Callable[[str, str], None],
        timing: Timing | None = None,
    ) -> None:
        check_pod_patch(job_settings.pod_patch or {})
        self._run = run
        self._timing = timing or _default_timing()
        self._informer = Informer(cluster, job_settings.namespace, run.id)
        self._shared = JobResources(cluster, job_settings, self._informer, progress, self._timing)
        self._protection = ScaleDownProtection(cluster, run, self._informer.nodes)
        self._priority = sample_job(job_settings)["spec"]["template"]["spec"].get("priorityClassName")
        self._serials = (f"{nonce}/{n}" for nonce in [os.urandom(8).hex()] for n in itertools.count())
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._jobs: dict[str, AgentJob] = {}  # Each node's latest, by its UID.
        self._reached: set[str] = set()
        self._leased: set[str] = set()  # Nodes that the run holds from one Job to the next.
        self._holds: HoldGroup | None = None
        self._canaries = Canaries(self._shared, run, partial(next, self._serials))
        self._follow_ups: dict[str, asyncio.Task[Result | None]] = {}

    async def prepare(self) -> None:
        """Raise ClusterError if nothing can run at all."""
        cluster, settings = self._shared.cluster, self._shared.settings
        outcomes = await asyncio.gather(
            preflight.require_permissions(cluster, settings.namespace),
            preflight.prepare_namespace(cluster, settings),
            self._informer.start(),
            return_exceptions=True,
        )
        if failure := next(filter(None, (*outcomes, self._informer.failure)), None):
            await self._informer.stop()
            raise failure

    async def open(self, host: Host, segment: str, together: bool = False) -> Connection:
        if not (node := host.node):
            raise ValueError(f"{host.name} is not a node")
        async with self._turns[node.uid]:
            if last := self._jobs.get(node.uid):
                while not (last.released or last.status.ending):
                    await last.status.news()
                await last.release()
            if together and not self._run.check and node.uid not in self._leased:
                opening = self._connect(host.name, node, segment, wait_for_hold=False)
                session = await self._hold_group().join(node.name, opening)
            else:
                session = await self._connect(host.name, node, segment)
        self._reached.add(node.uid)
        if follow_up := self._follow_ups.get(node.uid):
            follow_up.cancel()
        self._protect(node)
        return NodeConnection(
            session,
            reconnect=partial(self._connect, host.name, node, segment, refusal_seconds=self._timing.confirm),
            closed=partial(self._note_closed, host.name, node),
            lease_seconds=self._longest_wait_for_a_job,
        )

    async def keep(self, host: Host) -> None:
        if host.node:
            self._protect(host.node)
            await self._protection.written(host.node.name)

    async def rollback_of_lost_agent(self, host: Host) -> Result | None:
        if not (follow_up := self._follow_ups.get(host.node.uid if host.node else "")):
            return None
        await asyncio.wait([follow_up])
        return None if follow_up.cancelled() or follow_up.exception() else follow_up.result()

    async def aclose(self) -> list[str]:
        """Remove what the run made. Never raises; returns the run's warnings."""
        try:
            await asyncio.gather(*self._follow_ups.values(), return_exceptions=True)
            for job in self._jobs.values():
                await job.release()
            about_protection, about_jobs = await asyncio.gather(
                self._protection.close(), self._finish_removals()
            )
        finally:
            await self._informer.stop()
        warnings = about_protection + about_jobs
        if self._jobs and str(self._priority).startswith("system-"):
            warnings.append(f"with the priority class {self._priority}, a full node evicts pods for kplay's")
        return warnings

    def _protect(self, node: Node) -> None:
        if self._run.holds and not self._run.check:
            self._protection.set(node)

    def _hold_group(self) -> HoldGroup:
        if self._holds is None or self._holds.sealed:
            self._holds = HoldGroup(self._run.hold_timeout)
        return self._holds

    def _longest_wait_for_a_job(self) -> float:
        return self._shared.settings.start_timeout + QUEUE_SECONDS_PER_NODE * len(self._jobs)

    def _note_closed(self, host: str, node: Node, session: Session, close_reason: CloseReason) -> None:
        (self._leased.add if close_reason.keeps_hold else self._leased.discard)(node.uid)
        if not (close_reason.keeps_hold or self._run.check):
            self._protection.remove(node.name)
        if session.lost and session.may_have_changed and close_reason is not CloseReason.REBOOT:
            current = self._informer.nodes.get(node.name, node)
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
        watched = self._informer.nodes.get(node.name, None if self._informer.nodes_listed.is_set() else node)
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
        segment: str,
        attempt: int = 1,
        *,
        wait_for_hold: bool = True,
        refusal_seconds: float | None = None,
    ) -> Session:
        shared, returning, node = self._shared, node.uid in self._reached, await self._admissible(node)
        name = names.job_name(node.name, next(self._serials))
        job = self._jobs[node.uid] = AgentJob(shared, host, self._informer.expect(name, node), returning)
        try:
            await job.start(build_job(name, node.name, segment, self._run, shared.settings), refusal_seconds)
            return await open_session(
                job,
                self._run,
                on_host=True,
                progress=partial(shared.progress, host),
                timing=self._timing.among(shared.unreleased),
                cluster=ClusterHooks(
                    shared.settings.namespace, partial(self._canaries.prove, host, node), self._is_running
                ),
                wait_for_hold=wait_for_hold,
            )
        except BaseException as error:
            status = job.status.pod_status
            await job.release()
            if not isinstance(error, Unreachable):
                raise
            if not (returning and diagnosis.is_full(status) and attempt < FULL_NODE_ATTEMPTS):
                raise diagnosis.cannot_start(status) or error from None
        await asyncio.sleep(attempt / 2)
        return await self._connect(
            host, node, segment, attempt + 1, wait_for_hold=wait_for_hold, refusal_seconds=refusal_seconds
        )

    async def _finish_removals(self) -> list[str]:
        if failures := [failure for failure in await asyncio.gather(*self._shared.removals) if failure]:
            return [f"{len(failures)} of the run's Jobs may be left: {failures[0]}. Run `kplay clean`."]
        if self._shared.settings.keep_jobs or self._informer.failure:
            return []
        # A pod stays until the Job controller lets go of it. Wait for as long as that makes headway.
        while 0 < len(lingering := self._informer.lingering()) <= MOST_PODS_AWAITED:
            if (
                not await lingering[0].news(self._timing.pod_removal)
                and self._informer.lingering() == lingering
            ):
                return [f"the cluster has yet to remove {len(lingering)} of the run's pods"]
        return []
