"""What a task that needs the controller may do while it runs. It is the actions' ActionContext."""

import asyncio
from collections.abc import Awaitable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from runner.agent.result import Result
from runner.engine.event_masking import HIDDEN
from runner.engine.state.host_context import HostContext
from runner.engine.state.host_state import HostState
from runner.engine.task.evaluator import RenderedTask
from runner.engine.task.pipeline import Pipeline
from runner.model.calls import CloseReason, ModuleCall
from runner.model.interruption import Interrupted, T

if TYPE_CHECKING:
    from runner.kube import Cluster


class RunningAction:
    def __init__(
        self, host: HostContext, rendered: RenderedTask, pipeline: Pipeline, fact_hosts: Sequence[HostState]
    ) -> None:
        self.task, self.scope = rendered.task, rendered.scope
        self.host, self.target = rendered.host, rendered.target
        self.check, self.diff, self.no_log = rendered.check, rendered.diff, rendered.no_log
        self.files, self.playbook_dir = rendered.files, rendered.playbook_dir
        self.find, self.call_for = rendered.find, rendered.call_for
        self.identity = host.run.dependencies.identity
        self.verbosity = host.run.options.verbosity
        self.began = False  # From here on, an interruption is an outcome to report.
        self.shown: dict[str, Any] = {}
        self._context, self._run = host, host.run
        self._rendered, self._pipeline, self._fact_hosts = rendered, pipeline, fact_hosts
        # The node that a cluster action is about, even if the task is delegated to the controller.
        self._subject = self.target if self.target.node else self.host

    async def send(self, call: ModuleCall) -> Result:
        return await self._pipeline.send_alone(self._rendered, call, self.begin)

    async def send_async(self, call: ModuleCall, limit: int, poll: int) -> Result:
        """Start a call in the background and, unless `poll` is 0, wait for its result."""
        result = await self.send(replace(call, async_limit=limit, notifies=()))
        return await self.wait_for_job(call, result, poll)

    async def wait_for_job(self, call: ModuleCall, result: Result, poll: int) -> Result:
        """`result` is that of the job's start."""
        if result.failed or poll <= 0:
            return result
        job = result.values["ansible_job_id"]
        own = replace(call, ansible=None, async_limit=None, uploads={}, notifies=(), clears=())
        status = replace(own, module="async_status", args={"jid": job})
        while not (result.failed or result.values.get("finished")):
            with suppress(TimeoutError):  # It is a running task, which only the second Ctrl-C gives up on.
                await asyncio.wait_for(self._run.interruption.cancel.wait(), poll)
                raise Interrupted
            result = await self.send(status)
        await self.send(replace(status, args={"jid": job, "mode": "cleanup"}))
        return result

    async def disconnect(self, close_reason: CloseReason) -> None:
        await self._run.connections.disconnect(self.target, close_reason)

    def begin(self) -> None:
        if not self.began:
            self._run.interruption.check()
        self.began = True

    async def keep_node(self) -> None:
        transport = await self._run.dependencies.transport_for(self._subject)
        await transport.keep(self._subject)

    async def cluster(self) -> "Cluster":
        return await self._run.dependencies.cluster()

    async def sleep(self, seconds: float) -> None:
        self.began = True
        await self._run.interruption.sleep(seconds)

    async def unless_stopped(self, work: Awaitable[T]) -> T:
        return await self._run.interruption.unless_stopped(work)

    async def ask(self, prompt: str, echo: bool = True) -> str | None:
        return await self.unless_stopped(self._run.dependencies.ask(prompt, echo))

    def progress(self, message: str, lasting: bool = False) -> None:
        self._run.events.progress(self.host.name, message, lasting)

    def show(self, values: Mapping[str, Any]) -> None:
        self.shown |= values

    def leave_notice(self, topic: str, notice: str | None) -> bool:
        notices = self._run.state(self._subject).notices
        earlier = notices.pop(topic, None)
        if notice is not None:
            notices[topic] = notice
        return earlier is not None

    def set_variables(self, variables: Mapping[str, Any], *, from_file: bool = False) -> None:
        guesswork = self._context.reads_guesswork
        for state in self._fact_hosts:
            state.set_variables(variables, from_file)
            (state.unsure.update if guesswork else state.unsure.difference_update)(variables)

    def set_stats(self, data: Mapping[str, Any], *, per_host: bool, aggregate: bool) -> None:
        if self.no_log:
            data, aggregate = dict.fromkeys(data, HIDDEN), False
        names: list[str | None] = [state.host.name for state in self._fact_hosts] if per_host else [None]
        for name in names:
            self._run.stats.set(data, name, aggregate)

    def add_to_group(self, group: str, parents: list[str]) -> bool:
        return self._run.inventory.add_to_group(self.host, group, parents)

    def add_host(self, name: str, groups: list[str], variables: Mapping[str, Any]) -> bool:
        is_new = name not in self._run.inventory.names
        changed = self._run.inventory.add_host(name, groups, variables)
        if is_new:
            self._run.admit(name)
        return changed
