"""Turns streams that may be cut at any time into one that loses nothing and repeats nothing."""

import asyncio
import os
import random
from collections.abc import Callable, Coroutine
from contextlib import suppress
from time import monotonic
from typing import Any

from runner.agent.protocol.frames import VERSION, Decoder, Message, ProtocolError, encode
from runner.agent.protocol.timing import Timing
from runner.channel.bootstrap import code_frame
from runner.channel.messages import field
from runner.model.calls import AgentEndpoint, Stream
from runner.model.errors import KplayError

_SLICE = 256 * 1024
_FIRST_SLICE = 16 * 1024  # For the agent's code. Each TLS connection keeps a buffer of its largest write.
_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 2.0
_SLOW_START = 3  # A swamped node is slow to start a relay, and dialling again would only add to its load.
_TRIAL_PAUSE = 1
_LAST_WORDS = 0.2  # Seconds for what the agent sent just before its end.


def _start(duty: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
    """Not `create_task`, whose greenlet a stream's five duties would pay for, though they render nothing."""
    return asyncio.Task(duty)


class ReliableStream:
    """The agent numbers what it sends and keeps it until we acknowledge it. We repeat what we post."""

    def __init__(
        self,
        endpoint: AgentEndpoint,
        hello: Message,
        timing: Timing,
        deliver: Callable[[Message], None],
        lose: Callable[[KplayError], None],
    ) -> None:
        self.received = 0  # The number of the agent's last message.
        self.sent = False  # A posted frame has left, so the agent may have it.
        self.reach = timing.reach_idle  # How long to go on trying once a posted frame has left.
        self._endpoint = endpoint
        self._hello = {"type": "hello", "version": VERSION, "session": os.urandom(16).hex(), **hello}
        self._timing = timing
        self._deliver = deliver
        self._lose = lose
        self._posted: dict[str, bytes] = {}
        self._outbox: asyncio.Queue[bytes] | None = None  # Of the stream in use.
        self._known = False  # The agent has answered once, so it has its code.
        self._welcomed = False
        self._quiet_beats = 0  # Since the agent was last heard.
        self._idle_beats = 0  # Since our last ping, or the end of a request.
        self._tasks = [_start(self._keep_up()), _start(self._await_end())]

    def post(self, message: Message) -> None:
        """Send a message now and on each new stream, until `forget_posted` or another of its type."""
        self._posted[message["type"]] = frame = encode(message)
        if self._outbox:
            self._outbox.put_nowait(frame)

    def forget_posted(self) -> None:
        self._posted.clear()
        self.sent = False
        self._idle_beats = 0

    async def open_trial(self, number: int) -> None:
        """Show the agent that a new stream still gets through, beside the one in use. Its silence says no."""
        with suppress(TimeoutError, KplayError):
            async with asyncio.timeout(self._timing.trial):
                while True:
                    if await self._try_stream(encode({"type": "trial", "number": number})):
                        return
                    await asyncio.sleep(_TRIAL_PAUSE)

    async def _try_stream(self, frame: bytes) -> bool:
        with suppress(OSError):
            stream = await self._endpoint.dial()
            try:
                await stream.send(frame)
                return bool(await stream.receive())
            finally:
                await stream.close()
        return False

    async def close(self) -> None:
        if outbox := self._outbox:
            outbox.put_nowait(encode({"type": "bye"}))
            with suppress(TimeoutError):
                await asyncio.wait_for(outbox.join(), 1)
        self.stop()
        await asyncio.wait(self._tasks)

    def stop(self) -> None:
        for task in self._tasks:
            if not task.cancelling():
                task.cancel()

    async def _await_end(self) -> None:
        reason = await self._endpoint.gone()
        if self._outbox:
            await asyncio.sleep(_LAST_WORDS)
        self._lose(KplayError(reason))

    async def _keep_up(self) -> None:
        try:
            await self._redial()
        except KplayError as error:
            self._lose(error)
        except ProtocolError as error:
            remedy = "Check that the image runs a plain Python 3, and that nothing else writes to its output."
            self._lose(KplayError(f"the agent broke the protocol: it sent {error}", remedy))
        except Exception as error:  # Or every caller would wait for ever.
            self._lose(KplayError(f"the channel to the agent failed: {error!r}"))

    async def _redial(self) -> None:
        pause, lost_at = _FIRST_PAUSE, monotonic()
        while True:
            self._welcomed = False
            try:
                await self._converse()
            except OSError as error:
                cause = str(error) or "no answer"
            if self._welcomed:
                pause, lost_at = _FIRST_PAUSE, monotonic()
            limit = self.reach if self.sent else self._timing.reach_idle
            if monotonic() - lost_at > limit:
                raise KplayError(
                    f"the agent could not be reached for {limit:g} s: {cause}",
                    "Check that the node is up, its kubelet and runtime run, and its disks have room.",
                )
            await asyncio.sleep(pause * random.uniform(0.5, 1.5))
            pause = min(pause * 1.5, _LONGEST_PAUSE)

    async def _converse(self) -> None:
        """Use one stream until it fails, which raises."""
        async with asyncio.timeout(self._timing.silence if self._known else self._timing.reach_idle):
            stream = await self._endpoint.dial()
        outbox: asyncio.Queue[bytes] = asyncio.Queue()
        hello = encode({**self._hello, "ack": self.received})
        outbox.put_nowait(hello if self._known else code_frame() + hello)
        if not self._known:  # The first request changes nothing, so it need not wait for the welcome.
            self._resume(outbox)
        self._quiet_beats = 0
        duties = self._read(stream, outbox), self._write(stream, outbox), self._beat(outbox)
        tasks = [_start(duty) for duty in duties]
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            next(task for task in tasks if task.done()).result()
        finally:
            self._outbox = None
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            with suppress(OSError):
                await asyncio.wait_for(stream.close(), 2)

    def _resume(self, outbox: asyncio.Queue[bytes]) -> None:
        self._outbox = outbox
        for frame in self._posted.values():
            outbox.put_nowait(frame)

    async def _write(self, stream: Stream, outbox: asyncio.Queue[bytes]) -> None:
        while True:
            frame = await outbox.get()
            self.sent = self.sent or any(frame is posted for posted in self._posted.values())
            size = _SLICE if self._known else _FIRST_SLICE
            for start in range(0, len(frame), size):
                await stream.send(frame[start : start + size])
            outbox.task_done()

    async def _beat(self, outbox: asyncio.Queue[bytes]) -> None:
        """Counts beats, not seconds, so that a stall of our own is not held against the stream."""
        timing = self._timing
        while self._quiet_beats * timing.heartbeat < timing.silence * (1 if self._welcomed else _SLOW_START):
            await asyncio.sleep(timing.heartbeat)
            self._idle_beats += 1
            is_idle = self._welcomed and not (self._posted or self._quiet_beats)
            if not is_idle or self._idle_beats * timing.heartbeat > timing.idle_pause:
                self._idle_beats = 0
                self._quiet_beats += 1
                outbox.put_nowait(encode({"type": "ping", "ack": self.received}))
        raise ConnectionError("the stream went silent")

    async def _read(self, stream: Stream, outbox: asyncio.Queue[bytes]) -> None:
        decoder = Decoder()
        while data := await stream.receive():
            self._quiet_beats = 0
            for message in decoder.feed(data):
                self._take(message, outbox)
        raise ConnectionError("the stream was closed")

    def _take(self, message: Message, outbox: asyncio.Queue[bytes]) -> None:
        if message["type"] == "refused":
            raise KplayError(f"the agent refused the session: {field(message, 'reason', str)}")
        if not self._welcomed:
            if message["type"] != "welcome" or message.get("version") != VERSION:
                raise ProtocolError("no welcome in our version")
            self._known = self._welcomed = True
            if self._outbox is None:
                self._resume(outbox)
        elif message["type"] != "ping":
            if field(message, "seq", int) != self.received + 1:
                raise ProtocolError("a message out of order")
            self.received += 1
            self._deliver(message)
