"""One pass over the plays: which hosts each gets, in what order, and in which batches."""

import asyncio
import random
from collections.abc import Iterator, Sequence
from itertools import chain, repeat

from runner.engine.state.host_state import HostState
from runner.engine.state.play_context import PlayContext
from runner.engine.state.run_context import RunContext
from runner.engine.state.start_at_task import Candidate, possible_starts
from runner.engine.strategy import Strategy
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
    plays = run.project.plays
    if run.start and not run.start.found:
        run.start.find(_possible_starts(run, prompted))
    for index in range(len(plays)):
        later = {state.host.name for play in plays[index + 1 :] for state in _hosts(run, play)}
        unfinished = await _run_play(run, index, prompted[index], later)
        if run.halted or run.interruption.requested:
            return unfinished | later
    if run.start and not run.start.found:
        raise run.start.not_found()
    return set()


def hosts_of(play: Play, inventory: Inventory, selected: Sequence[Host]) -> list[Host]:
    allowed = set(selected)
    hosts = [host for host in inventory.match(play.targets(inventory.groups).hosts) if host in allowed]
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


async def _run_play(run: RunContext, index: int, prompted: Variables, needed_later: set[str]) -> set[str]:
    play = run.project.plays[index]
    matched = _hosts(run, play)
    if not matched:
        run.events.warn(KplayError(f"no selected host matches `{play.hosts}`", position=play.position))
    context = PlayContext(run, index, matched, prompted)
    waiting = [state for state in matched if not state.out]
    sizes = list(batch_sizes(play.targets(run.inventory.groups).serial, len(waiting)))
    for number, size in enumerate(sizes, 1):
        batch, waiting = waiting[:size], waiting[size:]
        names = [state.host.name for state in batch]
        run.events.emit(PlayStarted(index, play.name, names, number, len(sizes), run.verifying))
        context.begin_batch(batch)
        last_play = set() if run.options.verify else set(names) - needed_later
        # A host that runs alone and is then released keeps no other run waiting for it.
        run.connections.hold_together = not play.free or last_play != set(names)
        strategy = Strategy(context, last_play)
        await strategy.run()
        if (waiting or needed_later) and not (run.halted or run.interruption.requested):
            # No privileged pod waits out a long rollout that no longer concerns its node.
            # This comes before the batch is judged, since a node may report a rollback as it is released.
            released = [state for state in batch if state.out or state.host.name in last_play]
            await asyncio.gather(
                *(run.connections.disconnect(state.host, state.close_reason) for state in released)
            )
        if all(state.out for state in batch) and (waiting or needed_later - set(names)):
            run.halted = run.halted or "every host of the batch failed"
        if run.halted or run.interruption.requested:
            unfinished = [*waiting, *(host.state for host in strategy.hosts if not host.cursor.done)]
            return {state.host.name for state in unfinished}
        if context.ended:
            break
    return set()
