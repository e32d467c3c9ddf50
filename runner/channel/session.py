"""The controller's side of one agent."""

import asyncio
import os
from collections.abc import AsyncGenerator, Awaitable, Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from time import monotonic
from typing import NamedTuple

from runner.agent.guard.canary import Answer
from runner.agent.protocol.frames import Message, ProtocolError
from runner.agent.protocol.timing import Timing
from runner.agent.result import Result
from runner.agent.state.hold import not_freed, waiting_for
from runner.channel.reliable_stream import ReliableStream
from runner.channel.replies import done_in, field, result_in
from runner.channel.requests import RequestEncoder
from runner.model.calls import AgentEndpoint, CloseReason, ModuleCall, RunIdentity
from runner.model.errors import KplayError, UnknownOutcome, Unreachable

DEFAULT_TIMING = Timing()

_LAST_CALL = 2  # Seconds that closing waits for a call that still runs.
_HOLD_WAIT = 2  # Seconds that the agent waits for the hold, before the controller has another look.


class ClusterHooks(NamedTuple):
    """What an agent in a pod may need of the cluster."""

    namespace: str
    start_canary: Callable[[], Awaitable[Answer]]
    is_running: Callable[[str, str], Awaitable[bool]]  # Given a namespace and a run's id.


async def open_session(
    endpoint: AgentEndpoint,
    run: RunIdentity,
    *,
    on_host: bool,
    progress: Callable[[str], None] = lambda text: None,
    timing: Timing = DEFAULT_TIMING,
    state_dir: Path | None = None,
    cluster: ClusterHooks | None = None,
    wait_for_hold: bool = True,
) -> "Session":
    """Start the agent at the end of a line, or raise Unreachable. The line is released with the session."""
    session = Session(endpoint, run, on_host, progress, timing, cluster)
    try:
        await session.open(None if on_host else dict(os.environ), state_dir)
        if wait_for_hold:
            await session.wait_for_hold(monotonic() + run.hold_timeout)
    except BaseException:
        await asyncio.shield(session.hang_up())
        raise
    return session


def _unreached(loss: KplayError) -> Unreachable:
    return Unreachable(loss.message, loss.remedy or "Run the play again.")


class _Exchange:
    """One request, from its turn until the agent is done with it."""

    def __init__(self, number: int, calls: int, encoder: RequestEncoder) -> None:
        self.number = number
        self.calls = calls
        self.results = 0
        self.encoder = encoder
        self.replies: asyncio.Queue[Result | Message | KplayError] = asyncio.Queue()

    async def reply(self) -> Result | Message:
        reply = await self.replies.get()
        if isinstance(reply, KplayError):
            raise reply
        return reply


