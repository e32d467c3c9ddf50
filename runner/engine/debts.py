"""Keeps each node's record of the handlers that were notified and have not started.

Where it can, the record changes with the call itself, so that it is right even if kplay is killed.
"""

from collections.abc import Collection
from contextlib import suppress

from runner.engine.cursor import Cursor
from runner.engine.errand import Errand
from runner.engine.interruption import Interrupted
from runner.engine.scene import Scene
from runner.model.errors import KplayError, UnknownOutcome, Unreachable
from runner.model.tasks import Task


def terms_of(scene: Scene, cursor: Cursor, errand: Errand) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The debts that an errand's call records if it changes something, and those that it settles."""
    task = errand.task
    if not (_keeps_record(scene, cursor) and errand.on_own_node) or errand.check:
        return (), ()
    owed: list[Task] = []
    if task.changed_when in ((), (True,)):
        with suppress(KplayError):  # An unknown handler is a fault only once the task has changed.
            owed = scene.handlers_notified_by(task, errand.scope)
    return tuple(map(scene.debt, owed)), (scene.debt(task),) if task.surroundings.handlers else ()


async def collect(scene: Scene, cursor: Cursor) -> None:
    """Notify the handlers that earlier runs of this play left owed."""
    if scene.handlers and not scene.stage.verifying:
        owed = await scene.stage.pool.debts(cursor.state.host) - set(map(scene.debt, cursor.notified))
        by_debt = {scene.debt(handler): handler for handler in scene.handlers}
        cursor.owed = {by_debt[debt] for debt in owed & by_debt.keys()}
        cursor.notified |= cursor.owed


async def record(scene: Scene, cursor: Cursor) -> None:
    """Add the notifications that no call carried."""
    known = cursor.debts | scene.stage.pool.known_debts(cursor.state.host)
    await _amend(scene, cursor, owe=set(map(scene.debt, cursor.notified)) - known)


async def settle(scene: Scene, cursor: Cursor, handler: Task) -> None:
    """Remove a handler's debt, unless its own call did."""
    debt, earlier = scene.debt(handler), scene.stage.pool.known_debts(cursor.state.host)
    if (debt in cursor.debts or debt in earlier) and not cursor.sent:
        await _amend(scene, cursor, settle=[debt])
        earlier.discard(debt)


async def settle_before_handler(scene: Scene, cursor: Cursor, errand: Errand) -> None:
    """A handler that starts elsewhere than on its host cannot carry the settling in its call."""
    carried = errand.settles and scene.stage.project.catalog.is_one_call(errand.module)
    if cursor.frame.handlers and not carried:
        await settle(scene, cursor, errand.task)


async def forgive(scene: Scene, cursor: Cursor) -> None:
    """A play that ends well owes nothing, even if it chose to end before a flush."""
    await _amend(scene, cursor, settle=cursor.debts)


async def _amend(
    scene: Scene, cursor: Cursor, owe: Collection[str] = (), settle: Collection[str] = ()
) -> None:
    if not (owe or settle) or not _keeps_record(scene, cursor):
        return
    # If the node is lost, its next task says so; the record then keeps what it last knew.
    with suppress(Unreachable, UnknownOutcome, Interrupted):
        async with scene.stage.pool.connection(cursor.state.host, None) as connection:
            await connection.amend_debts(owe, settle)
        cursor.debts = cursor.debts.union(owe).difference(settle)


def _keeps_record(scene: Scene, cursor: Cursor) -> bool:
    return cursor.state.host.node is not None and not scene.stage.options.check
