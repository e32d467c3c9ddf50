"""A second, short Job on a node, which shows whether a restarted kubelet or runtime still starts pods."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import replace

from runner.agent.runtime.canary import Answer
from runner.agent.runtime.timing import Timing
from runner.channel.session import open_session
from runner.kube import diagnosis, names
from runner.kube.job import build_job
from runner.kube.line import JobLine, Shared
from runner.model.calls import RunIdentity
from runner.model.errors import Unreachable
from runner.model.hosts import Node

LINK = "canary"
FAILURES_NEEDED = 3  # A pod can fail once for having met the very restart.
PAUSE_SECONDS = 2


class Canaries:
    def __init__(self, shared: Shared, run: RunIdentity, timing: Timing, serial: Callable[[], str]) -> None:
        self._shared = shared
        self._run = run
        self._timing = timing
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
            await asyncio.sleep(PAUSE_SECONDS)

    async def follow_lost_agent(self, host: str, node: Node) -> None:
        """Its task goes on without it, and may restart a unit. With no new pod the node would undo that."""
        deadline = time.monotonic() + self._timing.reach_idle
        while time.monotonic() < deadline:
            answer, still_at_work = await self._start(host, node)
            if not (still_at_work or (answer.outcome == "not-created" and self._is_present(node))):
                return
            await asyncio.sleep(2 * PAUSE_SECONDS)

    def _is_present(self, node: Node) -> bool:
        observer = self._shared.observer
        return not observer.failure and (node.name in observer.nodes or not observer.nodes_listed.is_set())

    async def _start(self, host: str, node: Node) -> tuple[Answer, bool]:
        """Also says whether another agent of this run holds the node, and has changed files."""
        shared, name = self._shared, names.job_name(node.name, self._serial())
        sighting = shared.observer.expect(name, shared.observer.nodes.get(node.name, node))
        line = JobLine(shared, host, sighting, returning=True, patience=self._timing.confirm)
        try:
            await line.start(build_job(name, node.name, LINK, self._run, shared.settings))
            session = await open_session(
                line, replace(self._run, check=True), on_host=True, timing=self._timing
            )
            await session.close()
            return Answer("started"), session.met_orphan
        except Unreachable as error:
            problem = diagnosis.cannot_start(sighting.status) or error
            if not sighting.uid:
                return Answer(
                    "over-quota" if "quota" in error.message else "not-created", error.message
                ), False
            if diagnosis.is_full(sighting.status):
                return Answer("full", problem.message), False
            taken_away = "was deleted" in (sighting.ending or "") or shared.observer.failure
            return Answer("not-created" if taken_away else "failed", problem.message), False
        finally:
            await line.release()
