"""The stdin and stdout of a program in a pod, over `pods/exec`."""

import asyncio
import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Self

import aiohttp

from runner.kube import names
from runner.kube.client.cluster import Cluster, core_path

PROTOCOLS = ("v5.channel.k8s.io", "v4.channel.k8s.io")
STDIN, STDOUT, STDERR, STATUS = range(4)  # Each message starts with its channel.
MESSAGE_BYTES = 256 * 1024
KEPT_STDERR_BYTES = 1000
CLOSE_SECONDS = 1


class ExecStream:
    def __init__(self, socket: aiohttp.ClientWebSocketResponse) -> None:
        self.heard = False
        self.complaint = ""  # What the cluster said as it ended the stream.
        self._socket = socket
        self._stderr = b""

    @classmethod
    async def open(cls, cluster: Cluster, namespace: str, pod: str, command: Sequence[str]) -> Self:
        path = f"{core_path(namespace, 'pods')}/{pod}/exec"
        channels = dict.fromkeys(("stdin", "stdout", "stderr"), "true")
        query = {"container": names.CONTAINER, "command": command, **channels}
        return cls(await cluster.api.socket(path, query, PROTOCOLS))

    async def send(self, data: bytes) -> None:
        try:
            for start in range(0, len(data), MESSAGE_BYTES):
                await self._socket.send_bytes(bytes([STDIN]) + data[start : start + MESSAGE_BYTES])
        except (aiohttp.ClientError, OSError) as error:
            raise ConnectionError(self.complaint or "the stream was cut") from error

    async def receive(self) -> bytes:
        while (message := await self._socket.receive()).type is aiohttp.WSMsgType.BINARY:
            if len(message.data) < 2:
                continue
            channel, payload = message.data[0], bytes(message.data[1:])
            if channel == STDOUT:
                self.heard = True
                return payload
            if channel == STDERR:
                self._stderr = (self._stderr + payload)[-KEPT_STDERR_BYTES:]
            elif channel == STATUS:
                self.complaint = self._stderr.decode(errors="replace").strip() or _message(payload)
                break
        raise ConnectionError(self.complaint or "the stream was cut")

    async def close(self) -> None:
        # A dead peer never takes the closing handshake. Cancelling it drops the connection.
        with suppress(aiohttp.ClientError, OSError):
            async with asyncio.timeout(CLOSE_SECONDS):
                await self._socket.close()


def _message(status: bytes) -> str:
    try:
        return str(json.loads(status).get("message", ""))
    except ValueError:
        return status.decode(errors="replace")
