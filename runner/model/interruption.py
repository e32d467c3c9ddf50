"""Ctrl-C: the first lets running tasks finish, and the second cancels them."""

import asyncio
from collections.abc import Awaitable
from typing import TypeVar

T = TypeVar("T")


class Interrupted(Exception):
    """The user stopped the run before this could start or end."""


class Interruption:
    def __init__(self) -> None:
        self.stop = asyncio.Event()
        self.cancel = asyncio.Event()

    @property
    def requested(self) -> bool:
        return self.stop.is_set()

    def request(self) -> None:
        (self.cancel if self.requested else self.stop).set()

    def check(self) -> None:
        if self.requested:
            raise Interrupted

    async def sleep(self, seconds: float) -> None:
        await self.unless_stopped(asyncio.sleep(seconds))

    async def unless_stopped(self, work: Awaitable[T]) -> T:
        """For waiting, not for work on a node: it is abandoned at the first request."""
        working, stopping = asyncio.ensure_future(work), asyncio.ensure_future(self.stop.wait())
        try:
            await asyncio.wait([working, stopping], return_when=asyncio.FIRST_COMPLETED)
        finally:
            stopping.cancel()
            working.cancel()
        await asyncio.wait([working])
        if working.cancelled():
            raise Interrupted
        return working.result()
