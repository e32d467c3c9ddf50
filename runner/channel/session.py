"""The controller's side of one agent."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from runner.agent.result import Result
from runner.agent.runtime.frames import Message, ProtocolError
from runner.agent.runtime.timing import Timing
from runner.channel.replies import field, result_in, texts
from runner.channel.requests import Parcel
from runner.channel.wire import Wire
from runner.model.calls import Connection, Line, ModuleCall, Parting, RunIdentity
from runner.model.errors import KplayError, UnknownOutcome, Unreachable

DEFAULT_TIMING = Timing()

_LAST_CALL = 2  # Seconds that closing waits for a call that still runs.


async def open_session(
    line: Line,
    run: RunIdentity,
    *,
    on_host: bool,
    progress: Callable[[str], None] = lambda text: None,
    timing: Timing = DEFAULT_TIMING,
    state_dir: Path | None = None,
) -> Connection:
    """Start the agent at the end of a line, or raise Unreachable. The line is released with the session."""
    session = Session(line, run, on_host, progress, timing)
    try:
        await session.open(None if on_host else dict(os.environ), state_dir)
    except BaseException:
        await asyncio.shield(session.hang_up())
        raise
    return session


def _unreached(loss: KplayError) -> Unreachable:
    return Unreachable(loss.message, loss.remedy or "Run the play again.")


class _Exchange:
    """One request, from its turn until the agent is done with it."""

    def __init__(self, number: int, calls: int, parcel: Parcel) -> None:
        self.number = number
        self.calls = calls
        self.results = 0
        self.parcel = parcel
        self.replies: asyncio.Queue[Result | Message | KplayError] = asyncio.Queue()

    async def reply(self) -> Result | Message:
        reply = await self.replies.get()
        if isinstance(reply, KplayError):
            raise reply
        return reply


class Session:
    def __init__(
        self, line: Line, run: RunIdentity, on_host: bool, progress: Callable[[str], None], timing: Timing
    ) -> None:
        self.debts: Collection[str] = ()
        self._line = line
        self._progress = progress
        self._timing = timing
        self._turn = asyncio.Lock()  # The agent's `done` frees it, whatever became of the caller.
        self._requests = 0
        self._halts = 0
        self._exchange: _Exchange | None = None
        self._loss: KplayError | None = None
        self._closed = False
        hello = {"pod": line.identity, "run": asdict(run), "on_host": on_host, "timing": timing._asdict()}
        self._wire = Wire(line, hello, timing, self._deliver, self._lose)

    async def open(self, environment: dict[str, str] | None, state_dir: Path | None) -> None:
        request = {"type": "open", "environment": environment, "state_dir": state_dir and str(state_dir)}
        self.debts = tuple((await self._ask(request))["debts"])

    async def call(self, call: ModuleCall) -> Result:
        (result,) = [result async for result in self.batch([call])]
        return result

    async def batch(self, calls: Sequence[ModuleCall]) -> AsyncIterator[Result]:
        if not calls:
            return
        exchange = await self._begin({}, calls)
        try:
            while isinstance(reply := await exchange.reply(), Result):
                yield reply
        finally:
            if self._exchange is exchange:  # Nobody is left to hear of the rest.
                self._signal("halt")

    async def amend_debts(self, owe: Collection[str] = (), settle: Collection[str] = ()) -> None:
        if owe or settle:
            await self._ask({"type": "debts", "owe": list(owe), "settle": list(settle)})

    async def halt(self) -> None:
        self._halts += 1
        self._signal("halt")

    async def cancel(self) -> None:
        self._halts += 1
        self._signal("cancel")

    async def close(self, parting: Parting = Parting.DONE) -> Sequence[str]:
        if self._closed:
            return []
        self._closed = True
        try:
            return await self._take_leave(parting)
        finally:
            await asyncio.shield(self.hang_up())

    async def _take_leave(self, parting: Parting) -> list[str]:
        self._signal("halt")
        try:
            async with asyncio.timeout(_LAST_CALL), self._turn:
                pass
        except TimeoutError:
            return ["A task was still running when kplay left. The node lets it finish."]
        with suppress(KplayError, TimeoutError):
            async with asyncio.timeout(self._timing.closing):
                return list((await self._ask({"type": "close", "parting": parting.name}))["notices"])
        if self._loss or parting is Parting.REBOOT:
            return []
        return ["The agent did not answer when kplay left. Check that the node is Ready."]

    async def hang_up(self) -> None:
        await self._wire.close()
        self._lose(KplayError("the connection to the node was closed"))
        await self._line.release()

    async def _ask(self, request: Message) -> Message:
        reply = await (await self._begin(request)).reply()
        assert isinstance(reply, dict)
        return reply

    async def _begin(self, request: Message, calls: Sequence[ModuleCall] = ()) -> _Exchange:
        await self._turn.acquire()
        try:
            parcel, halts = Parcel(), self._halts
            if calls:
                request = await parcel.pack(calls)
            if self._loss:
                raise _unreached(self._loss)
        except BaseException:
            self._turn.release()
            raise
        self._requests += 1
        self._exchange = _Exchange(self._requests, len(calls), parcel)
        timing = self._timing
        self._wire.reach = (timing.reach_idle, timing.reach_call, timing.reach_batch)[min(len(calls), 2)]
        self._wire.post({**request, "id": self._requests, "ack": self._wire.received})
        if halts != self._halts:  # It came while a large file was being read.
            self._signal("halt")
        return self._exchange

    def _signal(self, kind: str) -> None:
        if self._exchange and self._exchange.calls:
            self._wire.post({"type": kind, "id": self._exchange.number})

    def _deliver(self, message: Message) -> None:
        kind, exchange = message["type"], self._exchange
        if kind == "lost":
            self._lose(KplayError(field(message, "reason", str), field(message, "remedy", str, "") or None))
        elif exchange is None:
            if not self._loss:
                raise ProtocolError("an answer to no request")
        elif kind == "result" and exchange.results < exchange.calls:
            exchange.replies.put_nowait(result_in(message))
            exchange.results += 1
        elif kind == "pull":
            self._wire.post({**exchange.parcel.chunk(message), "id": exchange.number})
        elif kind == "progress":
            self._progress(field(message, "text", str))
        elif kind == "done" and (exchange.results or not exchange.calls):
            self._end(exchange, {name: texts(message, name) for name in ("debts", "notices")})
        else:
            raise ProtocolError(f"an unexpected {kind[:20]!r}")

    def _end(self, exchange: _Exchange, reply: Message | KplayError) -> None:
        exchange.replies.put_nowait(reply)
        self._exchange = None
        self._wire.settle()
        self._turn.release()

    def _lose(self, loss: KplayError) -> None:
        if self._loss:
            return
        self._loss = loss
        if exchange := self._exchange:
            if exchange.calls and exchange.results == exchange.calls:
                self._end(exchange, {})
            elif exchange.calls and self._wire.sent:
                remedy = (
                    loss.remedy or "See on the node whether the task did its work, before you run it again."
                )
                self._end(exchange, UnknownOutcome(loss.message, remedy))
            else:
                self._end(exchange, _unreached(loss))