class Session:
    def __init__(
        self,
        endpoint: AgentEndpoint,
        run: RunIdentity,
        on_host: bool,
        progress: Callable[[str], None],
        timing: Timing,
        cluster: ClusterHooks | None,
    ) -> None:
        self.pending_handlers: Collection[str] = ()
        self.units: Collection[str] = ()
        self.holder = ""  # The run that holds the node, while it is another.
        self.met_orphan = False  # An agent of this run that lost its pod still guards the node.
        self.may_have_changed = False
        self._late_failure: Result | None = None
        self._overdue_run: Sequence[str] = ()  # The namespace and id of a holder whose next Job is late.
        self._holder_named = ""
        self._hold_timeout = run.hold_timeout
        self._cluster = cluster
        self._canary: asyncio.Task[None] | None = None
        self._endpoint = endpoint
        self._progress = progress
        self._timing = timing
        self._turn = asyncio.Lock()  # The agent's `done` frees it, whatever became of the caller.
        self._requests = 0
        self._halts = 0
        self._exchange: _Exchange | None = None
        self._loss: KplayError | None = None
        self._closed = self._lost = False
        hello = {"pod": endpoint.identity, "run": asdict(run), "on_host": on_host, "timing": timing._asdict()}
        self._stream = ReliableStream(endpoint, hello, timing, self._deliver, self._lose)

    async def open(self, environment: dict[str, str] | None, state_dir: Path | None) -> None:
        request = {"type": "open", "environment": environment, "state_dir": state_dir and str(state_dir)}
        answer = await self._ask(request)
        self.units, self.met_orphan = tuple(answer["units"]), answer["orphan"]
        self._note_hold(answer)

    @property
    def lost(self) -> bool:
        """The agent went away without taking its leave."""
        return self._lost

    def take_late_failure(self) -> Result | None:
        failure, self._late_failure = self._late_failure, None
        return failure

    async def ask_late_failure(self) -> Result | None:
        """It would otherwise fail the next call."""
        await self._ask({"type": "failure"})
        return self.take_late_failure()

    async def try_hold(self, seconds: float) -> None:
        dead_run = None
        if self._overdue_run and self._cluster and not await self._cluster.is_running(*self._overdue_run):
            dead_run = self._overdue_run[1]
        self._note_hold(await self._ask({"type": "hold", "seconds": seconds, "dead_run": dead_run}))

    async def wait_for_hold(self, deadline: float) -> None:
        while self.holder:
            if (left := deadline - monotonic()) <= 0:
                raise self.not_freed()
            self.say_who_holds()
            await self.try_hold(min(left, _HOLD_WAIT))

    async def release_hold(self) -> None:
        """Only before the first call."""
        if not self.holder:
            await self._ask({"type": "release"})

    def say_who_holds(self) -> None:
        if self.holder != self._holder_named:
            self._holder_named = self.holder
            self._progress(waiting_for(self.holder))

    def not_freed(self) -> Unreachable:
        return Unreachable(*not_freed(self.holder, self._hold_timeout))

    def _note_hold(self, answer: Message) -> None:
        self.pending_handlers, self.holder, self._overdue_run = (
            tuple(answer["pending_handlers"]),
            answer["holder"],
            answer["overdue"],
        )

    async def call(self, call: ModuleCall) -> Result:
        (result,) = [result async for result in self.pipeline([call])]
        return result

    async def pipeline(self, calls: Sequence[ModuleCall]) -> AsyncGenerator[Result]:
        if not calls:
            return
        exchange = await self._begin({}, calls)
        self.may_have_changed |= sum(not call.check for call in calls) > 1  # Results may be lost.
        try:
            while isinstance(reply := await exchange.reply(), Result):
                self.may_have_changed |= reply.changed
                yield reply
        finally:
            if self._exchange is exchange:  # Nobody is left to hear of the rest.
                self._signal("halt")

    async def amend_pending_handlers(self, add: Collection[str] = (), clear: Collection[str] = ()) -> None:
        if add or clear:
            await self._ask({"type": "pending_handlers", "add": list(add), "clear": list(clear)})

    async def halt(self) -> None:
        self._halts += 1
        self._signal("halt")

    async def cancel(self) -> None:
        self._halts += 1
        self._signal("cancel")

    async def close(
        self, close_reason: CloseReason = CloseReason.DONE, next_job_seconds: float = 0
    ) -> Sequence[str]:
        """`next_job_seconds` is how long the run's next Job on the node may take to start."""
        if self._closed:
            return []
        self._closed = True
        try:
            return await self._take_leave(close_reason, next_job_seconds)
        finally:
            self._lost = self._loss is not None
            await asyncio.shield(self.hang_up())

    async def _take_leave(self, close_reason: CloseReason, next_job_seconds: float) -> list[str]:
        self._signal("halt")
        try:
            async with asyncio.timeout(_LAST_CALL), self._turn:
                pass
        except TimeoutError:
            return ["A task was still running when kplay left. The node lets it finish."]
        if self._loss:
            return []
        lease = {"seconds": next_job_seconds, "namespace": self._cluster.namespace} if self._cluster else {}
        # The guard has a last look, and may have to roll back before the agent can answer.
        guarded = self.may_have_changed and self.units and close_reason is not CloseReason.REBOOT
        with suppress(KplayError, TimeoutError):
            async with asyncio.timeout(self._timing.reach_pipeline if guarded else self._timing.closing):
                answer = await self._ask({"type": "close", "close_reason": close_reason.name, "lease": lease})
                return list(answer["notices"])
        if close_reason is CloseReason.REBOOT or (self._loss and not guarded):
            return []
        return ["The agent did not answer when kplay left. Check that the node is Ready."]

    async def hang_up(self) -> None:
        if self._canary:
            self._canary.cancel()
            await asyncio.wait([self._canary])
        await self._stream.close()
        self._lose(KplayError("the connection to the node was closed"))
        await self._endpoint.release()

    async def _ask(self, request: Message) -> Message:
        reply = await (await self._begin(request)).reply()
        assert isinstance(reply, dict)
        return reply

    async def _begin(self, request: Message, calls: Sequence[ModuleCall] = ()) -> _Exchange:
        await self._turn.acquire()
        try:
            encoder, halts = RequestEncoder(), self._halts
            if calls:
                request = await encoder.pack(calls)
            if self._loss:
                raise _unreached(self._loss)
        except BaseException:
            self._turn.release()
            raise
        self._requests += 1
        self._exchange = _Exchange(self._requests, len(calls), encoder)
        timing = self._timing
        self._stream.reach = (timing.reach_idle, timing.reach_call, timing.reach_pipeline)[min(len(calls), 2)]
        self._stream.post({**request, "id": self._requests, "ack": self._stream.received})
        if halts != self._halts:  # It came while a large file was being read.
            self._signal("halt")
        return self._exchange

    def _signal(self, kind: str) -> None:
        if self._exchange and self._exchange.calls:
            self._stream.post({"type": kind, "id": self._exchange.number})

    def _deliver(self, message: Message) -> None:
        kind, exchange = message["type"], self._exchange
        if kind == "lost":
            self._lose(KplayError(field(message, "reason", str), field(message, "remedy", str, "") or None))
        elif kind == "canary":
            self._canary = asyncio.create_task(
                self._answer_canary(field(message, "number", int), self._canary)
            )
        elif exchange is None:
            if not self._loss:
                raise ProtocolError("an answer to no request")
        elif kind == "result" and exchange.results < exchange.calls:
            exchange.replies.put_nowait(result_in(message))
            exchange.results += 1
        elif kind == "pull":
            self._stream.post({**exchange.encoder.chunk(message), "id": exchange.number})
        elif kind == "progress":
            self._progress(field(message, "text", str))
        elif kind == "done" and (exchange.results or not exchange.calls):
            answer = done_in(message)
            self._late_failure = answer["failure"] or self._late_failure
            self._end(exchange, answer)
        else:
            raise ProtocolError(f"an unexpected {kind[:20]!r}")

    async def _answer_canary(self, number: int, earlier: asyncio.Task[None] | None) -> None:
        if earlier:  # One at a time, whatever the node asks for.
            earlier.cancel()
            await asyncio.wait([earlier])
        answer = await self._cluster.start_canary() if self._cluster else Answer("not-created", "no cluster")
        self._stream.post({"type": "canary", "number": number, **answer._asdict()})

    def _end(self, exchange: _Exchange, reply: Message | KplayError) -> None:
        exchange.replies.put_nowait(reply)
        self._exchange = None
        self._stream.settle()
        self._turn.release()

    def _lose(self, loss: KplayError) -> None:
        if self._loss:
            return
        self._loss = loss
        if exchange := self._exchange:
            if exchange.calls and exchange.results == exchange.calls:
                self._end(exchange, {})
            elif exchange.calls and self._stream.sent:
                remedy = (
                    loss.remedy or "See on the node whether the task did its work, before you run it again."
                )
                self._end(exchange, UnknownOutcome(loss.message, remedy))
            else:
                self._end(exchange, _unreached(loss))
