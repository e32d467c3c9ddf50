"""One pass over the plays: which hosts each gets, in what order, and in which batches."""

import asyncio
import random
from collections.abc import Iterator, Sequence
from itertools import chain, repeat

from runner.engine.scene import Scene
from runner.engine.stage import Stage
from runner.engine.start_at_task import Candidate, possible_starts
from runner.engine.state import HostState
from runner.engine.walk import Walk
from runner.inventory import Inventory
from runner.model.calls import Parting
from runner.model.errors import KplayError
from runner.model.events import PlayStarted
from runner.model.hosts import Host
from runner.model.tasks import Play, Variables
from runner.template.scheduler import scheduling_templates


async def run_plays(stage: Stage, prompted: Sequence[Variables]) -> set[str]:
    """Returns the hosts that still had something to do when the run stopped."""
    return await scheduling_templates(_run_plays(stage, prompted), stage.interruption.stop)


async def _run_plays(stage: Stage, prompted: Sequence[Variables]) -> set[str]:
    plays = stage.project.plays
    if stage.start and not stage.start.found:
        stage.start.find(_possible_starts(stage, prompted))
    for index in range(len(plays)):
        later = {state.host.name for play in plays[index + 1 :] for state in _hosts(stage, play)}
        unfinished = await _run_play(stage, index, prompted[index], later)
        if stage.halted or stage.interruption.requested:
            return unfinished | later
    if stage.start and not stage.start.found:
        raise stage.start.not_found()
    return set()


def hosts_of(play: Play, inventory: Inventory, selected: Sequence[Host]) -> list[Host]:
    allowed = set(selected)
    hosts = [host for host in inventory.match(play.targets(inventory.groups).hosts) if host in allowed]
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


def _hosts(stage: Stage, play: Play) -> list[HostState]:
    return [stage.state(host) for host in hosts_of(play, stage.inventory, stage.selected)]


def _possible_starts(stage: Stage, prompted: Sequence[Variables]) -> Iterator[Candidate]:
    for index, play in enumerate(stage.project.plays):
        scene = Scene(stage, index, _hosts(stage, play), prompted[index])
        for vertex, task in possible_starts(scene.graph):
            yield Candidate((index, vertex.number), task, scene.early_names(task))


async def _run_play(stage: Stage, index: int, prompted: Variables, needed_later: set[str]) -> set[str]:
    play = stage.project.plays[index]
    matched = _hosts(stage, play)
    if not matched:
        stage.report.warn(KplayError(f"no selected host matches `{play.hosts}`", position=play.position))
    scene = Scene(stage, index, matched, prompted)
    waiting = [state for state in matched if not state.out]
    sizes = list(batch_sizes(play.targets(stage.inventory.groups).serial, len(waiting)))
    for number, size in enumerate(sizes, 1):
        batch, waiting = waiting[:size], waiting[size:]
        names = [state.host.name for state in batch]
        stage.report.emit(
            PlayStarted(index, stage.report.mask(play.name), names, number, len(sizes), stage.verifying)
        )
        scene.begin_batch(batch)
        last_play = set() if stage.options.verify else set(names) - needed_later
        # A host that walks alone and is then released keeps no other run waiting for it.
        stage.pool.hold_together = not play.free or last_play != set(names)
        walk = Walk(scene, last_play)
        await walk.run()
        if (waiting or needed_later) and not (stage.halted or stage.interruption.requested):
            # No privileged pod waits out a long rollout that no longer concerns its node.
            # This comes before the batch is judged, since a node may report a rollback as it is released.
            released = [state.host for state in batch if state.out or state.host.name in last_play]
            await asyncio.gather(*(stage.pool.disconnect(host, Parting.DONE) for host in released))
        if all(state.out for state in batch) and (waiting or needed_later - set(names)):
            stage.halted = stage.halted or "every host of the batch failed"
        if stage.halted or stage.interruption.requested:
            unfinished = [*waiting, *(cursor.state for cursor in walk.cursors if not cursor.done)]
            return {state.host.name for state in unfinished}
        if scene.ended:
            break
    return set()
