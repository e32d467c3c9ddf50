"""The container's main process. It serves the socket and keeps results, and never waits on a task."""

import os
import select
import sys
from _socket import socket
from collections import deque
from contextlib import suppress
from time import monotonic

from runner.agent.guard import units
from runner.agent.process import forks, interrupts
from runner.agent.process.pipes import Pipe, pair
from runner.agent.protocol.frames import VERSION, Message, ProtocolError, encode
from runner.agent.protocol.timing import Timing
from runner.agent.server import audit, worker

_REQUESTS = ("open", "hold", "release", "failure", "run", "pending_handlers", "close")
_STRANGERS = 4  # Streams that have yet to say hello.


class Supervisor:
    def __init__(self, door: int, stream: int) -> None:
        self._door = socket(fileno=door)
        self._strangers = [Pipe(stream)]
        self._stream: Pipe | None = None
        self._worker: Pipe | None = None
        self._worker_pid = 0
        self._hello: Message = {}
        self._timing = Timing()
        self._heard_at = monotonic()
        self._exit_at = self._heard_at + self._timing.patience
        self._tick_at = 0.0
        self._owes_answer = False  # The controller has spoken since we did.
        self._unacknowledged: deque[tuple[int, bytes]] = deque()
        self._sequence = 0
        self._request = 0  # The id of the last request that went to the worker.
        self._busy = False
        self._titles: deque[str] = deque()  # Those of its calls that have no result yet.
        self._vital = units.VitalUnits()
        self._units: dict[str, str] = {}

    def serve(self) -> None:
        interrupts.exit_on_termination()
        os.set_blocking(1, False)  # Nobody reads the log while the runtime is down.
        try:
            while monotonic() < self._exit_at:
                self._turn()
            sys.exit("kplay: the run that started this agent is gone")
        finally:
            if self._titles:
                audit.log(self._hello["run"], self._titles[0], "unknown")

    def _turn(self) -> None:
        pipes = [pipe for pipe in (self._worker, self._stream, *self._strangers) if pipe]
        for pipe in pipes:
            if pipe.unsent:
                pipe.write_some()
        wait = max(0, min(self._tick_at, self._exit_at) - monotonic())
        readers = [self._door.fileno(), *(pipe.fd for pipe in pipes)]
        readable = select.select(readers, [pipe.fd for pipe in pipes if pipe.unsent], [], wait)[0]
        for pipe in pipes:
            if pipe.fd in readable and not pipe.ended:
                (self._read_worker if pipe is self._worker else self._read_stream)(pipe)
        if self._door.fileno() in readable:
            self._admit()
        if monotonic() >= self._tick_at:
            self._tick()

    def _tick(self) -> None:
        self._tick_at = monotonic() + self._timing.heartbeat
        is_due = self._busy or self._owes_answer or not self._timing.idle_pause
        if is_due and self._stream and not self._stream.unsent:
            self._stream.queue({"type": "ping"})
            self._owes_answer = False
        if self._busy and self._hello["on_host"]:
            # While a task keeps the kubelet or the runtime down, silence says nothing about the controller.
            running = self._vital.running(units.FROM_CONTAINER)
            if running != self._units:
                excused_until = min(monotonic(), self._heard_at + self._timing.reach_pipeline)
                self._exit_at = excused_until + self._timing.patience
            self._units |= running

    def _admit(self) -> None:
        self._strangers.append(Pipe(self._door._accept()[0]))  # type: ignore[attr-defined]
        if len(self._strangers) > _STRANGERS:
            self._drop(self._strangers[0])

    def _drop(self, stream: Pipe) -> None:
        os.close(stream.fd)
        stream.ended = True
        if stream is self._stream:
            self._stream = None
        else:
            self._strangers.remove(stream)

    def _read_stream(self, stream: Pipe) -> None:
        try:
            stream.read_some()
        except ProtocolError:
            stream.ended = True
        if stream is not self._stream and stream.inbox and not self._greet(stream):
            return
        if stream is self._stream:
            self._heard_at, self._owes_answer = monotonic(), True
            self._exit_at = self._heard_at + (self._timing.rejoin if stream.ended else self._timing.patience)
            while stream.inbox:
                self._obey(stream.inbox.popleft())
            if stream.ended:
                self._tell_worker({"type": "cut"})
        if stream.ended:
            self._drop(stream)

    def _greet(self, stream: Pipe) -> bool:
        hello = stream.inbox[0]
        if hello["type"] == "trial":
            self._tell_worker(hello)
            stream.send({"type": "welcome", "version": VERSION})
            self._drop(stream)
            return False
        if objection := self._objection(hello):
            stream.send({"type": "refused", "reason": objection})
            self._drop(stream)
            return False
        if self._stream:
            self._drop(self._stream)
        self._strangers.remove(stream)
        self._stream = stream
        stream.queue({"type": "welcome", "version": VERSION})
        stream.unsent += b"".join(frame for number, frame in self._unacknowledged if number > hello["ack"])
        if not self._hello:
            self._hello, self._timing, self._tick_at = hello, Timing(**hello["timing"]), 0
            self._start_worker(stream)
        return True

    def _objection(self, hello: Message) -> str | None:
        if hello["type"] != "hello" or hello.get("version") != VERSION:
            return f"it speaks version {VERSION} of the protocol"
        if hello.get("pod") != os.environ.get("KPLAY_POD_UID"):
            return "it runs in another pod than the one that this run started"
        if self._hello and hello.get("session") != self._hello["session"]:
            return "it serves another session"
        return None

    def _start_worker(self, stream: Pipe) -> None:
        ours, theirs = pair()
        forks.keep_private(ours, self._door.fileno(), stream.fd, *(each.fd for each in self._strangers))
        self._worker_pid = forks.fork(lambda: worker.main(Pipe(theirs), self._hello))
        os.close(theirs)
        self._worker = Pipe(ours)

    def _tell_worker(self, message: Message) -> None:
        if self._worker:
            self._worker.queue(message)

    def _tell_heard(self) -> None:
        """An idle controller counts as heard until the end of its pause."""
        pause = 0 if self._busy else self._timing.idle_pause
        self._tell_worker({"type": "heard", "at": self._heard_at + pause})

    def _obey(self, message: Message) -> None:
        while self._unacknowledged and self._unacknowledged[0][0] <= message.get("ack", 0):
            self._unacknowledged.popleft()
        kind = message["type"]
        if kind == "bye":
            sys.exit(0)
        elif kind in ("hello", "ping"):
            self._tell_heard()
        elif kind in _REQUESTS:
            if message["id"] > self._request:  # Or it was sent again, and its answers are kept.
                self._begin(message)
        elif kind == "canary" or (self._busy and message["id"] == self._request):
            self._tell_worker(message)

    def _begin(self, request: Message) -> None:
        self._request, self._busy = request["id"], True
        self._titles = deque(request.get("titles", ()))
        if self._hello["on_host"]:
            self._units = self._vital.running(units.FROM_CONTAINER)
        self._tell_heard()
        self._tell_worker(request)

    def _read_worker(self, pipe: Pipe) -> None:
        pipe.read_some()
        while pipe.inbox:
            message = pipe.inbox.popleft()
            if message["type"] == "result":
                audit.log(self._hello["run"], self._titles.popleft(), message.pop("outcome"))
            elif message["type"] == "done":
                self._busy = False
                self._titles.clear()
                if self._stream and self._timing.idle_pause:
                    self._tell_heard()
                if "units" in message:
                    self._vital = units.VitalUnits(message["units"])
            self._post(message)
        if pipe.ended:
            self._worker, self._busy = None, False
            with suppress(ChildProcessError):
                ending = forks.ending(os.waitpid(self._worker_pid, 0)[1])
                self._post({"type": "lost", "reason": f"the agent's worker {ending}"})

    def _post(self, message: Message) -> None:
        self._sequence += 1
        frame = encode({**message, "seq": self._sequence})
        self._unacknowledged.append((self._sequence, frame))
        if self._stream:
            self._stream.unsent += frame
            self._owes_answer = False
