"""`--wave-by`: the nodes of one value of a label go through all the plays before those of the next."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from math import inf
from typing import NamedTuple

from runner.agent.spelling import first_few
from runner.engine.state.host_state import HostState
from runner.engine.state.run_context import RunContext
from runner.engine.wave_pause import pause_between
from runner.model.errors import KplayError, near_miss
from runner.model.hosts import LOCAL_NAMES, Host
from runner.model.tasks import Play


class _Key(NamedTuple):
    """What the hosts of a wave share. The waves run in the order of their keys."""

    is_own_node: bool
    beside_own_node: bool  # So that the controller's node, which comes last, follows the rest of its zone.
    waits_since: float  # Of the node that an earlier run deferred first.
    unlabelled: bool
    value: str


@dataclass(frozen=True)
class Wave:
    plays: range
    key: _Key | None = None  # None: it is for every host of its plays.
    name: str | None = None


_ByWave = dict[_Key, list[HostState]]


@dataclass
class _Matches:
    """The hosts under one revision of the inventory. There may be as many waves as hosts, so it is kept."""

    revision: int
    of_play: dict[int, list[HostState]] = field(default_factory=dict)
    of_play_by_wave: dict[int, _ByWave] = field(default_factory=dict)
    coming: _ByWave | None = None


class Waves:
    """The plays for this machine at either end run once, before the first wave and after the last."""

    def __init__(self, run: RunContext, hosts_of: Callable[[Play], list[HostState]]) -> None:
        self._run, self._plays, self._match = run, run.project.plays, hosts_of
        self._last_matches = _Matches(run.inventory.revision)
        self._label, self._own_node = run.options.rollout.wave_by, run.options.rollout.own_node
        self._waits_since: dict[str | None, float] = {}
        for host in sorted(run.selected, key=run.options.rollout.waits_since):
            self._waits_since.setdefault(self._value(host), run.options.rollout.waits_since(host))
        self._begun: set[_Key] = set()
        self._previous: list[HostState] = []
        self._previous_name: str | None = None
        self._repeated = range(0)
        if self._label or self._own_node:
            on_nodes = [index for index in range(len(self._plays)) if not self._is_local(index)]
            self._repeated = range(on_nodes[0], on_nodes[-1] + 1) if on_nodes else range(0)
        if self._label and self._repeated:
            self._check_label(self._label)

    def __iter__(self) -> Iterator[Wave]:
        """Each is chosen when its turn comes, since a play may add hosts."""
        yield Wave(range(self._repeated.start))
        while coming := self._coming():
            key = next(iter(coming))
            name = f"without {self._label}" if key.unlabelled else f"{self._label}={key.value}"
            yield Wave(self._repeated, key, name if self._label else None)
        yield Wave(range(self._repeated.stop, len(self._plays)))

    async def begin(self, wave: Wave) -> bool:
        """Judge the wave before it, and pause after it. False if none of this one's hosts is to start."""
        if wave.key is None:
            return True
        run = self._run
        hosts = self._coming()[wave.key]
        await self._end_previous()
        if not run.is_stopping:
            await pause_between(run, self._previous, hosts)
        if run.is_stopping:
            return False
        self._begun.add(wave.key)
        self._coming().pop(wave.key, None)
        admitted = run.window.admit(hosts)
        if wave.key.is_own_node and run.options.rollout.leaves_own_node:
            for state in admitted:
                state.defer("kplay runs on this node, and moves to another to do it last")
            return False
        if admitted:
            self._previous, self._previous_name = admitted, wave.name
        return bool(admitted)

    def hosts(self, wave: Wave, index: int) -> list[HostState]:
        """Those of one play. A play for this machine between the others runs in every wave."""
        hosts = self._hosts_of(index)
        if wave.key is None or not any(state.host.node for state in hosts):
            return hosts
        known = self._matches.of_play_by_wave
        if index not in known:
            known[index] = self._by_wave(hosts)
        return known[index].get(wave.key, [])

    def needed_after(self, wave: Wave, index: int) -> set[str]:
        """The hosts that have something to do after that play of this wave."""
        hosts = [state for later in range(index + 1, wave.plays.stop) for state in self.hosts(wave, later)]
        if wave.plays.stop < len(self._plays) or wave.key:
            hosts += chain(*self._coming().values())
            hosts += self._hosts_in(range(self._repeated.stop, len(self._plays)))
        return {state.host.name for state in hosts}

    async def _end_previous(self) -> None:
        run = self._run
        # A node may report a rollback as it is released.
        await asyncio.gather(
            *(run.connections.disconnect(state.host, state.close_reason) for state in self._previous)
        )
        failed = [state.host.name for state in self._previous if state.out and not state.is_deferred]
        if failed and self._label:
            run.halted = run.halted or f"the wave {self._previous_name} failed on {first_few(failed, 1)}"

    @property
    def _matches(self) -> _Matches:
        if self._last_matches.revision != (revision := self._run.inventory.revision):
            self._last_matches = _Matches(revision)
        return self._last_matches

    def _coming(self) -> _ByWave:
        """The waves that have not begun, in their order."""
        matches = self._matches
        if matches.coming is None:
            on_nodes = (index for index in self._repeated if not self._is_local(index))
            waves = self._by_wave(self._hosts_in(on_nodes))
            matches.coming = {key: waves[key] for key in sorted(waves.keys() - self._begun)}
        return matches.coming

    def _by_wave(self, hosts: Iterable[HostState]) -> _ByWave:
        waves: _ByWave = {}
        for state in hosts:
            waves.setdefault(self._key(state.host), []).append(state)
        return waves

    def _hosts_of(self, index: int) -> list[HostState]:
        known = self._matches.of_play
        if index not in known:
            known[index] = self._match(self._plays[index])
        return known[index]

    def _hosts_in(self, plays: Iterable[int]) -> list[HostState]:
        return list(dict.fromkeys(state for index in plays for state in self._hosts_of(index)))

    def _is_local(self, index: int) -> bool:
        hosts = self._hosts_of(index)
        return (
            not any(state.host.node for state in hosts) if hosts else self._plays[index].hosts in LOCAL_NAMES
        )

    def _value(self, host: Host) -> str | None:
        return host.node.labels.get(self._label or "") if host.node else None

    def _key(self, host: Host) -> _Key:
        value = self._value(host)
        own_node = self._run.inventory.nodes.get(self._own_node or "")
        is_own = host.node is not None and host.node.name == self._own_node
        beside_own = own_node is not None and own_node.labels.get(self._label or "") == value
        return _Key(is_own, beside_own, self._waits_since.get(value, inf), value is None, value or "")

    def _check_label(self, label: str) -> None:
        known = {key for node in self._run.inventory.nodes.values() for key in node.labels}
        if label not in known:
            message = f"no node has the label `{label}` of --wave-by{near_miss(label, known)}"
            raise KplayError(message, "`kubectl get nodes --show-labels` lists them.")
        nodes = [state.host.node for state in chain(*self._coming().values()) if state.host.node]
        if lacking := [node.name for node in nodes if label not in node.labels]:
            message = (
                f"these nodes have no label `{label}`, and make a wave of their own: {', '.join(lacking)}"
            )
            self._run.events.warn(KplayError(message))
