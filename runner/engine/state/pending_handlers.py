"""The handlers that were notified on a host and have not started, here and in the node's own record.

Where it can, the record changes with the call itself, so that it is right even if kplay is killed.
"""

from collections.abc import Collection, Iterable
from contextlib import suppress

from runner.agent.result import Result
from runner.engine.state.connections import Connections
from runner.model.calls import ModuleCall
from runner.model.errors import UnknownOutcome, Unreachable
from runner.model.hosts import Host
from runner.model.interruption import Interrupted
from runner.model.tasks import Play, Task
from runner.plan.handlers import handler_key


class PendingHandlers:
    def __init__(self, host: Host, connections: Connections, dry_run: bool) -> None:
        self.notified: set[Task] = set()
        self.from_earlier_run: set[Task] = set()  # Those of `notified` that an earlier run left.
        self.is_recorded = host.node is not None and not dry_run
        self._host = host
        self._connections = connections
        self._play_identity = ""
        self._added: set[str] = set()  # What this play has put in the node's record.
        self._cleared: set[str] = set()  # What this run has taken out of it.

    def begin_play(self, play: Play) -> None:
        self._play_identity = play.identity
        self.notified, self.from_earlier_run, self._added = set(), set(), set()

    def keys(self, handlers: Iterable[Task]) -> tuple[str, ...]:
        """How the node's record names these."""
        return tuple(f"{self._play_identity}\n{handler_key(handler)}" for handler in handlers)

    def note_call(self, call: ModuleCall, result: Result) -> None:
        """Keep up with what the node did to its record while it served a call."""
        self._note(call.notifies if result.changed and not result.failed else (), call.clears)

    async def collect(self, handlers: Collection[Task]) -> None:
        """Notify those of the play's handlers that earlier runs left pending."""
        if handlers and self._host.node:
            await self._connections.reach_once(self._host)
            left = self._left_by_earlier_runs().difference(self.keys(self.notified))
            by_key = dict(zip(self.keys(handlers), handlers, strict=True))
            self.from_earlier_run = {by_key[key] for key in left & by_key.keys()}
            self.notified |= self.from_earlier_run

    async def record(self) -> None:
        """Add the notifications that no call carried."""
        if self.notified:
            await self._amend(add=set(self.keys(self.notified)) - self._on_node())

    def forget(self, handler: Task) -> None:
        self.notified.discard(handler)
        self.from_earlier_run.discard(handler)

    async def clear(self, handler: Task) -> None:
        """Take a handler out of the record, unless its own call did."""
        await self._amend(clear=self._on_node().intersection(self.keys([handler])))

    async def clear_all(self) -> None:
        """A play that ends well leaves nothing pending, even if it chose to end before a flush."""
        await self._amend(clear=set(self._added))

    def _left_by_earlier_runs(self) -> set[str]:
        return set(self._connections.pending_handlers_found(self._host)) - self._cleared

    def _on_node(self) -> set[str]:
        return self._added | self._left_by_earlier_runs()

    def _note(self, add: Collection[str], clear: Collection[str]) -> None:
        self._added = self._added.difference(clear).union(add)
        self._cleared.update(clear)

    async def _amend(self, add: Collection[str] = (), clear: Collection[str] = ()) -> None:
        if (add or clear) and self.is_recorded:
            # If the node is lost, its next task says so; the record then keeps what it last knew.
            with suppress(Unreachable, UnknownOutcome, Interrupted):
                async with self._connections.connection(self._host, None) as connection:
                    await connection.amend_pending_handlers(add, clear)
                self._note(add, clear)
