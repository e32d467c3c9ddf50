"""Keeps each node's record of the handlers that were notified and have not started.

Where it can, the record changes with the call itself, so that it is right even if kplay is killed.
"""

from collections.abc import Collection
from contextlib import suppress

from runner.engine.state.cursor import Cursor
from runner.engine.state.play_context import PlayContext
from runner.engine.task.rendered_task import RenderedTask
from runner.model.errors import KplayError, UnknownOutcome, Unreachable
from runner.model.interruption import Interrupted
from runner.model.tasks import Task


def terms_of(
    play_context: PlayContext, cursor: Cursor, rendered: RenderedTask
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The debts that an errand's call records if it changes something, and those that it settles."""
    task = rendered.task
    if not (_keeps_record(play_context, cursor) and rendered.on_own_node) or rendered.check:
        return (), ()
    owed: list[Task] = []
    if task.changed_when in ((), (True,)):
        with suppress(KplayError):  # An unknown handler is a fault only once the task has changed.
            owed = play_context.handlers_notified_by(task, rendered.scope)
    return tuple(map(play_context.debt, owed)), (
        play_context.debt(task),
    ) if task.include_context.handlers else ()


async def collect(play_context: PlayContext, cursor: Cursor) -> None:
    """Notify the handlers that earlier runs of this play left owed."""
    if play_context.handlers and not play_context.run_context.verifying:
        owed = await play_context.run_context.connections.debts(cursor.state.host) - set(
            map(play_context.debt, cursor.notified)
        )
        by_debt = {play_context.debt(handler): handler for handler in play_context.handlers}
        cursor.owed = {by_debt[debt] for debt in owed & by_debt.keys()}
        cursor.notified |= cursor.owed


async def record(play_context: PlayContext, cursor: Cursor) -> None:
    """Add the notifications that no call carried."""
    known = cursor.debts | play_context.run_context.connections.known_pending_handlers(cursor.state.host)
    await _amend(play_context, cursor, owe=set(map(play_context.debt, cursor.notified)) - known)


async def settle(play_context: PlayContext, cursor: Cursor, handler: Task) -> None:
    """Remove a handler's debt, unless its own call did."""
    debt, earlier = (
        play_context.debt(handler),
        play_context.run_context.connections.known_pending_handlers(cursor.state.host),
    )
    if (debt in cursor.debts or debt in earlier) and not cursor.sent:
        await _amend(play_context, cursor, settle=[debt])
        earlier.discard(debt)


async def settle_before_handler(play_context: PlayContext, cursor: Cursor, rendered: RenderedTask) -> None:
    """A handler that starts elsewhere than on its host cannot carry the settling in its call."""
    carried = rendered.clears and play_context.run_context.project.registry.is_one_call(rendered.module)
    if cursor.frame.handlers and not carried:
        await settle(play_context, cursor, rendered.task)


async def forgive(play_context: PlayContext, cursor: Cursor) -> None:
    """A play that ends well owes nothing, even if it chose to end before a flush."""
    await _amend(play_context, cursor, settle=cursor.debts)


async def _amend(
    play_context: PlayContext, cursor: Cursor, owe: Collection[str] = (), settle: Collection[str] = ()
) -> None:
    if not (owe or settle) or not _keeps_record(play_context, cursor):
        return
    # If the node is lost, its next task says so; the record then keeps what it last knew.
    with suppress(Unreachable, UnknownOutcome, Interrupted):
        async with play_context.run_context.connections.connection(cursor.state.host, None) as connection:
            await connection.amend_pending_handlers(owe, settle)
        cursor.debts = cursor.debts.union(owe).difference(settle)


def _keeps_record(play_context: PlayContext, cursor: Cursor) -> bool:
    return cursor.state.host.node is not None and not play_context.run_context.options.check
