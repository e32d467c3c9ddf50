"""The `meta` actions, which steer the walk itself. The recap does not count them."""

from typing import TYPE_CHECKING

from runner.actions.meta import Params
from runner.agent.result import Failure
from runner.engine.state.cursor import Cursor
from runner.engine.task import outcomes
from runner.engine.task.retries import first_false
from runner.engine.task.task_result import TaskExit
from runner.model.errors import KplayError
from runner.model.events import PlayEndedEarly, TaskFinished

if TYPE_CHECKING:
    from runner.engine.strategy.strategy import Strategy


async def run_meta(strategy: "Strategy", cursor: Cursor) -> TaskExit | None:
    """None where it has moved the cursor itself."""
    play_context, task = strategy.play_context, cursor.vertex.task
    assert task
    scope = play_context.scope(cursor, task)
    if (condition := first_false(scope, task.keywords.when)) is not None:
        play_context.run_context.report.emit(
            TaskFinished(strategy.info(cursor), cursor.state.host.name, outcomes.skipped(condition))
        )
        return TaskExit()
    try:
        action = Params.parse(scope.render(task.args)).action
    except Failure as failure:
        raise KplayError(f"`meta`: {failure}", position=task.position) from None
    if action == "flush_handlers":
        if any(frame.handlers for frame in cursor.frames):
            raise KplayError("a handler cannot flush handlers", "Notify the other handler.", task.position)
        return await strategy.flush(cursor)
    if action.startswith("end_"):
        await _end(action, strategy, cursor)
        return None
    await _reset(action, strategy, cursor)
    return TaskExit()


async def _end(action: str, strategy: "Strategy", cursor: Cursor) -> None:
    if action == "end_role":
        cursor.leave_role()
    else:
        strategy.play_context.run_context.report.emit(PlayEndedEarly(_cut_short(action, strategy, cursor)))
        cursor.leave()
        if action == "end_host":
            strategy.play_context.excuse(cursor.state)
        strategy.over |= action != "end_host"
        strategy.play_context.ended |= action == "end_play"
    if cursor.done:
        await strategy.finish(cursor)


def _cut_short(action: str, strategy: "Strategy", cursor: Cursor) -> list[str]:
    if action == "end_host":
        return [cursor.state.host.name]
    play_context = strategy.play_context
    states = [] if strategy.over else [each.state for each in strategy.cursors if not each.done]
    if action == "end_play" and not play_context.ended:
        states += play_context.hosts[play_context.hosts.index(play_context.batch[-1]) + 1 :]
    return [state.host.name for state in states if not state.out]


async def _reset(action: str, strategy: "Strategy", cursor: Cursor) -> None:
    run_context = strategy.play_context.run_context
    if action == "clear_facts":
        cursor.state.clear_facts()
    elif action == "clear_host_errors":
        for state in strategy.play_context.hosts:
            state.out = False
        strategy.play_context.recount()
    elif action == "refresh_inventory" and cursor.state.host.node and strategy.is_first(cursor):
        run_context.inventory.refresh(await (await run_context.dependencies.cluster()).nodes())
