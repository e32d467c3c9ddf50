"""Walks a play's graph with one batch of hosts."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress

from runner.engine import debts, outcomes
from runner.engine.arguments import setting
from runner.engine.cursor import Cursor, Frame, Place, Setback
from runner.engine.errand import has_no_log
from runner.engine.interruption import Interrupted
from runner.engine.meta import run_meta
from runner.engine.scene import Scene
from runner.engine.step import Passage, run_task
from runner.model.calls import Parting
from runner.model.errors import KplayError
from runner.model.events import TaskFinished, TaskInfo, TaskSettled
from runner.model.tasks import Task
from runner.plan.dataflow import produced
from runner.template.suspension import RenderLock


class Walk:
    def __init__(self, scene: Scene, last_play: set[str]) -> None:
        """`last_play` names the hosts that the run needs no more once they are through."""
        self.scene = scene
        self.cursors = [Cursor(state, scene.graph) for state in scene.batch]
        self.over = False  # A `meta` task ended the batch for all.
        self._stage = scene.stage
        self._last_play = last_play
        self._failed: set[Cursor] = set()
        self._too_many_failed = False
        self._once: dict[Place, asyncio.Task[Passage]] = {}
        self._first_at: dict[Place, Cursor] = {}
        self._throttles: dict[Place, asyncio.Semaphore] = {}
        self._unsettled: dict[Place, TaskInfo] = {}
        self._naming: defaultdict[Place, RenderLock] = defaultdict(RenderLock)
        self._standing = Counter(cursor.place for cursor in self.cursors)

    async def run(self) -> None:
        if self.scene.play.free:
            await asyncio.gather(*map(self._walk_alone, self.cursors))
        else:
            await self._walk(self.cursors)
        self._standing.clear()
        self._settle()

    async def _walk_alone(self, cursor: Cursor) -> None:
        async with self._stage.forks:
            await self._walk([cursor])
            if cursor.state.host.name in self._last_play:
                await self._stage.pool.disconnect(cursor.state.host, Parting.DONE)

    async def _walk(self, cursors: Sequence[Cursor]) -> None:
        """Advance the hosts at the lowest position together. Under `free`, each host walks alone."""
        while walking := [cursor for cursor in cursors if self._may_go_on(cursor)]:
            places = [cursor.place for cursor in walking]
            lowest = min(places)
            group = [cursor for cursor, place in zip(walking, places, strict=True) if place == lowest]
            await self._step(group)
            self._standing.subtract({lowest: len(group)})
            self._standing.update(cursor.place for cursor in group if not cursor.done)
            self._settle()

    def _may_go_on(self, cursor: Cursor) -> bool:
        if cursor.done or cursor.sent:  # What a node was sent is always seen through, so that it is reported.
            return not cursor.done
        # A host that has failed still runs its `always`.
        stopped = self._too_many_failed and not cursor.setback
        return not stopped and not self._stage.interruption.requested

    async def _step(self, group: Sequence[Cursor]) -> None:
        fatal = self._is_fatal(group[0])
        if len(group) == 1:
            passages = [await self._pass(group[0])]
        else:
            passages = await asyncio.gather(*map(self._pass, group))
        moves = [(cursor, passage) for cursor, passage in zip(group, passages, strict=True) if passage]
        first = next(((cursor, passage.setback) for cursor, passage in moves if passage.setback), None)
        shared = self._spread(*first) if first and fatal else None
        for cursor, passage in moves:
            await self._move(cursor, Passage(shared) if shared and not passage.setback else passage)
        if first:
            self.scene.recount()
            self._weigh_failures()

    async def _pass(self, cursor: Cursor) -> Passage | None:
        """None where the cursor has been moved already, or is to stay."""
        try:
            if self.over and not cursor.sent:
                await self.finish(cursor)
                return None
            if cursor.doom and not cursor.sent:
                doom, cursor.doom = cursor.doom, None
                return Passage(doom)
            if not self.scene.wants(cursor, cursor.frame, cursor.vertex):
                self._warn_of_skipped_producer(cursor)
                return Passage()
            return await self._visit(cursor)
        except Interrupted:
            cursor.sent.clear()
            return None
        except KplayError as error:
            outcome = outcomes.from_error(error)
            cursor.state.count(outcome, ignored=False, rescued=cursor.can_be_rescued)
            self._stage.report.emit(TaskFinished(self.info(cursor), cursor.state.host.name, outcome))
            mask = self._stage.report.mask
            return Passage(Setback(mask(error.message), mask(error.remedy), outcome.status))

    async def _visit(self, cursor: Cursor) -> Passage | None:
        task, place = cursor.vertex.task, cursor.place
        if task is None:
            return await self.flush(cursor)
        if task.module == "meta":
            return await run_meta(self, cursor)
        if task.keywords.run_once is not None or task.module == "pause":
            scope = self.scene.scope(cursor, task)
            if task.module == "pause" or setting(scope, "run_once", task.keywords.run_once, False):
                return await self._run_once(cursor)
        if task.keywords.throttle is not None and place not in self._throttles:
            limit = setting(self.scene.scope(cursor, task), "throttle", task.keywords.throttle, 0)
            self._throttles.setdefault(place, asyncio.Semaphore(limit if limit > 0 else len(self.cursors)))
        if self.scene.play.free:
            return await run_task(self.scene, cursor, self.info(cursor), (), self._throttles.get(place))
        async with self._stage.forks:
            return await run_task(self.scene, cursor, self.info(cursor), (), self._throttles.get(place))

    async def _run_once(self, cursor: Cursor) -> Passage:
        """The first host to arrive runs it. The others take its variables, and its failure."""
        info = self.info(cursor)
        if cursor.place not in self._once:
            sharers = [other.state for other in self.cursors if not other.done]
            self._once[cursor.place] = asyncio.create_task(run_task(self.scene, cursor, info, sharers))
            return await self._once[cursor.place]
        setback = (await self._once[cursor.place]).setback
        return Passage(setback and Setback(f"a `run_once` task failed on another host: {setback.reason}"))

    def is_first(self, cursor: Cursor) -> bool:
        """Whether no other host has asked this at the same place."""
        return self._first_at.setdefault(cursor.place, cursor) is cursor

    async def flush(self, cursor: Cursor) -> Passage:
        if cursor.vertex.collects_debts:
            await debts.collect(self.scene, cursor)
        if not cursor.notified:
            return Passage()
        graph = self.scene.handler_graph()
        return Passage(frames=[Frame(graph, (*cursor.place, 0, graph.serial), handlers=True)])

    async def _move(self, cursor: Cursor, passage: Passage) -> None:
        setback = passage.setback
        if setback is None:
            cursor.push(passage.frames)
        else:
            if not cursor.can_be_rescued or setback.status in outcomes.LOST:
                self._failed.add(cursor)
            cursor.setback = setback if setback.status in outcomes.LOST else cursor.setback or setback
            cursor.sent.clear()
            if setback.status in outcomes.LOST:
                cursor.leave()
            else:
                cursor.advance(failed=True)
        if cursor.done:
            await self.finish(cursor)

    async def finish(self, cursor: Cursor) -> None:
        cursor.leave()
        if setback := cursor.setback:
            cursor.state.drop_out(setback.status, setback.reason, setback.remedy)
            self.scene.recount()
        else:
            await debts.forgive(self.scene, cursor)

    def _is_fatal(self, cursor: Cursor) -> bool:
        task = cursor.vertex.task
        if task is None or task.keywords.any_errors_fatal is None:
            return False
        with suppress(KplayError):
            written = task.keywords.any_errors_fatal
            return bool(setting(self.scene.scope(cursor, task), "any_errors_fatal", written, False))
        return True

    def _spread(self, culprit: Cursor, setback: Setback) -> Setback:
        """`any_errors_fatal`: the others take the path of failure too, through `rescue` and `always`."""
        shared = Setback(f"`any_errors_fatal` stopped it, after {culprit.state.host.name} failed")
        if not culprit.can_be_rescued or setback.status in outcomes.LOST:
            self._stage.halted = self._stage.halted or f"`any_errors_fatal`: {culprit.state.host.name} failed"
            for other in self.cursors:
                if (
                    not other.done
                    and not other.setback
                    and (self.scene.play.free or other.place != culprit.place)
                ):
                    other.doom = shared if other is not culprit else None
        return shared

    def _weigh_failures(self) -> None:
        limit, share = self.scene.play.max_fail_percentage, 100 * len(self._failed) / len(self.cursors)
        if limit is not None and share > limit and not self._stage.halted:
            count = f"{len(self._failed)} of {len(self.cursors)} hosts failed"
            self._stage.halted = f"{count}, which is over `max_fail_percentage` ({limit:g}%)"
            self._too_many_failed = True

    def info(self, cursor: Cursor) -> TaskInfo:
        place = cursor.place
        if place not in self._unsettled:
            with self._naming[place]:
                self._unsettled[place] = self._unsettled.get(place) or self._describe(cursor)
        return self._unsettled[place]

    def _describe(self, cursor: Cursor) -> TaskInfo:
        task = cursor.vertex.task
        name = self._title(cursor, task) if task else cursor.vertex.label
        return TaskInfo(
            id=self._stage.report.task_id((self._stage.verifying, self.scene.index, cursor.place)),
            name=self._stage.report.mask(name),
            action=str(task.module or task.action) if task else "meta",
            position=task.position if task else None,
            handler=any(frame.handlers for frame in cursor.frames),
        )

    def _title(self, cursor: Cursor, task: Task) -> str:
        """That of a `no_log` task stays as it was written."""
        with suppress(KplayError):
            if not has_no_log(task, self.scene.scope(cursor, task)):
                return task.titled(self.scene.name_of(task, cursor))
        return task.title

    def _settle(self) -> None:
        self._standing = +self._standing
        lowest = min(self._standing, default=None)
        for place in sorted(place for place in self._unsettled if lowest is None or place < lowest):
            self._stage.report.emit(TaskSettled(self._unsettled.pop(place)))

    def _warn_of_skipped_producer(self, cursor: Cursor) -> None:
        frame, producer = cursor.frame, cursor.vertex
        if frame.handlers or producer.task is None or self.scene.is_before_start(cursor, frame, producer):
            return
        for reader in frame.graph.readers(producer):
            names = sorted(reader.reads.intersection(produced(producer.task)))
            if names and self.scene.wants(cursor, frame, reader):
                message = f"the tags skip `{producer.label}`, which sets `{names[0]}` for `{reader.label}`"
                self._stage.report.warn(KplayError(message, "Tag it `always`.", producer.task.position))
