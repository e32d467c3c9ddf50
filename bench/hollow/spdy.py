"""As much of SPDY/3.1 as the API server uses for an exec, on its way to a kubelet."""

import struct
import zlib

HEADER = struct.Struct(">II")  # The frame's kind or its stream; a byte of flags, and three of length.
CONTROL = 0x8003_0000
SYN_STREAM, SYN_REPLY, PING, GOAWAY = (CONTROL | kind for kind in (1, 2, 6, 7))
FIN = 1 << 24
# The API server opens its streams in this order, which spares us their compressed headers.
ERROR, STDIN, STDOUT, STDERR = 1, 3, 5, 7
UPGRADE = (
    b"HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: SPDY/3.1\r\n"
    b"X-Stream-Protocol-Version: v4.channel.k8s.io\r\n\r\n"
)
SUCCESS = b'{"status":"Success"}'


async def accept(reader, writer):
    """Upgrade an HTTP request, and return its path."""
    request = await reader.readuntil(b"\r\n\r\n")
    writer.write(UPGRADE)
    return request.split()[1].decode().partition("?")[0]


async def converse(reader, writer, start_program):
    """Join the streams to a program, which is given a function to write with, and is fed its input."""

    def send(kind, payload, flags=0):
        writer.write(HEADER.pack(kind, flags | len(payload)) + payload)

    program, deflate = start_program(lambda data: send(STDOUT, data)), zlib.compressobj(memLevel=1)
    while not program.ended:
        kind, size = HEADER.unpack(await reader.readexactly(HEADER.size))
        payload = await reader.readexactly(size % FIN)
        if kind == SYN_STREAM:
            no_headers = deflate.compress(bytes(4)) + deflate.flush(zlib.Z_SYNC_FLUSH)
            send(SYN_REPLY, payload[:4] + no_headers)
        elif kind == PING:
            send(PING, payload)
        elif kind == STDIN:
            program.feed(payload)
        elif kind == GOAWAY:
            return
    for stream, last_words in ((STDOUT, b""), (STDERR, b""), (ERROR, SUCCESS)):
        send(stream, last_words, FIN)
