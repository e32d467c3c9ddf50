"""One pass over the plays: which hosts each gets, in what order, and in which batches."""

import random
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, repeat

from runner.engine.state.host_state import HostState
from runner.engine.state.play_context import PlayContext
from runner.engine.state.run_context import RunContext
from runner.engine.state.start_at_task import Candidate, possible_starts
from runner.engine.strategy import Strategy
from runner.engine.wave_pause import pause_between
from runner.engine.waves import Wave, Waves
from runner.inventory import Inventory
from runner.model.errors import KplayError
from runner.model.events import PlayStarted
from runner.model.hosts import Host
from runner.model.tasks import Play, Variables
from runner.template.scheduler import scheduling_templates


async def run_plays(run: RunContext, prompted: Sequence[Variables]) -> set[str]:
    """Returns the hosts that still had something to do when the run stopped."""
    return await scheduling_templates(_run_plays(run, prompted), run.interruption.stop)


async def _run_plays(run: RunContext, prompted: Sequence[Variables]) -> set[str]:
    if run.start and not run.start.found:
        run.start.find(_possible_starts(run, prompted))
    waves = Waves(run, partial(_hosts, run))
    for wave in waves:
        begins = await waves.begin(wave)
        if wave.key and run.is_stopping:
            return waves.needed_after(wave, wave.plays.stop)
        for index in wave.plays if begins else ():
            later = waves.needed_after(wave, index)
            context = PlayContext(run, index, waves.hosts(wave, index), prompted[index])
            unfinished = await _run_play(context, wave, later)
            if run.is_stopping:
                return unfinished | later
    if run.start and not run.start.found and not any(state.is_deferred for state in run.states.values()):
        raise run.start.not_found()
    return set()


def hosts_of(play: Play, inventory: Inventory, selected: Sequence[Host]) -> list[Host]:
    allowed, targets = set(selected), play.targets(inventory.groups)
    matched = inventory.named(targets.names) if targets.names else inventory.match(targets.hosts)
    hosts = [host for host in matched if host in allowed]
    _refuse_shared_nodes(play, hosts)
    if play.order.endswith("sorted"):
        hosts.sort(key=lambda host: host.name)
    elif play.order == "shuffle":
        random.shuffle(hosts)
    return hosts[::-1] if play.order.startswith("reverse") else hosts


def batch_sizes(serial: Sequence[str], total: int) -> Iterator[int]:
    """The last size repeats. A percentage rounds down, to no less than one."""
    left = total
    for size in chain(serial, repeat(serial[-1] if serial else "0")):
        if left <= 0:
            return
        count = max(int(float(size[:-1]) * total / 100), 1) if size.endswith("%") else int(size)
        count = min(count, left) if count > 0 else left
        yield count
        left -= count


def _refuse_shared_nodes(play: Play, hosts: Sequence[Host]) -> None:
    """Every task would run twice there, and one host's `serial` batch could not spare the other."""
    first: dict[str, Host] = {}
    for host in hosts:
        if host.node and (other := first.setdefault(host.node.name, host)) is not host:
            raise KplayError(
                f"this play has two hosts on the node {host.node.name}: `{other.name}` and `{host.name}`",
                "Remove one from the inventory, or from the play. `kplay nodes` shows the matches.",
                play.position,
            )


def _hosts(run: RunContext, play: Play) -> list[HostState]:
    return [run.state(host) for host in hosts_of(play, run.inventory, run.selected)]


def _possible_starts(run: RunContext, prompted: Sequence[Variables]) -> Iterator[Candidate]:
    for index, play in enumerate(run.project.plays):
        context = PlayContext(run, index, _hosts(run, play), prompted[index])
        for vertex, task in possible_starts(context.graph):
            yield Candidate((index, vertex.number), task, context.early_names(task))


async def _run_play(context: PlayContext, wave: Wave, needed_later: set[str]) -> set[str]:
    run, play, rollout = context.run, context.play, context.run.options.rollout
    if not (context.hosts or _hosts(run, play)):
        run.events.warn(KplayError(f"no selected host matches `{play.hosts}`", position=play.position))
    waiting = [state for state in context.hosts if not state.out]
    waiting.sort(key=lambda state: rollout.waits_since(state.host))
    sizes = list(batch_sizes(rollout.serial or play.targets(run.inventory.groups).serial, len(waiting)))
    batch: list[HostState] = []
    for number, size in enumerate(sizes, 1):
        if not rollout.wave_by:
            await pause_between(run, batch, waiting[:size])
            if batch and run.is_stopping:
                return _names(waiting)
        batch, waiting = run.window.admit(waiting[:size]), waiting[size:]
        if not batch:
            continue
        names = [state.host.name for state in batch]
        run.events.emit(
            PlayStarted(context.index, play.name, names, number, len(sizes), run.verifying, wave.name)
        )
        unfinished = await _run_batch(context, batch, bool(waiting), needed_later)
        if run.is_stopping:
            return unfinished | _names(waiting)
        if context.ended:
            break
    return set()


async def _run_batch(
    context: PlayContext, batch: Sequence[HostState], more_follow: bool, needed_later: set[str]
) -> set[str]:
    run, names = context.run, _names(batch)
    context.begin_batch(batch)
    last_play = set() if run.options.verify else names - needed_later
    # A host that runs alone and is then released keeps no other run waiting for it.
    run.connections.hold_together = not context.play.free or last_play != names
    strategy = Strategy(context, last_play)
    await strategy.run()
    if all(state.out and not state.is_deferred for state in batch) and (more_follow or needed_later - names):
        run.halted = run.halted or "every host of the batch failed"
    return _names(host.state for host in strategy.hosts if not host.cursor.done)


def _names(states: Iterable[HostState]) -> set[str]:
    return {state.host.name for state in states}
