"""The controller's side of the hold, which keeps two runs off one node."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from time import monotonic

from runner.agent.protocol.frames import Message
from runner.agent.state.hold import not_freed, waiting_for
from runner.channel.requests import Requests
from runner.model.errors import Unreachable

_WAIT = 2  # Seconds that the agent waits for the hold, before the controller has another look.
_GLANCE = 1  # Seconds. An agent whose run is dead needs so long to notice that it should give way.


class NodeHold:
    """`is_running` says whether a run still has a Job, given its namespace and its id."""

    def __init__(
        self,
        requests: Requests,
        timeout: float,
        progress: Callable[[str], None],
        is_running: Callable[[str, str], Awaitable[bool]] | None,
    ) -> None:
        self.holder = ""  # The run that holds the node, while it is another.
        self.pending_handlers: Collection[str] = ()  # The agent reads them once it has the hold.
        self._requests = requests
        self._timeout = timeout
        self._progress = progress
        self._is_running = is_running
        self._overdue_run: Sequence[str] = ()  # The namespace and id of a holder whose next Job is late.
        self._holder_named = ""

    def note(self, answer: Message) -> None:
        """The answer to `open` or `hold`, each of which tries to take it."""
        self.holder, self._overdue_run = answer["holder"], answer["overdue"]
        self.pending_handlers = tuple(answer["pending_handlers"])
        self._requests.may_have_changed |= answer["guards_files"]  # Any restart may now be rolled back.

    async def try_to_take(self, seconds: float) -> None:
        dead_run = None
        if self._overdue_run and self._is_running and not await self._is_running(*self._overdue_run):
            dead_run = self._overdue_run[1]
        self.note(await self._requests.ask({"type": "hold", "seconds": seconds, "dead_run": dead_run}))

    async def wait(self, deadline: float) -> None:
        while self.holder:
            if (left := deadline - monotonic()) <= 0:
                raise self.not_freed()
            self.say_who_holds()
            await self.try_to_take(min(left, _WAIT))

    async def release(self) -> None:
        """Only before the first call."""
        if not self.holder:
            await self._requests.ask({"type": "release"})

    def say_who_holds(self) -> None:
        if self.holder != self._holder_named:
            self._holder_named = self.holder
            self._progress(waiting_for(self.holder))

    def not_freed(self) -> Unreachable:
        return Unreachable(*not_freed(self.holder, self._timeout))


async def take_holds(holds: Mapping[str, NodeHold], timeout: float) -> dict[str, Unreachable]:
    """Returns why each node that is not held is not.

    A run waits only for the first node by name that it lacks, and keeps none that comes after that one.
    So two runs never each wait for a node that the other has.
    """
    deadline, failures = monotonic() + timeout, {}

    async def try_to(node: str, request: Awaitable[None]) -> None:
        try:
            await request
        except Unreachable as failure:
            failures[node] = failure

    def usable() -> list[str]:
        return sorted(holds.keys() - failures.keys())

    while lacking := [node for node in usable() if holds[node].holder]:
        if monotonic() >= deadline:
            return failures | {node: holds[node].not_freed() for node in lacking}
        for node in lacking:
            holds[node].say_who_holds()
        first = lacking[0]
        later = [node for node in usable() if node > first]
        await asyncio.gather(*(try_to(node, holds[node].release()) for node in later))
        await try_to(first, holds[first].wait(deadline))
        await asyncio.gather(*(try_to(node, holds[node].try_to_take(_GLANCE)) for node in later))
    return failures
