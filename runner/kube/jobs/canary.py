"""A second, short Job on a node, which shows whether a restarted kubelet or runtime still starts pods."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from runner.agent.guard.canary import Answer
from runner.agent.result import Result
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


class _Findings(NamedTuple):
    answer: Answer
    met_orphan: bool = False  # Another agent of this run holds the node, and has changed files.
    rollback: Result | None = None  # What such an agent did before it ended.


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
            answer = (await self._start(host, node)).answer
            failures += answer.outcome == "failed"
            settled = answer.outcome not in ("failed", "not-created") or failures == FAILURES_NEEDED
            if settled or time.monotonic() > deadline:
                return answer
            await asyncio.sleep(self._timing.canary_pause)

    async def follow_lost_agent(self, host: str, node: Node) -> Result | None:
        """Its task goes on without it, and may restart a unit. With no new pod the node would undo that.

        Returns the node's rollback, if it made one all the same.
        """
        deadline = time.monotonic() + self._timing.reach_idle
        while time.monotonic() < deadline:
            found = await self._start(host, node)
            if not (found.met_orphan or self._may_yet_start(found.answer, node)):
                return found.rollback
            await asyncio.sleep(2 * self._timing.canary_pause)
        return None

    def _may_yet_start(self, answer: Answer, node: Node) -> bool:
        informer = self._shared.informer
        current = informer.nodes.get(node.name, None if informer.nodes_listed.is_set() else node)
        if informer.failure or not current:
            return False
        # While the kubelet reports, it may be the lost agent's own task that keeps the runtime down.
        reports = current.conditions.get("Ready", {}).get("status") != "Unknown"
        return answer.outcome == "not-created" or (answer.outcome == "failed" and reports)

    async def _start(self, host: str, node: Node) -> _Findings:
        shared, name = self._shared, names.job_name(node.name, self._serial())
        status = shared.informer.expect(name, shared.informer.nodes.get(node.name, node))
        job = AgentJob(shared, host, status, returning=True, patience=self._timing.confirm)
        try:
            await job.start(build_job(name, node.name, SEGMENT, self._run, shared.settings))
            session = await open_session(
                job, replace(self._run, check=True), on_host=True, timing=self._timing
            )
            rollback = None
            try:
                with suppress(Unreachable):  # The pod did start, whatever becomes of it now.
                    rollback = None if session.met_orphan else await session.ask_late_failure()
            finally:
                await session.close()
            return _Findings(Answer("started"), session.met_orphan, rollback)
        except Unreachable as error:
            problem = diagnosis.cannot_start(status.pod_status) or error
            if not status.uid:
                return _Findings(
                    Answer("over-quota" if "quota" in error.message else "not-created", error.message)
                )
            if diagnosis.is_full(status.pod_status):
                return _Findings(Answer("full", problem.message))
            taken_away = "was deleted" in (status.ending or "") or shared.informer.failure
            return _Findings(Answer("not-created" if taken_away else "failed", problem.message))
        finally:
            await job.release()
