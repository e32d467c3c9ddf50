"""A second, short Job on a node, which shows whether a restarted kubelet or runtime still starts pods."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import replace

from runner.agent.guard.canary import Answer
from runner.channel.session import open_session
from runner.kube import names
from runner.kube.jobs import diagnosis
from runner.kube.jobs.agent_job import AgentJob, JobResources
from runner.kube.jobs.job_spec import build_job
from runner.model.calls import RunIdentity
from runner.model.errors import Unreachable
from runner.model.hosts import Node

SEGMENT = "canary"
FAILURES_NEEDED = 3  # A pod can fail once for having met the very restart.


class Canaries:
    def __init__(self, shared: JobResources, run: RunIdentity, serial: Callable[[], str]) -> None:
        self._shared = shared
        self._run = run
        self._timing = shared.timing
        self._serial = serial

    async def prove(self, host: str, node: Node) -> Answer:
        self._shared.progress(host, "checking that a new pod starts after the restart")
        deadline, failures = time.monotonic() + self._timing.confirm, 0
        while True:
            answer, _ = await self._start(host, node)
            failures += answer.outcome == "failed"
            settled = answer.outcome not in ("failed", "not-created") or failures == FAILURES_NEEDED
            if settled or time.monotonic() > deadline:
                return answer
            await asyncio.sleep(self._timing.canary_pause)

    async def follow_lost_agent(self, host: str, node: Node) -> None:
        """Its task goes on without it, and may restart a unit. With no new pod the node would undo that."""
        deadline = time.monotonic() + self._timing.reach_idle
        while time.monotonic() < deadline:
            answer, still_at_work = await self._start(host, node)
            if not (still_at_work or self._may_yet_start(answer, node)):
                return
            await asyncio.sleep(2 * self._timing.canary_pause)

    def _may_yet_start(self, answer: Answer, node: Node) -> bool:
        informer = self._shared.informer
        current = informer.nodes.get(node.name, None if informer.nodes_listed.is_set() else node)
        if informer.failure or not current:
            return False
        # While the kubelet reports, it may be the lost agent's own task that keeps the runtime down.
        reports = current.conditions.get("Ready", {}).get("status") != "Unknown"
        return answer.outcome == "not-created" or (answer.outcome == "failed" and reports)

    async def _start(self, host: str, node: Node) -> tuple[Answer, bool]:
        """Also says whether another agent of this run holds the node, and has changed files."""
        shared, name = self._shared, names.job_name(node.name, self._serial())
        status = shared.informer.expect(name, shared.informer.nodes.get(node.name, node))
        job = AgentJob(shared, host, status, returning=True, patience=self._timing.confirm)
        try:
            await job.start(build_job(name, node.name, SEGMENT, self._run, shared.settings))
            session = await open_session(
                job, replace(self._run, check=True), on_host=True, timing=self._timing
            )
            await session.close()
            return Answer("started"), session.met_orphan
        except Unreachable as error:
            problem = diagnosis.cannot_start(status.pod_status) or error
            if not status.uid:
                return Answer(
                    "over-quota" if "quota" in error.message else "not-created", error.message
                ), False
            if diagnosis.is_full(status.pod_status):
                return Answer("full", problem.message), False
            taken_away = "was deleted" in (status.ending or "") or shared.informer.failure
            return Answer("not-created" if taken_away else "failed", problem.message), False
        finally:
            await job.release()
