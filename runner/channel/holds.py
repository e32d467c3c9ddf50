"""Takes the holds on several nodes, so that two runs never each wait for a node that the other has.

A run waits only for the first node by name that it lacks, and keeps none that comes after that one.
"""

import asyncio
from collections.abc import Awaitable, Mapping
from time import monotonic

from runner.channel.session import Session
from runner.model.errors import Unreachable

_GLANCE = 1  # Seconds. An agent whose run is dead needs so long to notice that it should give way.


class HoldGroup:
    """The nodes whose agents start at about the same time. None gets a task before all are held."""

    def __init__(self, timeout: float) -> None:
        self.sealed = False  # It takes no further node.
        self._timeout = timeout
        self._starting = 0
        self._sessions: dict[str, Session] = {}
        self._taking: asyncio.Future[asyncio.Task[dict[str, Unreachable]]] = asyncio.Future()

    async def join(self, node: str, opening: Awaitable[Session]) -> Session:
        self._starting += 1
        try:
            session = self._sessions[node] = await opening
        finally:
            self._starting -= 1
            if not self._starting:
                self.sealed = True
                self._taking.set_result(asyncio.create_task(take_holds(self._sessions, self._timeout)))
        try:
            failures = await asyncio.shield(await asyncio.shield(self._taking))
            if node in failures:
                raise failures[node]
        except BaseException:
            await asyncio.shield(session.hang_up())
            raise
        return session


async def take_holds(sessions: Mapping[str, Session], timeout: float) -> dict[str, Unreachable]:
    """Returns why each node that is not held is not."""
    deadline, failures = monotonic() + timeout, {}

    async def try_to(node: str, request: Awaitable[None]) -> None:
        try:
            await request
        except Unreachable as failure:
            failures[node] = failure

    def usable() -> list[str]:
        return sorted(sessions.keys() - failures.keys())

    while lacking := [node for node in usable() if sessions[node].holder]:
        if monotonic() >= deadline:
            return failures | {node: sessions[node].not_freed() for node in lacking}
        for node in lacking:
            sessions[node].say_who_holds()
        first = lacking[0]
        later = [node for node in usable() if node > first]
        await asyncio.gather(*(try_to(node, sessions[node].release_hold()) for node in later))
        await try_to(first, sessions[first].wait_for_hold(deadline))
        await asyncio.gather(*(try_to(node, sessions[node].try_hold(_GLANCE)) for node in later))
    return failures
