"""Converges the matching nodes, then each one that arrives or reboots, one run at a time."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import compress
from math import inf

from runner.cluster_access import Selection, select, with_limit_warnings
from runner.engine.plays import hosts_of
from runner.fleet.boots import Boots
from runner.fleet.digest import digests
from runner.fleet.git.source import GitSource
from runner.fleet.history import History, LastRuns
from runner.fleet.quarantine import Quarantine
from runner.fleet.recorder import NodeRecorder
from runner.fleet.resuming import resuming
from runner.fleet.watch_move import WatchMove
from runner.fleet.watch_options import WatchOptions
from runner.fleet.work_queue import WorkQueue
from runner.inventory import Inventory
from runner.kube.jobs.preflight import require_watch_permissions
from runner.kube.nodes.node_watch import LiveNodes, has_taint, remove_taint
from runner.kube.nodes.records import Verdict, timestamp
from runner.launch import Launch
from runner.model.errors import ClusterError, KplayError
from runner.model.events import Event, ExitCode, HostSummary, Notice, RunFinished, Status
from runner.model.hosts import Host, Node, nodes_of
from runner.model.interruption import Interrupted

GATHER_SECONDS = 1.0  # Arrivals this close together share a run,
LONGEST_GATHERING = 4.0  # but the first waits no longer than this.
_SET_UP_WRONGLY = (400, 403, 422)  # Such as a bad pod patch, or a namespace that refuses the pods.


class Watch:
    """`tell` gets what the watch has to say of some nodes, or with none, of itself."""

    def __init__(
        self,
        launch: Launch,
        options: WatchOptions,
        tell: Callable[[Sequence[str], str], None],
        git: GitSource | None = None,
    ) -> None:
        self._git = git
        self._launch, self._taint, self._tell = launch, options.startup_taint, tell
        self._digests = digests(launch.project)
        self._queue = WorkQueue(options.interval)
        self._quarantine = Quarantine(self._digests)
        self._nodes = LiveNodes(self._on_change)
        # Each commit has a registry of its own.
        self._boots = Boots(self._nodes.by_name, lambda module: self._launch.project.registry.traits(module))
        self._history = History()
        self._move = WatchMove(self._queue, self._taint, tell)
        self._changed = asyncio.Event()
        self._has_run = False
        self._said: dict[str, str] = {}  # Why each node is passed over, so as to say it once.
        self._assigned: set[str] = set()  # The UIDs of the nodes that some play is for.
        self._selection_failed = self._start_failed = False

    @property
    def blocked(self) -> bool:
        """Whether it cannot run, for a reason that no node's outcome shows."""
        return self._selection_failed or self._start_failed

    @property
    def has_listed(self) -> bool:
        return self._nodes.listed.is_set()

    def last_runs(self) -> list[LastRuns]:
        nodes = (node for node in self._nodes.by_name.values() if node.uid in self._assigned)
        return self._history.of_fleet(nodes, self._launch.project.paths)

    async def run(self, confirm: Callable[[Selection], Awaitable[None]] | None = None) -> ExitCode:
        """Until it is stopped, which is a success, or halts."""
        launch = self._launch
        cluster = await launch.cluster_access.cluster()
        await launch.cluster_access.user()
        await require_watch_permissions(cluster, launch.job_settings.namespace, bool(self._taint))
        following = asyncio.create_task(self._nodes.follow(cluster))
        following.add_done_callback(self._wake)
        try:
            await launch.interruption.unless_stopped(self._nodes.listed.wait())
            if not following.done():
                selection = self._select()
                if self._is_halted(selection):
                    return ExitCode.FAILED
                for warning in with_limit_warnings(launch.project, selection).warnings:
                    launch.emit(Notice(warning.message, warning.remedy, warning.position))
                if confirm:
                    await confirm(selection)
                count = len(nodes_of(selection.hosts))
                self._tell((), f"watching {selection.reading or 'every node'}: {count or 'none'} so far")
            while not following.done():
                launch.interruption.check()
                if halted := await self._reload() or await self._turn():
                    return halted
            following.result()
        except Interrupted:
            self._tell((), "stopped")
        finally:
            following.cancel()
            await asyncio.gather(following, return_exceptions=True)
        return ExitCode.OK

    def wake(self) -> None:
        self._changed.set()

    async def _reload(self) -> ExitCode | None:
        """Takes up a new commit, which happens only between runs."""
        if not self._git:
            return None
        before = self._git.loaded
        await self._launch.interruption.unless_stopped(self._git.advance())
        if (loaded := self._git.loaded) is before:
            return None
        self._launch = replace(self._launch, project=loaded.project, options=loaded.options)
        if loaded.inputs == before.inputs:
            self._tell((), "it changes nothing that this watch reads")
            return None
        self._digests = digests(loaded.project)
        self._quarantine.follow(self._digests)
        self._queue.update({})  # Every node is new to it, and so is due.
        survey = self._survey()
        return ExitCode.FAILED if survey and self._is_halted(survey[0]) else None

    def _wake(self, _ended: object) -> None:
        self._nodes.listed.set()
        self._changed.set()

    def _on_change(self, before: Node | None, after: Node | None) -> None:
        if after and has_taint(after, self._taint) and not has_taint(before, self._taint):
            self._queue.forget(after.uid)
        self._changed.set()

    def _select(self) -> Selection:
        nodes = [node for _, node in sorted(self._nodes.by_name.items())]
        inventory = Inventory(self._launch.project.sources, nodes)
        if (text := self._launch.options.limit) is None:
            return select(inventory, None)
        limit = inventory.limit(text, allow_unknown=True)
        return Selection(inventory, limit.hosts, limit.reading)

    def _is_halted(self, selection: Selection) -> bool:
        if self._launch.options.record:
            return False
        if halt := self._quarantine.halt(host.node for host in selection.hosts if host.node):
            self._announce_halt(f"run {halt.run} of {halt.time} halted with this same content")
        return halt is not None

    def _announce_halt(self, reason: str) -> None:
        self._tell(
            (),
            f"halted: {reason}. To go on, change the playbook, or get `kplay run` through on these nodes, "
            f"or drop their records: {self._quarantine.release_command('--all')}",
        )

    def _survey(self) -> tuple[Selection, dict[str, Hashable]] | None:
        """The hosts, and the groups and plays of each node that some play is for."""
        try:
            selection = self._select()
            inventory = selection.inventory
            plays = [set(hosts_of(play, inventory, selection.hosts)) for play in self._launch.project.plays]
        except KplayError as error:  # A new label has made the limit ambiguous, or a play's group is empty.
            self._launch.emit(Notice(f"waiting: {error.message}", error.remedy))
            return None
        assignments: dict[str, Hashable] = {}
        for host in selection.hosts:
            if host.node and any(taken := tuple(host in play for play in plays)):
                uid = host.node.uid  # Another host may stand for it too.
                assignments[uid] = assignments.get(uid), tuple(inventory.group_names(host)), taken
        return selection, assignments

    async def _turn(self) -> ExitCode | None:
        self._changed.clear()
        survey = self._survey()
        self._selection_failed = not survey
        if not survey:
            await self._wait(inf)
            return None
        selection, assignments = survey
        nodes = {host.node.uid: host.node for host in selection.hosts if host.node}
        if rebooted := [node for node in self._boots.rebooted() if node.uid in assignments]:
            self._tell([node.name for node in rebooted], "booted again")
        for node in rebooted:
            self._queue.forget(node.uid)
        self._assigned = set(assignments)
        self._history.keep_only(self._assigned)
        quarantined, absent = self._pass_over([nodes[uid] for uid in assignments])
        self._queue.update({uid: each for uid, each in assignments.items() if uid not in quarantined}, absent)
        await self._move.take_over(self._launch, list(selection.inventory.nodes.values()), self._digests)
        due, retry = self._queue.due(time.monotonic())
        if not due:
            await self._move.leave_if_due(self._launch)
            await self._wait(self._queue.next_due() - time.monotonic())
            return None
        chosen = set(due)
        hosts = [host for host in selection.hosts if not host.node or host.node.uid in chosen]
        return await self._converge(replace(selection, hosts=hosts), assignments, retry)

    def _pass_over(self, nodes: Sequence[Node]) -> tuple[set[str], set[str]]:
        """The nodes that wait for a person, and those that are not Ready."""
        reasons, quarantined = {}, set()
        for node in nodes:
            if reason := self._quarantine.reason(node):
                release = self._quarantine.release_command("NODE")
                remedy = f"Look at it, then use `kplay run` on it, or {release}"
                reasons[node.uid] = f"left alone, since {reason}. {remedy}"
                quarantined.add(node.uid)
            elif not node.ready:
                reasons[node.uid] = "waiting until it is Ready"
        news = {uid: reason for uid, reason in reasons.items() if self._said.get(uid) != reason}
        for reason in set(news.values()):
            self._tell([node.name for node in nodes if news.get(node.uid) == reason], reason)
        self._said = reasons
        return quarantined, reasons.keys() - quarantined

    async def _wait(self, seconds: float) -> None:
        """For the time to pass, or for a change and those that follow closely on it."""
        if await self._changes_within(seconds):
            latest = time.monotonic() + LONGEST_GATHERING
            while time.monotonic() < latest - GATHER_SECONDS and await self._changes_within(GATHER_SECONDS):
                pass

    async def _changes_within(self, seconds: float) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(None if seconds == inf else seconds):
                await self._launch.interruption.unless_stopped(self._changed.wait())
        changed = self._changed.is_set()
        self._changed.clear()
        return changed

    async def _converge(
        self, selection: Selection, assignments: dict[str, Hashable], retry: bool
    ) -> ExitCode | None:
        launch = self._move.holding_back(self._launch.with_rollout(urgent_taint=self._taint), selection)
        launch = resuming(launch, selection, self._history, self._digests)
        nodes = nodes_of(selection.hosts)
        # One node's failure is always 100% of its run. A drift monitor changes nothing, so it goes on.
        may_halt = len(nodes) > 1 and not retry and not launch.options.record
        recorder = NodeRecorder(launch.project, launch.options, self._digests, may_halt, self._history)
        doing = "checking" if launch.options.check else "converging"
        self._tell([node.name for node in nodes], "trying again" if retry else doing)
        self._boots.begin_run(selection.inventory.hosts.values(), launch.options.check)
        try:
            finished = await replace(launch, listener=self._hear).run(selection, recorder)
        except ClusterError as error:
            if not self._has_run and error.status in _SET_UP_WRONGLY:
                raise
            launch.emit(Notice(f"nothing ran: {error.message}", error.remedy))
            self._start_failed = True
            self._back_off(nodes)
            return None
        self._has_run, self._start_failed = True, False
        outcomes = _verdicts(recorder, selection.hosts, finished)
        deferred = self._defer(launch, selection.hosts, finished, outcomes)
        nodes = [node for node in nodes if node.uid not in deferred]
        # A node that has meanwhile left the limit, or joined another group, is not known to be prepared.
        current = survey[1] if self._taint and (survey := self._survey()) else {}
        prepared = [node for node in nodes if (verdict := outcomes[node.uid]) and verdict.succeeded]
        stuck = await self._untaint(
            [node for node in prepared if current.get(node.uid) == assignments[node.uid]]
        )
        if may_halt and finished.halted:
            self._announce_halt(finished.halted)
            return finished.exit_code or ExitCode.FAILED
        launch.interruption.check()
        if idle := [node.name for node in nodes if outcomes[node.uid] is None]:
            stays = f"; any taint {self._taint} stays" if self._taint else ""
            self._tell(idle, f"not converged, since no task ran{stays}")
        self._schedule(nodes, outcomes | dict.fromkeys(stuck, Verdict.FAILED))
        return None

    def _defer(
        self,
        launch: Launch,
        hosts: Sequence[Host],
        finished: RunFinished,
        outcomes: dict[str, Verdict | None],
    ) -> set[str]:
        """Has the deferred nodes wait. Returns their UIDs."""
        waiting: dict[float | None, dict[str, Node]] = {}
        for host in hosts:
            summary = finished.hosts.get(host.name)
            if host.node and summary and summary.status is Status.DEFERRED:
                verdict = outcomes[host.node.uid]  # That of another host which stands for the node.
                if verdict is None or verdict.succeeded:
                    waiting.setdefault(summary.deferred_until, {})[host.node.uid] = host.node
        for until, nodes in waiting.items():
            if until:
                self._tell([node.name for node in nodes.values()], f"deferred until {timestamp(until)}")
                due = time.monotonic() + until - time.time()
                for uid in nodes:
                    self._queue.defer(uid, due)
            else:
                self._move.defer(next(iter(nodes.values())), launch, finished)
        return {uid for nodes in waiting.values() for uid in nodes}

    def _hear(self, event: Event) -> None:
        self._boots(event)
        self._launch.listener(event)

    def _schedule(self, nodes: Sequence[Node], outcomes: dict[str, Verdict | None]) -> None:
        now, failed = time.monotonic(), []
        # A node whose turn never came stays due, unless no other's failure explains that.
        explained = any(
            each and not each.succeeded and each != Verdict.UNFINISHED for each in outcomes.values()
        )
        for node in nodes:
            verdict = outcomes[node.uid]
            if verdict is None or verdict.succeeded:
                self._queue.succeeded(node.uid, now)
            elif verdict.needs_a_person and not self._launch.options.record:
                self._quarantine.remember(node, verdict)
            elif verdict is not Verdict.UNFINISHED or not explained:
                failed.append(node)
        self._back_off(failed)

    def _back_off(self, nodes: Sequence[Node]) -> None:
        now = time.monotonic()
        pauses = {node.name: self._queue.failed(node.uid, now) for node in nodes}
        for pause in sorted(set(pauses.values())):
            self._tell([name for name in pauses if pauses[name] == pause], f"next try in {pause:g}s")

    async def _untaint(self, nodes: Sequence[Node]) -> list[str]:
        """Returns the nodes that the taint could not be removed from."""
        key = self._taint
        tainted = [node for node in nodes if has_taint(node, key)]
        if not (key and tainted):
            return []
        if self._launch.options.check:
            self._tell([node.name for node in tainted], f"the taint {key} stays, as this is a dry run")
            return []
        cluster = await self._launch.cluster_access.cluster()

        async def fails(node: Node) -> bool:
            try:
                await remove_taint(cluster, node, key)
            except KplayError as error:
                self._launch.emit(Notice(f"{node.name} keeps its taint: {error.message}", error.remedy))
                return True
            return False

        stuck = [node.uid for node in compress(tainted, await asyncio.gather(*map(fails, tainted)))]
        if freed := [node.name for node in tainted if node.uid not in stuck]:
            self._tell(freed, f"removed the taint {key}")
        return stuck


def _verdicts(
    recorder: NodeRecorder, hosts: Sequence[Host], finished: RunFinished
) -> dict[str, Verdict | None]:
    """By the node's UID."""
    verdicts: dict[str, Verdict | None] = {}
    for host in hosts:
        if host.node:
            both = verdicts.get(host.node.uid), _verdict(recorder, host, finished.hosts.get(host.name))
            verdicts[host.node.uid] = max(filter(None, both), key=lambda each: each.gravity, default=None)
    return verdicts


def _verdict(recorder: NodeRecorder, host: Host, summary: HostSummary | None) -> Verdict | None:
    """None for a node on which no task ran. Trying again at once would only end the same way."""
    if summary is None:
        return None
    last = next(reversed(recorder.verdicts(host.name, summary).values()), None)
    return Verdict.UNFINISHED if summary.status is None and not (last and last.needs_a_person) else last
