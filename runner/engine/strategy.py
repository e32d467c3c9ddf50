"""The `linear` and `free` strategies: which hosts of a batch take which task next, and what stops them."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import nullcontext, suppress
from typing import Any

from runner.actions import meta
from runner.agent.result import Failure
from runner.engine.state.cursor import GraphFrame, GraphPosition, HostFailure
from runner.engine.state.host_context import HostContext
from runner.engine.state.play_context import PlayContext, rendered_name
from runner.engine.task import outcomes
from runner.engine.task.evaluator import first_false, has_no_log, setting
from runner.engine.task.executor import TaskExecutor, TaskExit
from runner.engine.task.pipeline import Pipeline
from runner.model.errors import KplayError
from runner.model.events import PlayEndedEarly, TaskFinished, TaskInfo, TaskSettled
from runner.model.interruption import Interrupted
from runner.plan.dataflow import produced
from runner.template.suspension import RenderLock


class Strategy:
    def __init__(self, play: PlayContext, last_play: set[str]) -> None:
        """`last_play` names the hosts that the run needs no more once they are through."""
        self.hosts = [HostContext(play, state) for state in play.batch]
        self._play, self._run, self._free = play, play.run, play.play.free
        self._pipelines = {host: Pipeline(host) for host in self.hosts}
        self._last_play = last_play
        self._batch_ended = False  # By a `meta` task.
        self._failed: set[HostContext] = set()
        self._too_many_failed = False
        self._once: dict[GraphPosition, asyncio.Task[TaskExit]] = {}
        self._refreshed: set[GraphPosition] = set()
        self._throttles: dict[GraphPosition, asyncio.Semaphore] = {}
        self._unsettled: dict[GraphPosition, TaskInfo] = {}  # The tasks that some host has yet to pass.
        self._naming: defaultdict[GraphPosition, RenderLock] = defaultdict(RenderLock)
        self._hosts_at = Counter(host.cursor.position for host in self.hosts)
        self._releases: dict[HostContext, asyncio.Task[None]] = {}

    async def run(self) -> None:
        if self._free:
            await asyncio.gather(*map(self._run_alone, self.hosts))
        else:
            await self._run_in_lockstep(self.hosts)
        self._hosts_at.clear()
        self._settle()
        self._release(self.hosts)
        # Before the batch is judged, since a node may report a rollback as it is released.
        await asyncio.gather(*self._releases.values())

    async def _run_alone(self, host: HostContext) -> None:
        async with self._run.forks:
            if not self._run.window.admit([host.state]):  # It closed while the host waited for a fork.
                host.cursor.leave()
            await self._run_in_lockstep([host])
            self._release([host])
            if host in self._releases:
                await self._releases[host]

    async def _run_in_lockstep(self, hosts: Sequence[HostContext]) -> None:
        """Advance the hosts at the lowest position together."""
        while active := [host for host in hosts if self._may_go_on(host)]:
            positions = [host.cursor.position for host in active]
            lowest = min(positions)
            group = [host for host, position in zip(active, positions, strict=True) if position == lowest]
            await self._step(group)
            self._hosts_at.subtract({lowest: len(group)})
            self._hosts_at.update(host.cursor.position for host in group if not host.cursor.done)
            self._settle()
            # A changed node that succeeded would give up its undo, which a delegated restart may yet need.
            self._release(host for host in group if host.state.out or not host.state.was_changed)

    def _release(self, hosts: Iterable[HostContext]) -> None:
        """No privileged pod waits out a run that no longer concerns its node."""
        for host in hosts:
            is_spare = host.cursor.done and (host.state.out or host.name in self._last_play)
            if is_spare and host not in self._releases:
                leaving = self._run.connections.disconnect(host.state.host, host.state.close_reason)
                self._releases[host] = asyncio.create_task(leaving)

    def _may_go_on(self, host: HostContext) -> bool:
        if host.cursor.done or self._pipelines[host].is_busy:  # What a node was sent is always reported.
            return not host.cursor.done
        # A host that has failed still runs its `always`.
        stopped = self._too_many_failed and not host.cursor.failure
        return not stopped and not self._run.interruption.requested

    async def _step(self, group: Sequence[HostContext]) -> None:
        fatal = self._is_fatal(group[0])
        exits = (
            [await self._take(group[0])] if len(group) == 1 else await asyncio.gather(*map(self._take, group))
        )
        moves = [(host, exit_) for host, exit_ in zip(group, exits, strict=True) if exit_]
        first = next(((host, exit_.failure) for host, exit_ in moves if exit_.failure), None)
        shared = self._share_failure(*first) if first and fatal else None
        for host, exit_ in moves:
            await self._move(host, TaskExit(shared) if shared and not exit_.failure else exit_)
        if first:
            self._play.recount()
            self._weigh_failures()

    async def _take(self, host: HostContext) -> TaskExit | None:
        """One host through its current vertex. None where its cursor has been moved, or is to stay."""
        pipeline = self._pipelines[host]
        try:
            if self._batch_ended and not pipeline.is_busy:
                await self._finish(host)
                return None
            if host.shared_failure and not pipeline.is_busy:
                failure, host.shared_failure = host.shared_failure, None
                return TaskExit(failure)
            host.offer_name_as_start()
            if pipeline.has_current_task or host.selects(host.cursor.vertex):
                return await self._dispatch(host)
            self._warn_of_skipped_producer(host)
            return TaskExit()
        except Interrupted:
            await pipeline.stop()
            await self._report_what_ran_ahead(host)
            return None
        except KplayError as error:
            outcome = outcomes.from_error(error)
            final = outcome.status in outcomes.LOST or await pipeline.stop()
            host.state.count(outcome, ignored=False, rescued=not final and host.cursor.can_be_rescued)
            self._run.events.emit(TaskFinished(self._info(host), host.name, outcome))
            return TaskExit(HostFailure(error.message, error.remedy, outcome.status, final))

    async def _dispatch(self, host: HostContext) -> TaskExit | None:
        task, position = host.cursor.vertex.task, host.cursor.position
        if task is None:
            return await self._flush(host)
        if task.traits.steers_play:
            return await self._meta(host)
        if task.traits.runs_once or self._setting(host, "run_once", False):
            return await self._run_once(host)
        if task.keywords.throttle is not None and position not in self._throttles:
            limit = self._setting(host, "throttle", 0)
            self._throttles.setdefault(position, asyncio.Semaphore(limit if limit > 0 else len(self.hosts)))
        async with (
            nullcontext() if self._free else self._run.forks,
            self._throttles.get(position, nullcontext()),
        ):
            return await TaskExecutor(host, self._pipelines[host]).run(self._info(host))

    def _setting(self, host: HostContext, keyword: str, default: Any) -> Any:
        written = getattr(host.task.keywords, keyword)
        return default if written is None else setting(host.scope(), keyword, written, default)

    async def _run_once(self, host: HostContext) -> TaskExit:
        """The first host to arrive runs it. The others take its variables, and its failure."""
        info, position = self._info(host), host.cursor.position
        if position not in self._once:
            result_hosts = [other.state for other in self.hosts if not other.cursor.done]
            executor = TaskExecutor(host, self._pipelines[host], result_hosts)
            self._once[position] = asyncio.create_task(executor.run(info))
            return await self._once[position]
        failure = (await self._once[position]).failure
        return TaskExit(
            failure and HostFailure(f"a `run_once` task failed on another host: {failure.reason}")
        )

    async def _flush(self, host: HostContext) -> TaskExit:
        if host.cursor.vertex.collects_pending_handlers and not self._run.verifying:
            await host.handlers.collect(self._play.handlers)
        if not host.handlers.notified:
            return TaskExit()
        graph = self._play.handler_graph()
        return TaskExit(frames=[GraphFrame(graph, (*host.cursor.position, 0, graph.serial), handlers=True)])

    async def _meta(self, host: HostContext) -> TaskExit | None:
        task, scope = host.task, host.scope()
        if (condition := first_false(scope, task.keywords.when)) is not None:
            self._run.events.emit(TaskFinished(self._info(host), host.name, outcomes.skipped(condition)))
            return TaskExit()
        try:
            action = meta.Params.parse(scope.render(task.args)).action
        except Failure as failure:
            raise KplayError(f"`meta`: {failure}", position=task.position) from None
        if action.startswith("end_"):
            await self._end_early(action, host)
            return None
        if action == "flush_handlers":
            if host.cursor.in_handler:
                raise KplayError(
                    "a handler cannot flush handlers", "Notify the other handler.", task.position
                )
            return await self._flush(host)
        await self._reset(action, host)
        return TaskExit()

    async def _end_early(self, action: str, host: HostContext) -> None:
        play = self._play
        if action == "end_role":
            host.cursor.leave_role()
        elif action == "end_host":
            self._run.events.emit(PlayEndedEarly([host.name]))
            host.cursor.leave()
            play.excuse(host.state)
        else:
            states = [] if self._batch_ended else [each.state for each in self.hosts if not each.cursor.done]
            if action == "end_play" and not play.ended:
                states += play.hosts[play.hosts.index(play.batch[-1]) + 1 :]
            self._run.events.emit(PlayEndedEarly([state.host.name for state in states if not state.out]))
            host.cursor.leave()
            self._batch_ended = True
            play.ended |= action == "end_play"
        if host.cursor.done:
            await self._finish(host)

    async def _reset(self, action: str, host: HostContext) -> None:
        self._play.variable_changes += 1
        if action == "clear_facts":
            host.state.clear_facts()
        elif action == "clear_host_errors":
            for state in self._play.hosts:
                state.out = state.is_deferred
            self._play.recount()
        elif (
            action == "refresh_inventory"
            and host.state.host.node
            and host.cursor.position not in self._refreshed
        ):
            self._refreshed.add(host.cursor.position)
            self._run.inventory.refresh(await (await self._run.dependencies.cluster()).nodes())

    async def _move(self, host: HostContext, exit_: TaskExit) -> None:
        cursor, failure, pipeline = host.cursor, exit_.failure, self._pipelines[host]
        if host.state.is_deferred:
            cursor.leave()
            return
        if failure is None:
            cursor.push(exit_.frames)
        elif failure.status in outcomes.LOST or await pipeline.stop():
            self._failed.add(host)
            if failure.status not in outcomes.LOST:
                await self._report_what_ran_ahead(host)
            pipeline.discard()
            cursor.failure = failure if failure.status in outcomes.LOST else cursor.failure or failure
            cursor.leave()
        else:
            if not cursor.can_be_rescued:
                self._failed.add(host)
            cursor.failure = cursor.failure or failure
            cursor.advance(failed=True)
        if cursor.done:
            await self._finish(host)

    async def _report_what_ran_ahead(self, host: HostContext) -> None:
        """The host goes no further, but its node had already gone on to these tasks."""
        cursor, pipeline = host.cursor, self._pipelines[host]
        while pipeline.is_busy and not cursor.done:
            if pipeline.has_current_task:
                await TaskExecutor(host, pipeline).run(self._info(host))
            cursor.advance(failed=False)

    async def _finish(self, host: HostContext) -> None:
        host.cursor.leave()
        if failure := host.cursor.failure:
            host.state.drop_out(failure.status, failure.reason, failure.remedy)
            self._play.recount()
        else:
            await host.handlers.clear_all()

    def _is_fatal(self, host: HostContext) -> bool:
        with suppress(KplayError):
            return bool(host.cursor.vertex.task and self._setting(host, "any_errors_fatal", False))
        return True

    def _share_failure(self, culprit: HostContext, failure: HostFailure) -> HostFailure:
        """`any_errors_fatal`: the others take the path of failure too, through `rescue` and `always`."""
        shared = HostFailure(f"`any_errors_fatal` stopped it, after {culprit.name} failed")
        if failure.final or not culprit.cursor.can_be_rescued:
            self._run.halted = self._run.halted or f"`any_errors_fatal`: {culprit.name} failed"
            for other in self.hosts:
                cursor = other.cursor
                if other is culprit or cursor.done or cursor.failure:
                    continue
                if self._free or cursor.position != culprit.cursor.position:
                    other.shared_failure = shared
        return shared

    def _weigh_failures(self) -> None:
        limit, share = self._play.play.max_fail_percentage, 100 * len(self._failed) / len(self.hosts)
        if limit is not None and share > limit and not self._run.halted:
            count = f"{len(self._failed)} of {len(self.hosts)} hosts failed"
            self._run.halted = f"{count}, which is over `max_fail_percentage` ({limit:g}%)"
            self._too_many_failed = True

    def _info(self, host: HostContext) -> TaskInfo:
        position = host.cursor.position
        if position not in self._unsettled:
            with self._naming[position]:
                self._unsettled[position] = self._unsettled.get(position) or self._describe(host)
        return self._unsettled[position]

    def _describe(self, host: HostContext) -> TaskInfo:
        task, name = host.cursor.vertex.task, host.cursor.vertex.label
        if task:
            name = task.title
            with suppress(KplayError):
                if not has_no_log(task, host.scope()):  # Or the name stays as it was written.
                    name = task.titled(rendered_name(task, host.scope))
        return TaskInfo(
            id=self._run.events.task_id((self._run.verifying, self._play.index, host.cursor.position)),
            name=name,
            action=str(task.module or task.action) if task else "meta",
            position=task.position if task else None,
            handler=host.cursor.in_handler,
        )

    def _settle(self) -> None:
        self._hosts_at = +self._hosts_at
        lowest = min(self._hosts_at, default=None)
        for position in sorted(each for each in self._unsettled if lowest is None or each < lowest):
            self._run.events.emit(TaskSettled(self._unsettled.pop(position)))

    def _warn_of_skipped_producer(self, host: HostContext) -> None:
        frame, producer = host.cursor.frame, host.cursor.vertex
        if frame.handlers or producer.task is None or host.is_before_start(producer):
            return
        for reader in frame.graph.readers(producer):
            names = sorted(reader.reads.intersection(produced(producer.task)))
            with suppress(KplayError):  # The reader's own tags are its own to fail on.
                if names and host.selects(reader):
                    message = (
                        f"the tags skip `{producer.label}`, which sets `{names[0]}` for `{reader.label}`"
                    )
                    self._run.events.warn(KplayError(message, "Tag it `always`.", producer.task.position))
