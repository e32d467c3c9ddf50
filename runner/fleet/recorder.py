"""Follows one run, and afterwards records on each node how each playbook went there."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from runner.cluster_access import Selection
from runner.engine.plays import hosts_of
from runner.fleet.digest import digests
from runner.fleet.drift import Findings, with_findings
from runner.fleet.history import History
from runner.kube.nodes.checks import Check, emit_check_event, write_checks
from runner.kube.nodes.deferrals import Deferral, deferral_key, deferrals_on
from runner.kube.nodes.records import Record, Verdict, annotate, emit_event, record_key, timestamp
from runner.model.calls import RunIdentity
from runner.model.errors import ClusterError, KplayError
from runner.model.events import (
    Event,
    HostSummary,
    PlayEndedEarly,
    PlayStarted,
    RunFinished,
    Status,
    TaskFinished,
)
from runner.model.hosts import Host, Node, nodes_of
from runner.project.options import RunOptions
from runner.project.project import Project

if TYPE_CHECKING:
    from runner.kube import Cluster

WRITES_AT_ONCE = 32
_UNSUCCESSFUL = {
    Status.FAILED: Verdict.FAILED,
    Status.UNREACHABLE: Verdict.UNREACHABLE,
    Status.UNKNOWN: Verdict.UNKNOWN,
    None: Verdict.UNFINISHED,
}


class NodeRecorder:
    """A listener. A watch gives the digests of what it loaded, and says if a halt of this run is to last."""

    def __init__(
        self,
        project: Project,
        options: RunOptions,
        known_digests: Mapping[Path, str] | None = None,
        halts: bool = False,
        history: History | None = None,
    ) -> None:
        self._history = history or History()
        self._project, self._options = project, options
        self._digests = known_digests
        self._digesting: Awaitable[Mapping[Path, str]] | None = None
        self._halts = halts
        self._playbook_of = {play: path for path, plays in project.playbooks.items() for play in plays}
        self._current: Path | None = None
        self._so_far: dict[str, dict[Path, Verdict]] = {}  # The playbooks that each host has begun.
        self._in_doubt: set[str] = set()
        self._ran_a_task: set[tuple[str, Path]] = set()
        self._ended_early: set[tuple[str, Path]] = set()
        self._findings: defaultdict[tuple[str, Path], Findings] = defaultdict(Findings)

    def __call__(self, event: Event) -> None:
        if isinstance(event, PlayStarted):
            play = self._project.plays[event.index]
            self._current = None if event.verifying else self._playbook_of.get(play)
            for name in event.hosts:
                if self._current:
                    self._so_far.setdefault(name, {}).setdefault(self._current, Verdict.OK)
        elif isinstance(event, PlayEndedEarly) and self._current:
            self._ended_early.update((name, self._current) for name in event.hosts)
        elif isinstance(event, TaskFinished) and self._current:
            self._note(event, self._current)

    def _note(self, event: TaskFinished, playbook: Path) -> None:
        traits, status = self._project.registry.traits(event.task.action), event.outcome.status
        if status in (Status.OK, Status.CHANGED, Status.FAILED) and not traits.preliminary:
            self._ran_a_task.add((event.host, playbook))
        if status is Status.CHANGED:
            self._so_far.setdefault(event.host, {})[playbook] = Verdict.CHANGED
        elif status is Status.UNKNOWN:
            self._in_doubt.add(event.host)
        if self._options.check and not traits.only_changes_inventory:
            self._findings[event.host, playbook].note(event)

    def begin(self) -> None:
        """Read the content while the first pods start."""
        if self._digests is None and self._options.records:
            self._digesting = asyncio.create_task(asyncio.to_thread(self._try_digests))

    def verdicts(self, name: str, summary: HostSummary) -> dict[Path, Verdict]:
        """A playbook of which no task ran on the host has none, unless it went wrong there."""
        return {
            path: verdict
            for path, verdict in self._begun(name, summary).items()
            if not verdict.succeeded or (name, path) in self._ran_a_task
        }

    def _begun(self, name: str, summary: HostSummary) -> dict[Path, Verdict]:
        """For the playbooks that the host began. Only the last can have gone wrong.

        A deferred host is unchanged, and counts as having begun none.
        """
        verdicts = {} if summary.status is Status.DEFERRED else dict(self._so_far.get(name, {}))
        last = next(reversed(verdicts), None)
        if last is None or (summary.status is None and self._current not in (None, last)):
            return verdicts
        if summary.rolled_back:
            verdicts[last] = Verdict.ROLLED_BACK
        elif summary.status in _UNSUCCESSFUL:
            verdicts[last] = Verdict.UNKNOWN if name in self._in_doubt else _UNSUCCESSFUL[summary.status]
        return verdicts

    async def write(
        self, cluster: "Cluster", run: RunIdentity, selection: Selection, finished: RunFinished
    ) -> list[str]:
        """Two requests a node. Returns a warning if any of them failed."""
        hosts = selection.hosts
        if self._digesting:
            self._digests = await self._digesting
        if self._options.check:
            return await self._write_checks(cluster, run, hosts, finished)
        now = timestamp(cluster.api.server_time())
        by_node: defaultdict[str, list[Record]] = defaultdict(list)
        for host in hosts:
            if host.node and host.name in finished.hosts:
                by_node[host.node.name] += self._records(host.name, finished, run, now)
        deferrals = self._deferrals(selection, finished, run, now)
        patches, events = [], []
        for node in nodes_of(hosts):
            records = [self._in_history(node, record) for record in _gravest(by_node[node.name])]
            annotations: dict[str, str | None] = {record_key(each.playbook): str(each) for each in records}
            for playbook, deferral in deferrals[node.name].items():
                self._history.set_deferral(node, playbook, deferral)
                # The Node may have been read before the last run's deferral was written.
                if deferral or records or deferral_key(playbook) in deferrals_on(node):
                    annotations[deferral_key(playbook)] = str(deferral) if deferral else None
            patches += [annotate(cluster, node, annotations)] if annotations else []
            events += [emit_event(cluster, node, records)] if records else []
        return await _warnings([*patches, *events])

    def _deferrals(
        self, selection: Selection, finished: RunFinished, run: RunIdentity, now: str
    ) -> defaultdict[str, dict[str, Deferral | None]]:
        """By node and playbook. None where the node has had its turn."""
        deferred = {name: each for name, each in finished.hosts.items() if each.status is Status.DEFERRED}
        found: defaultdict[str, dict[str, Deferral | None]] = defaultdict(dict)
        for host in selection.hosts:
            if host.node and host.name not in deferred:
                found[host.node.name] |= {path.stem: None for path in self._so_far.get(host.name, ())}
        for play, path in self._playbook_of.items() if deferred else ():
            for host in hosts_of(play, selection.inventory, selection.hosts):
                if host.node and (summary := deferred.get(host.name)):
                    until = timestamp(summary.deferred_until) if summary.deferred_until else None
                    digest = (self._digests or {}).get(path, "")
                    earlier = self._history.last_runs(host.node, path.stem).deferral
                    since = earlier.since if earlier and earlier.digest == digest else now
                    deferral = Deferral(
                        path.stem, now, run.user, run.id, digest, since, summary.reason or "", until
                    )
                    found[host.node.name][path.stem] = deferral
        return found

    def _in_history(self, node: Node, record: Record) -> Record:
        earlier = self._history.last_runs(node, record.playbook).record
        if earlier and not record.converged_at:
            record = replace(record, last_success=earlier.converged_at)
        self._history.add(node, record)
        return record

    async def _write_checks(
        self, cluster: "Cluster", run: RunIdentity, hosts: Sequence[Host], finished: RunFinished
    ) -> list[str]:
        now = cluster.api.server_time()
        # Rounded up, since the server's clock is known only to a second: an earlier run must not seem later.
        began = timestamp(min(now, now - finished.seconds + 1))
        names: defaultdict[str, list[str]] = defaultdict(list)
        for host in hosts:
            if host.node and host.name in finished.hosts:
                names[host.node.name].append(host.name)
        found = [
            (node, self._checks(node, names[node.name], finished, run, began)) for node in nodes_of(hosts)
        ]
        written = [(node, checks) for node, checks in found if checks and self._options.record]
        return await _warnings(
            send(cluster, *each) for send in (write_checks, emit_check_event) for each in written
        )

    def _checks(
        self, node: Node, hosts: Sequence[str], finished: RunFinished, run: RunIdentity, began: str
    ) -> list[Check]:
        """Also of a playbook whose tasks were all skipped, since that may end its drift."""
        verdicts: defaultdict[Path, list[Verdict]] = defaultdict(list)
        findings: defaultdict[Path, Findings] = defaultdict(Findings)
        for name in hosts:
            for path, verdict in self._begun(name, finished.hosts[name]).items():
                verdicts[path].append(verdict)
                findings[path].add(self._findings[name, path])
        checks, mask = [], self._project.loader.files.secrets.mask
        for path, of_hosts in verdicts.items():
            digest, verdict = (self._digests or {}).get(path, ""), max(of_hosts, key=lambda it: it.gravity)
            check = Check(path.stem, began, run.user, run.id, digest, verdict, self._options.partial)
            checks.append(
                with_findings(check, findings[path], self._history.last_runs(node, path.stem).check, mask)
            )
            self._history.add(node, checks[-1])
        return checks

    def _records(self, name: str, finished: RunFinished, run: RunIdentity, now: str) -> list[Record]:
        verdicts = self.verdicts(name, finished.hosts[name])
        halted = self._halts and bool(finished.halted) and finished.hosts[name].status is not Status.DEFERRED
        if halted and not verdicts:  # Or the halt would go when an autoscaler removes the failed nodes.
            verdicts = {self._current or self._project.paths[0]: Verdict.UNFINISHED}
        known, partial = self._digests or {}, self._options.partial
        return [
            Record(
                path.stem,
                now,
                run.user,
                run.id,
                known.get(path, ""),
                verdict,
                partial,
                halted,
                (name, path) in self._ended_early,
            )
            for path, verdict in verdicts.items()
        ]

    def _try_digests(self) -> Mapping[Path, str]:
        try:
            return digests(self._project)
        except KplayError:
            return {}  # A file that the run may never need is no reason to leave no record.


async def _warnings(requests: Iterable[Awaitable[None]]) -> list[str]:
    """Sends them all. One warning stands for any that fail."""
    waiting, errors = iter(requests), list[ClusterError]()

    async def send_in_turn() -> None:
        for request in waiting:
            try:
                await request
            except ClusterError as error:
                errors.append(error)

    await asyncio.gather(*(send_in_turn() for _ in range(WRITES_AT_ONCE)))
    return [f"the run is not recorded on every node: {error}. {error.remedy or ''}" for error in errors[:1]]


def _gravest(records: Sequence[Record]) -> list[Record]:
    """One for each playbook, where two hosts stand for one node."""
    kept: dict[str, Record] = {}
    for record in records:
        kept[record.playbook] = max(
            record, kept.get(record.playbook, record), key=lambda it: it.outcome.gravity
        )
    return list(kept.values())
