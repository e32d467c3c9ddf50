"""Walks a play's graph with one batch of hosts."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress

from runner.engine.state.cursor import Cursor, GraphFrame, GraphPosition, HostFailure
from runner.engine.state.play_context import PlayContext
from runner.engine.strategy.meta import run_meta
from runner.engine.task import outcomes, pending_handlers
from runner.engine.task.arguments import setting
from runner.engine.task.rendered_task import has_no_log
from runner.engine.task.task_result import TaskExit, run_task
from runner.model.calls import CloseReason
from runner.model.errors import KplayError
from runner.model.events import TaskFinished, TaskInfo, TaskSettled
from runner.model.interruption import Interrupted
from runner.model.tasks import Task
from runner.plan.dataflow import produced
from runner.template.suspension import RenderLock


class Strategy:
    def __init__(self, play_context: PlayContext, last_play: set[str]) -> None:
        """`last_play` names the hosts that the run needs no more once they are through."""
        self.play_context = play_context
        self.cursors = [Cursor(state, play_context.graph) for state in play_context.batch]
        self.over = False  # A `meta` task ended the batch for all.
        self._run_context = play_context.run_context
        self._last_play = last_play
        self._failed: set[Cursor] = set()
        self._too_many_failed = False
        self._once: dict[GraphPosition, asyncio.Task[TaskExit]] = {}
        self._first_at: dict[GraphPosition, Cursor] = {}
        self._throttles: dict[GraphPosition, asyncio.Semaphore] = {}
        self._unsettled: dict[GraphPosition, TaskInfo] = {}
        self._naming: defaultdict[GraphPosition, RenderLock] = defaultdict(RenderLock)
        self._standing = Counter(cursor.position for cursor in self.cursors)

    async def run(self) -> None:
        if self.play_context.play.free:
            await asyncio.gather(*map(self._walk_alone, self.cursors))
        else:
            await self._walk(self.cursors)
        self._standing.clear()
        self._settle()

    async def _walk_alone(self, cursor: Cursor) -> None:
        async with self._run_context.forks:
            await self._walk([cursor])
            if cursor.state.host.name in self._last_play:
                await self._run_context.connections.disconnect(cursor.state.host, CloseReason.DONE)

    async def _walk(self, cursors: Sequence[Cursor]) -> None:
        """Advance the hosts at the lowest position together. Under `free`, each host walks alone."""
        while walking := [cursor for cursor in cursors if self._may_go_on(cursor)]:
            positions = [cursor.position for cursor in walking]
            lowest = min(positions)
            group = [
                cursor for cursor, position in zip(walking, positions, strict=True) if position == lowest
            ]
            await self._step(group)
            self._standing.subtract({lowest: len(group)})
            self._standing.update(cursor.position for cursor in group if not cursor.done)
            self._settle()

    def _may_go_on(self, cursor: Cursor) -> bool:
        if cursor.done or cursor.sent:  # What a node was sent is always seen through, so that it is reported.
            return not cursor.done
        # A host that has failed still runs its `always`.
        stopped = self._too_many_failed and not cursor.failure
        return not stopped and not self._run_context.interruption.requested

    async def _step(self, group: Sequence[Cursor]) -> None:
        fatal = self._is_fatal(group[0])
        if len(group) == 1:
            task_exits = [await self._pass(group[0])]
        else:
            task_exits = await asyncio.gather(*map(self._pass, group))
        moves = [
            (cursor, task_exit) for cursor, task_exit in zip(group, task_exits, strict=True) if task_exit
        ]
        first = next(((cursor, task_exit.failure) for cursor, task_exit in moves if task_exit.failure), None)
        shared = self._spread(*first) if first and fatal else None
        for cursor, task_exit in moves:
            await self._move(cursor, TaskExit(shared) if shared and not task_exit.failure else task_exit)
        if first:
            self.play_context.recount()
            self._weigh_failures()

    async def _pass(self, cursor: Cursor) -> TaskExit | None:
        """None where the cursor has been moved already, or is to stay."""
        try:
            if self.over and not cursor.sent:
                await self.finish(cursor)
                return None
            if cursor.shared_failure and not cursor.sent:
                shared_failure, cursor.shared_failure = cursor.shared_failure, None
                return TaskExit(shared_failure)
            if not self.play_context.wants(cursor, cursor.frame, cursor.vertex):
                self._warn_of_skipped_producer(cursor)
                return TaskExit()
            return await self._visit(cursor)
        except Interrupted:
            cursor.sent.clear()
            return None
        except KplayError as error:
            outcome = outcomes.from_error(error)
            cursor.state.count(outcome, ignored=False, rescued=cursor.can_be_rescued)
            self._run_context.report.emit(TaskFinished(self.info(cursor), cursor.state.host.name, outcome))
            mask = self._run_context.report.mask
            return TaskExit(HostFailure(mask(error.message), mask(error.remedy), outcome.status))

    async def _visit(self, cursor: Cursor) -> TaskExit | None:
        task, position = cursor.vertex.task, cursor.position
        if task is None:
            return await self.flush(cursor)
        if task.module == "meta":
            return await run_meta(self, cursor)
        if task.keywords.run_once is not None or task.module == "pause":
            scope = self.play_context.scope(cursor, task)
            if task.module == "pause" or setting(scope, "run_once", task.keywords.run_once, False):
                return await self._run_once(cursor)
        if task.keywords.throttle is not None and position not in self._throttles:
            limit = setting(self.play_context.scope(cursor, task), "throttle", task.keywords.throttle, 0)
            self._throttles.setdefault(position, asyncio.Semaphore(limit if limit > 0 else len(self.cursors)))
        if self.play_context.play.free:
            return await run_task(
                self.play_context, cursor, self.info(cursor), (), self._throttles.get(position)
            )
        async with self._run_context.forks:
            return await run_task(
                self.play_context, cursor, self.info(cursor), (), self._throttles.get(position)
            )

    async def _run_once(self, cursor: Cursor) -> TaskExit:
        """The first host to arrive runs it. The others take its variables, and its failure."""
        info = self.info(cursor)
        if cursor.position not in self._once:
            result_hosts = [other.state for other in self.cursors if not other.done]
            self._once[cursor.position] = asyncio.create_task(
                run_task(self.play_context, cursor, info, result_hosts)
            )
            return await self._once[cursor.position]
        failure = (await self._once[cursor.position]).failure
        return TaskExit(
            failure and HostFailure(f"a `run_once` task failed on another host: {failure.reason}")
        )

    def is_first(self, cursor: Cursor) -> bool:
        """Whether no other host has asked this at the same place."""
        return self._first_at.setdefault(cursor.position, cursor) is cursor

    async def flush(self, cursor: Cursor) -> TaskExit:
        if cursor.vertex.collects_pending_handlers:
            await pending_handlers.collect(self.play_context, cursor)
        if not cursor.notified:
            return TaskExit()
        graph = self.play_context.handler_graph()
        return TaskExit(frames=[GraphFrame(graph, (*cursor.position, 0, graph.serial), handlers=True)])

    async def _move(self, cursor: Cursor, task_exit: TaskExit) -> None:
        failure = task_exit.failure
        if failure is None:
            cursor.push(task_exit.frames)
        else:
            if not cursor.can_be_rescued or failure.status in outcomes.LOST:
                self._failed.add(cursor)
            cursor.failure = failure if failure.status in outcomes.LOST else cursor.failure or failure
            cursor.sent.clear()
            if failure.status in outcomes.LOST:
                cursor.leave()
            else:
                cursor.advance(failed=True)
        if cursor.done:
            await self.finish(cursor)

    async def finish(self, cursor: Cursor) -> None:
        cursor.leave()
        if failure := cursor.failure:
            cursor.state.drop_out(failure.status, failure.reason, failure.remedy)
            self.play_context.recount()
        else:
            await pending_handlers.forgive(self.play_context, cursor)

    def _is_fatal(self, cursor: Cursor) -> bool:
        task = cursor.vertex.task
        if task is None or task.keywords.any_errors_fatal is None:
            return False
        with suppress(KplayError):
            written = task.keywords.any_errors_fatal
            return bool(setting(self.play_context.scope(cursor, task), "any_errors_fatal", written, False))
        return True

    def _spread(self, culprit: Cursor, failure: HostFailure) -> HostFailure:
        """`any_errors_fatal`: the others take the path of failure too, through `rescue` and `always`."""
        shared = HostFailure(f"`any_errors_fatal` stopped it, after {culprit.state.host.name} failed")
        if not culprit.can_be_rescued or failure.status in outcomes.LOST:
            self._run_context.halted = (
                self._run_context.halted or f"`any_errors_fatal`: {culprit.state.host.name} failed"
            )
            for other in self.cursors:
                if (
                    not other.done
                    and not other.failure
                    and (self.play_context.play.free or other.position != culprit.position)
                ):
                    other.shared_failure = shared if other is not culprit else None
        return shared

    def _weigh_failures(self) -> None:
        limit, share = self.play_context.play.max_fail_percentage, 100 * len(self._failed) / len(self.cursors)
        if limit is not None and share > limit and not self._run_context.halted:
            count = f"{len(self._failed)} of {len(self.cursors)} hosts failed"
            self._run_context.halted = f"{count}, which is over `max_fail_percentage` ({limit:g}%)"
            self._too_many_failed = True

    def info(self, cursor: Cursor) -> TaskInfo:
        position = cursor.position
        if position not in self._unsettled:
            with self._naming[position]:
                self._unsettled[position] = self._unsettled.get(position) or self._describe(cursor)
        return self._unsettled[position]

    def _describe(self, cursor: Cursor) -> TaskInfo:
        task = cursor.vertex.task
        name = self._title(cursor, task) if task else cursor.vertex.label
        return TaskInfo(
            id=self._run_context.report.task_id(
                (self._run_context.verifying, self.play_context.index, cursor.position)
            ),
            name=self._run_context.report.mask(name),
            action=str(task.module or task.action) if task else "meta",
            position=task.position if task else None,
            handler=any(frame.handlers for frame in cursor.frames),
        )

    def _title(self, cursor: Cursor, task: Task) -> str:
        """That of a `no_log` task stays as it was written."""
        with suppress(KplayError):
            if not has_no_log(task, self.play_context.scope(cursor, task)):
                return task.titled(self.play_context.name_of(task, cursor))
        return task.title

    def _settle(self) -> None:
        self._standing = +self._standing
        lowest = min(self._standing, default=None)
        for position in sorted(
            position for position in self._unsettled if lowest is None or position < lowest
        ):
            self._run_context.report.emit(TaskSettled(self._unsettled.pop(position)))

    def _warn_of_skipped_producer(self, cursor: Cursor) -> None:
        frame, producer = cursor.frame, cursor.vertex
        if (
            frame.handlers
            or producer.task is None
            or self.play_context.is_before_start(cursor, frame, producer)
        ):
            return
        for reader in frame.graph.readers(producer):
            names = sorted(reader.reads.intersection(produced(producer.task)))
            if names and self.play_context.wants(cursor, frame, reader):
                message = f"the tags skip `{producer.label}`, which sets `{names[0]}` for `{reader.label}`"
                self._run_context.report.warn(KplayError(message, "Tag it `always`.", producer.task.position))
