"""A TCP proxy on loopback that delays every byte, and counts round trips without reading any."""

import asyncio
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass


@dataclass
class Tally:
    """One connection. What the client sends belongs to the round trip after the last that was answered."""

    preamble: int  # How many of the client's bytes are still to pass before the count starts.
    started: int = 0
    asked: int = 0
    arrived: int = 0
    answered: int = 0

    def client_sends(self, size):
        if self.preamble > 0:
            self.preamble -= size
            self.started = self.answered + 1
        self.asked = self.answered + 1
        return self.asked

    def server_sends(self, _size):
        return self.arrived

    def server_gets(self, trip):
        self.arrived = trip

    def client_gets(self, trip):
        self.answered = trip


class DelayingProxy:
    def __init__(self, host, port, round_trip, preamble):
        self.port = None
        self._upstream = host, port
        self._one_way = round_trip / 2
        self._preamble = preamble
        self._tallies = []

    def take_round_trips(self):
        """For each connection since the last call that got past its preamble.

        The client's last words are its hang-up, whose answer it does not wait for.
        """
        tallies, self._tallies = self._tallies, []
        return [tally.asked - 1 - tally.started for tally in tallies if tally.preamble <= 0]

    @contextmanager
    def running(self):
        listening, stopping = threading.Event(), threading.Event()

        async def serve():
            async with await asyncio.start_server(self._connect, "127.0.0.1", 0) as server:
                self.port = server.sockets[0].getsockname()[1]
                listening.set()
                await asyncio.to_thread(stopping.wait)

        thread = threading.Thread(target=asyncio.run, args=[serve()])
        thread.start()
        try:
            listening.wait(10)
            yield self
        finally:
            stopping.set()
            thread.join()

    async def _connect(self, from_client, to_client):
        tally = Tally(self._preamble)
        self._tallies.append(tally)
        with suppress(asyncio.CancelledError):
            await asyncio.sleep(2 * self._one_way)  # TCP's own handshake.
            from_server, to_server = await asyncio.open_connection(*self._upstream)
            await asyncio.gather(
                self._carry(from_client, to_server, tally.client_sends, tally.server_gets),
                self._carry(from_server, to_client, tally.server_sends, tally.client_gets),
            )

    async def _carry(self, source, sink, depart, arrive):
        loop, on_the_way = asyncio.get_running_loop(), asyncio.Queue()

        async def deliver():
            while piece := await on_the_way.get():
                due, trip, data = piece
                await asyncio.sleep(due - loop.time())
                arrive(trip)
                if not sink.is_closing():
                    sink.write(data)
            sink.close()

        delivering = asyncio.create_task(deliver())
        with suppress(OSError):
            while data := await source.read(1 << 18):
                on_the_way.put_nowait((loop.time() + self._one_way, depart(len(data)), data))
        on_the_way.put_nowait(None)
        await delivering
