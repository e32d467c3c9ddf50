"""The `meta` actions, which steer the walk itself. The recap does not count them."""

from typing import TYPE_CHECKING

from runner.agent.result import Failure
from runner.engine import outcomes
from runner.engine.actions.meta import Params
from runner.engine.attempts import first_false
from runner.engine.cursor import Cursor
from runner.engine.step import Passage
from runner.model.errors import KplayError
from runner.model.events import PlayEndedEarly, TaskFinished

if TYPE_CHECKING:
    from runner.engine.walk import Walk


async def run_meta(walk: "Walk", cursor: Cursor) -> Passage | None:
    """None where it has moved the cursor itself."""
    scene, task = walk.scene, cursor.vertex.task
    assert task
    scope = scene.scope(cursor, task)
    if (condition := first_false(scope, task.keywords.when)) is not None:
        scene.stage.report.emit(
            TaskFinished(walk.info(cursor), cursor.state.host.name, outcomes.skipped(condition))
        )
        return Passage()
    try:
        action = Params.parse(scope.render(task.args)).action
    except Failure as failure:
        raise KplayError(f"`meta`: {failure}", position=task.position) from None
    if action == "flush_handlers":
        if any(frame.handlers for frame in cursor.frames):
            raise KplayError("a handler cannot flush handlers", "Notify the other handler.", task.position)
        return await walk.flush(cursor)
    if action.startswith("end_"):
        await _end(action, walk, cursor)
        return None
    await _reset(action, walk, cursor)
    return Passage()


async def _end(action: str, walk: "Walk", cursor: Cursor) -> None:
    if action == "end_role":
        cursor.leave_role()
    else:
        walk.scene.stage.report.emit(PlayEndedEarly(_cut_short(action, walk, cursor)))
        cursor.leave()
        if action == "end_host":
            walk.scene.excuse(cursor.state)
        walk.over |= action != "end_host"
        walk.scene.ended |= action == "end_play"
    if cursor.done:
        await walk.finish(cursor)


def _cut_short(action: str, walk: "Walk", cursor: Cursor) -> list[str]:
    if action == "end_host":
        return [cursor.state.host.name]
    scene = walk.scene
    states = [] if walk.over else [each.state for each in walk.cursors if not each.done]
    if action == "end_play" and not scene.ended:
        states += scene.hosts[scene.hosts.index(scene.batch[-1]) + 1 :]
    return [state.host.name for state in states if not state.out]


async def _reset(action: str, walk: "Walk", cursor: Cursor) -> None:
    stage = walk.scene.stage
    if action == "clear_facts":
        cursor.state.clear_facts()
    elif action == "clear_host_errors":
        for state in walk.scene.hosts:
            state.out = False
        walk.scene.recount()
    elif action == "refresh_inventory" and cursor.state.host.node and walk.is_first(cursor):
        stage.inventory.refresh(await (await stage.world.cluster()).nodes())
