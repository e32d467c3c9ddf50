"""One Job, from its creation to its removal, as the way to its agent."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from runner.agent.protocol.timing import Timing
from runner.channel.bootstrap import RELAY_COMMAND, code_frame
from runner.kube.client.cluster import Cluster, Object, core_path, jobs_path
from runner.kube.client.exec_stream import ExecStream
from runner.kube.jobs import diagnosis, kubelet
from runner.kube.jobs.informer import Informer, JobStatus
from runner.kube.settings import JobSettings
from runner.model.errors import ClusterError, Unreachable

JOBS_AT_ONCE = 32  # Made but with no pod yet. The Job controller serves the whole cluster at 20 a second.
DIALS_AT_ONCE = 32
REMOVALS_AT_ONCE = 16
CONNECTIONS_PER_JOB = 5  # For its stream, and then at once for its removal, marks, record and Event.
MOST_CONNECTIONS_AHEAD = 16


@dataclass(slots=True)
class JobResources:
    """What all the Jobs of a run have in common."""

    cluster: Cluster
    settings: JobSettings
    informer: Informer
    progress: Callable[[str, str], None]
    timing: Timing = field(default_factory=Timing)
    creating: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(JOBS_AT_ONCE))
    dialling: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(DIALS_AT_ONCE))
    removing: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(REMOVALS_AT_ONCE))
    unreleased: int = 0  # How many Jobs the run has, or waits for.
    removals: list[asyncio.Task[ClusterError | None]] = field(default_factory=list)
    _has_got_ready: bool = False

    def get_ready_for_agents(self) -> None:
        """For when there is nothing to do but wait for the first pod."""
        if not self._has_got_ready:
            self._has_got_ready = True
            self.cluster.api.connect_ahead(min(CONNECTIONS_PER_JOB * self.unreleased, MOST_CONNECTIONS_AHEAD))
            code_frame()


class AgentJob:
    def __init__(
        self,
        shared: JobResources,
        host: str,
        status: JobStatus,
        returning: bool,
        patience: float | None = None,
    ) -> None:
        self.identity = ""
        self.status = status
        self.released = False
        self._shared = shared
        shared.unreleased += 1
        self._host = host
        self._timing = timing = shared.timing
        self._patience = patience or (timing.returning_doubt if returning else timing.doubt)
        self._creation: asyncio.Task[ClusterError | None] | None = None
        self._kubelet_trouble: Unreachable | None = None
        self._stream: ExecStream | None = None
        self._refusal_seconds = timing.doubt
        self._first_dial = 0.0
        self._is_first_stream = True
        self._has_spoken = False
        self._last_said = ""
        self._complaint = ""  # The kubelet's last words about an exec.

    async def start(self, job: Object, refusal_seconds: float | None = None) -> None:
        """Create the Job, and wait until its container runs."""
        shared, status = self._shared, self.status
        self._refusal_seconds = refusal_seconds or self._timing.doubt
        async with shared.creating:
            if failure := shared.informer.failure:
                raise Unreachable(failure.message, failure.remedy)
            # Shielded, or an interrupt could remove the Job just before it comes to exist.
            self._creation = asyncio.create_task(self._create(job))
            if failure := await asyncio.shield(self._creation):
                raise Unreachable(f"cannot create the Job: {failure.message}", failure.remedy)
            deadline = time.monotonic() + shared.settings.start_timeout
            await self._wait(lambda: bool(status.uid), deadline)
        self.identity = status.uid
        # A slow Job controller must not use up the time of the node, which would be blamed.
        deadline = max(deadline, time.monotonic() + min(self._patience, shared.settings.start_timeout))
        shared.get_ready_for_agents()
        probing = asyncio.create_task(self._watch_for_a_dead_kubelet())
        try:
            await self._wait(lambda: status.running, deadline)
        finally:
            probing.cancel()

    async def dial(self) -> ExecStream:
        if self.status.ending:
            raise Unreachable(self.status.ending)
        self._give_up_if_never_reached()
        shared = self._shared
        try:
            async with shared.dialling, asyncio.timeout(self._timing.dial):
                self._first_dial = self._first_dial or time.monotonic()
                self._stream = await ExecStream.open(
                    shared.cluster, shared.settings.namespace, self.status.pod, RELAY_COMMAND
                )
        except TimeoutError:
            raise ConnectionError("the API server did not open the stream in time") from None
        except ClusterError as error:
            self._kubelet_trouble = kubelet.out_of_reach(error.message)
            # A kubelet that has just restarted denies knowing the pod. Only the watch says that it is gone.
            may_pass = error.status == 404 or (self._has_spoken and error.status not in (401, 403))
            if may_pass or shared.cluster.api.patience(error):
                raise ConnectionError(error.message) from None
            remedy = error.remedy or "Check that `kubectl exec` works, and that any proxy passes WebSockets."
            raise Unreachable(f"cannot exec into the pod: {error.message}", remedy) from None
        return self._stream

    async def gone(self) -> str:
        while not self.status.ending:
            await self.status.news()
        return self.status.ending

    async def release(self) -> None:
        """The removal goes on in the background, and the transport waits for it as it closes."""
        if self.released:
            return
        self.released = True
        self._shared.unreleased -= 1
        self.status.announce()
        if self._creation and not self._shared.settings.keep_jobs:
            self._shared.removals.append(asyncio.create_task(self._remove(self._creation)))

    async def _create(self, job: Object) -> ClusterError | None:
        path = jobs_path(self._shared.settings.namespace)
        try:
            await self._shared.cluster.request("POST", path, job, {"fieldValidation": "Strict"})
        except ClusterError as error:
            # The name is this Job's alone: if it is taken, an earlier try did get through.
            return None if error.status == 409 and "already exists" in error.message else error
        return None

    async def _remove(self, creation: asyncio.Task[ClusterError | None]) -> ClusterError | None:
        shared, status = self._shared, self.status
        failure = await creation
        if failure and 400 <= (failure.status or 0) < 500:
            return None
        async with shared.removing:
            try:
                await shared.cluster.delete(f"{jobs_path(shared.settings.namespace)}/{status.job}")
            except ClusterError as error:
                return error
            if status.pod and not status.pod_removed:
                # The garbage collector would take seconds, and for ever on a node that is down.
                with suppress(ClusterError):
                    pod = f"{core_path(shared.settings.namespace, 'pods')}/{status.pod}"
                    await shared.cluster.delete(pod, gracePeriodSeconds=0)
        return None

    async def _wait(self, arrived: Callable[[], bool], deadline: float) -> None:
        doubted_since = None
        while True:
            self._raise_if_hopeless()
            if arrived():
                return
            now, (doubt, patience) = time.monotonic(), self._doubt()
            doubted_since = (doubted_since or now) if doubt else None
            limit = min(deadline, doubted_since + patience) if doubted_since else deadline
            if now >= limit:
                raise doubt or self._timed_out()
            if doubt or self.status.pulling:
                self._say(f"waiting: {doubt.message}" if doubt else "pulling the image")
            await self.status.news(limit - now)

    def _raise_if_hopeless(self) -> None:
        status = self.status
        if problem := diagnosis.cannot_start(status.pod_status):
            raise problem
        if status.ending:
            raise Unreachable(f"{status.ending} before the agent started", "Run the play again.")
        if failure := self._shared.informer.failure:
            raise Unreachable(failure.message, failure.remedy)

    def _doubt(self) -> tuple[Unreachable | None, float]:
        """A trouble that may yet pass, and for how long to bear with it."""
        status = self.status
        if not status.uid:
            return status.refusal, self._refusal_seconds
        if self._kubelet_trouble and not self._kubelet_has_the_pod:
            return self._kubelet_trouble, self._patience
        return diagnosis.unwell(status.node, has_priority=True) or status.obstacle, self._patience

    def _timed_out(self) -> Unreachable:
        shared, status = self._shared, self.status
        within = f"within {shared.settings.start_timeout:g} s"
        if status.uid:
            what = "pull its image" if status.pulling else "start"
            remedy = "Allow more with --start-timeout, or add --keep-jobs and see `kubectl describe pod`."
            return Unreachable(f"the pod did not {what} {within}", remedy)
        remedy = "Check that kube-controller-manager runs, and the events in kplay's namespace."
        error = Unreachable(f"the Job controller made no pod {within}", remedy)
        if not shared.informer.pods_seen:  # The nodes that wait their turn would fare no better.
            shared.informer.fail(error)
        return error

    @property
    def _kubelet_has_the_pod(self) -> bool:
        return "startTime" in self.status.pod_status or self.status.pulling

    async def _watch_for_a_dead_kubelet(self) -> None:
        shared, status = self._shared, self.status
        pause = self._timing.probe_after
        while True:
            await asyncio.sleep(pause)
            if self._kubelet_has_the_pod:
                return
            async with shared.dialling:
                self._kubelet_trouble = await kubelet.probe(
                    shared.cluster,
                    shared.settings.namespace,
                    status.pod,
                    status.node.name,
                    self._timing,
                )
            status.announce()
            pause *= 1.25

    def _give_up_if_never_reached(self) -> None:
        """A firewall before the kubelet lets the pod run, and then fails every exec."""
        if self._stream:
            if self._is_first_stream and not self._stream.complaint:
                self._first_dial = time.monotonic()  # A runtime may hang one exec, and serve the next.
            self._is_first_stream = False
            self._has_spoken |= self._stream.heard
            self._complaint = self._stream.complaint or self._complaint
            self._kubelet_trouble = kubelet.out_of_reach(self._stream.complaint)
            self._stream = None
        if self._has_spoken or not self._first_dial:
            return
        waited = time.monotonic() - self._first_dial
        if self._kubelet_trouble and waited > self._patience:
            raise self._kubelet_trouble
        if waited > self._timing.doubt and (failure := diagnosis.exec_failure(self._complaint)):
            raise failure  # No restart of the kubelet explains it.
        if waited > max(self._patience, self._timing.silent_exec):
            if self._complaint:
                message = f"the pod runs, but every exec into it fails: {self._complaint}"
                raise Unreachable(message, "Check the node's kubelet and container runtime.")
            raise Unreachable(
                f"the pod runs, but no exec into it has answered in {waited:.0f} s", kubelet.REMEDY
            )

    def _say(self, message: str) -> None:
        if message != self._last_said:
            self._last_said = message
            self._shared.progress(self._host, message)
