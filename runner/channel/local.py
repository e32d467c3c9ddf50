"""The same agent as a process on this machine, for `localhost`."""

import asyncio
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from runner.agent.protocol.timing import Timing
from runner.agent.result import Result
from runner.channel.bootstrap import AGENT_COMMAND
from runner.channel.session import open_session
from runner.model.calls import Connection, RunIdentity
from runner.model.errors import Unreachable
from runner.model.hosts import Host

# Only the death of kplay closes a local stream, and kplay may be suspended for as long as its user likes.
_TIMING = Timing(rejoin=0, patience=7 * 24 * 3600, silence=7 * 24 * 3600)


class LocalTransport:
    """With a `state_dir`, the agent keeps there all that it would keep on a node, the hold included."""

    def __init__(
        self,
        run: RunIdentity,
        state_dir: Path | None = None,
        progress: Callable[[str, str], None] = lambda host, text: None,
    ) -> None:
        self._run = run
        self._progress = progress
        self._state_dir = state_dir

    async def keep(self, host: Host) -> None:
        """No autoscaler removes this machine."""

    async def rollback_of_lost_agent(self, host: Host) -> Result | None:
        """This machine has no guard."""
        return None

    async def open(self, host: Host, segment: str, together: bool = False) -> Connection:
        try:
            endpoint = LocalAgent()
        except OSError as error:
            raise Unreachable(f"cannot start the local agent: {error}") from None
        session = await open_session(
            endpoint,
            self._run,
            on_host=False,
            progress=partial(self._progress, host.name),
            timing=_TIMING,
            state_dir=self._state_dir,
        )
        endpoint.remove_socket()  # Now, in case kplay is killed.
        return session


class SocketStream:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer

    async def send(self, data: bytes) -> None:
        self._writer.write(data)
        await self._writer.drain()

    async def receive(self) -> bytes:
        if data := await self._reader.read(256 * 1024):
            return data
        raise ConnectionError("the agent closed the stream")

    async def close(self) -> None:
        self._writer.transport.abort()


class LocalAgent:
    def __init__(self) -> None:
        self.identity = os.urandom(8).hex()
        # Not under TMPDIR, which may be longer than a socket's path can be.
        self._folder = Path(tempfile.mkdtemp(prefix="kplay-", dir="/tmp"))
        self.socket = self._folder / "socket"
        self._log = tempfile.TemporaryFile()  # noqa: SIM115  `release` closes it.
        self.process = subprocess.Popen(
            [sys.executable, *AGENT_COMMAND[1:]],
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=self._log,
            env={
                **os.environ,
                "KPLAY_SOCKET": str(self.socket),
                "KPLAY_POD_UID": self.identity,
                "KPLAY_BYTECODE": os.path.expanduser("~/.cache/kplay/bytecode"),
            },
            start_new_session=True,  # Ctrl-C is for kplay, which lets the running task finish.
        )

    def log(self) -> str:
        fd = self._log.fileno()
        return os.pread(fd, os.fstat(fd).st_size, 0).decode(errors="replace")

    def remove_socket(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    async def dial(self) -> SocketStream:
        while True:
            with suppress(FileNotFoundError):
                return SocketStream(*await asyncio.open_unix_connection(self.socket))
            await asyncio.sleep(0.003)

    async def _exit(self, poll: float) -> None:
        while self.process.poll() is None:  # noqa: ASYNC110  A thread would keep the loop from closing.
            await asyncio.sleep(poll)

    async def gone(self) -> str:
        await self._exit(0.1)
        last_line = self.log().strip().rpartition("\n")[2]
        status = self.process.returncode
        return (
            f"the local agent was killed by signal {-status}"
            if status < 0
            else f"the local agent ended: {last_line}"
        )

    async def release(self) -> None:
        self.process.kill()  # The worker sees that, and ends once its task has.
        await self._exit(0.001)
        self.remove_socket()
        self._log.close()
