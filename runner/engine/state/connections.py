"""Connections, keyed by node and opened on first use. A node's Jobs follow one another."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from itertools import cycle
from typing import Any

from runner.agent.result import Result
from runner.model.calls import CloseReason, Connection, Transport
from runner.model.errors import UnknownOutcome, Unreachable
from runner.model.hosts import Host
from runner.model.interruption import Interruption
from runner.plan.graph import JobSegment

# Hosts that all delegate to one dead node learn so at once, not each after a wait of its own.
REFUSAL_SECONDS = 30
PLATFORM_VARIABLE = "kplay_platform"
LOCAL_LANES = tuple(f"local-{number}" for number in range(5))


@dataclass(eq=False)
class _Slot:
    host: Host
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    transport: Transport | None = None
    connection: Connection | None = None
    segment: JobSegment | None = None
    pending_handlers: Collection[str] | None = None  # None until a Job has read them.
    learned: dict[str, Any] = field(default_factory=dict)  # Variables from the node's latest agent.
    refusal: tuple[Unreachable, float] | None = None


class Connections:
    def __init__(
        self,
        transport_for: Callable[[Host], Awaitable[Transport]],
        interruption: Interruption,
        notice: Callable[[Host, str], None],
        late_failure: Callable[[Host, Result], None],
        mask: Callable[[str], str],
    ) -> None:
        """`late_failure` is told what the guard found after a node's last task had ended."""
        self.hold_together = False  # Whether nodes that are opened at once must all be held before any task.
        self._late_failure = late_failure
        self._transport_for = transport_for
        self._interruption = interruption
        self._notice = notice
        self._mask = mask
        self._slots: dict[str, _Slot] = {}
        self._lanes = cycle(LOCAL_LANES)

    @asynccontextmanager
    async def connection(self, host: Host, segment: JobSegment | None) -> AsyncIterator[Connection]:
        """The node's agent, for the caller alone. With no `segment`, whichever Job the node has will do."""
        slot = self._slot(host)
        async with slot.turn:
            slot.host = host  # Two plays may know one node by two names.
            if segment and slot.segment and segment is not slot.segment and host.node:
                self._interruption.check()  # The node would stay held for a Job that never comes.
                await self._close(slot, CloseReason.NEXT_JOB)
            connection = slot.connection or await self._open(slot, segment)
            slot.segment = slot.segment or segment
            try:
                yield connection
            except (Unreachable, UnknownOutcome):
                await self._close(slot, CloseReason.UNFINISHED)
                raise

    async def reach_once(self, host: Host) -> None:
        """Start a Job on the node, unless it has had one."""
        if self._slot(host).pending_handlers is None:
            async with self.connection(host, None):
                pass

    def variables_of(self, host: Host) -> Mapping[str, Any]:
        """`kplay_platform`, from when the node is first reached. The mapping stays live."""
        return self._slot(host).learned if host.node else {}

    def pending_handlers_found(self, host: Host) -> Collection[str]:
        """What the node's record held when this run first reached it."""
        return self._slot(host).pending_handlers or ()

    async def disconnect(self, host: Host, close_reason: CloseReason) -> None:
        slot = self._slot(host)
        async with slot.turn:
            slot.refusal = None
            await self._close(slot, close_reason)

    async def close(self, reason_for: Callable[[Host], CloseReason]) -> None:
        await asyncio.gather(*(self._close(slot, reason_for(slot.host)) for slot in self._slots.values()))
        for slot in self._slots.values():
            if slot.transport and (rollback := await slot.transport.rollback_of_lost_agent(slot.host)):
                self._late_failure(slot.host, rollback)

    async def obey_interruption(self) -> None:
        await self._interruption.stop.wait()
        await self._tell_all(lambda connection: connection.halt())
        await self._interruption.cancel.wait()
        await self._tell_all(lambda connection: connection.cancel())

    async def _tell_all(self, tell: Callable[[Connection], Awaitable[None]]) -> None:
        async def try_to_tell(connection: Connection) -> None:
            with suppress(Unreachable, UnknownOutcome):  # The task that waits on it reports that.
                await tell(connection)

        await asyncio.gather(
            *(try_to_tell(slot.connection) for slot in self._slots.values() if slot.connection)
        )

    def _slot(self, host: Host) -> _Slot:
        assert not host.off_cluster, "it would be taken for this machine"
        key = host.node.uid if host.node else self._local_lane()
        if key not in self._slots:
            self._slots[key] = _Slot(host)
        return self._slots[key]

    def _local_lane(self) -> str:
        """Hosts that delegate a slow task to this machine do not all wait in one line."""
        idle = (
            lane for lane in LOCAL_LANES if lane not in self._slots or not self._slots[lane].turn.locked()
        )
        return next(idle, None) or next(self._lanes)

    async def _open(self, slot: _Slot, segment: JobSegment | None) -> Connection:
        if slot.refusal and time.monotonic() < slot.refusal[1]:
            raise slot.refusal[0]
        self._interruption.check()
        transport = slot.transport = await self._transport_for(slot.host)
        try:
            title = self._mask(segment.title) if segment else "tasks"  # The Job stores it.
            opening = transport.open(slot.host, title, self.hold_together)
            slot.connection = await self._interruption.unless_stopped(opening)
        except Unreachable as refusal:
            slot.refusal = refusal, time.monotonic() + REFUSAL_SECONDS
            raise
        if slot.connection.platform:
            slot.learned[PLATFORM_VARIABLE] = slot.connection.platform
        if slot.pending_handlers is None:
            slot.pending_handlers = set(slot.connection.pending_handlers)
        return slot.connection

    async def _close(self, slot: _Slot, close_reason: CloseReason) -> None:
        connection, slot.connection, slot.segment = slot.connection, None, None
        if not connection:
            return
        for notice in await connection.close(close_reason):
            self._notice(slot.host, notice)
        if failure := connection.take_late_failure():
            self._late_failure(slot.host, failure)
