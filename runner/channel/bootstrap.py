"""How an agent starts: the two commands that a pod runs, and the code that then arrives over the stream.

The commands are in plain sight (a Job's spec, an exec's URL), and the image compiles whatever they
import at each start, so they hold nothing of the run and stay tiny.
"""

import os
import zlib
from functools import cache
from glob import glob
from pathlib import Path

import runner.agent
from runner.agent.protocol.frames import encode_code

# /dev is private to a container, and writable even where its root file system is not.
_SOCKET = "os.environ.get('KPLAY_SOCKET', '/dev/kplay.sock')"

# Waits for one whole code frame. A new connection displaces the last, which may have been cut unnoticed.
_AGENT = f"""\
import sys
if sys.version_info < (3, 11): sys.exit('kplay needs Python 3.11 or later in its image')
import _socket, os, select, time, zlib
door = _socket.socket(_socket.AF_UNIX)
door.bind({_SOCKET})
door.listen(8)
limit = time.monotonic() + float(os.environ.get('KPLAY_PATIENCE', 100))
peer, data, size = [], b'', 5
while len(data) < size:
    ready = select.select([door] + peer, [], [], max(0, limit - time.monotonic()))[0]
    if not ready: sys.exit('kplay: no run connected to this agent')
    if door in ready:
        for old in peer: old.close()
        peer, data, size = [_socket.socket(fileno=door._accept()[0])], b'', 5
        continue
    try: more = peer[0].recv(size - len(data))
    except OSError: more = b''
    if not more: peer.pop().close()
    data += more
    if len(data) == 5: size += int.from_bytes(data[1:], 'big')
parts = zlib.decompress(data[5:]).decode().split(chr(0))
sources, loader = dict(zip(parts[::2], parts[1::2])), {{}}
exec(sources['runner/agent/server/loader.py'], loader)
loader['start'](sources, door.detach(), peer[0].detach())
"""

_RELAY = f"""\
import _socket, os, select, sys, time
agent = _socket.socket(_socket.AF_UNIX)
for _ in range(1000):
    if not agent.connect_ex({_SOCKET}): break
    time.sleep(0.01)
else: sys.exit('kplay: the agent does not listen')
route = {{0: agent.fileno(), agent.fileno(): 1}}
while True:
    for source in select.select(list(route), [], [])[0]:
        data = os.read(source, 1 << 18)
        if not data: os._exit(0)
        while data: data = data[os.write(route[source], data):]
"""

_PYTHON = ["python3", "-I", "-S", "-B", "-X", "utf8", "-c"]

AGENT_COMMAND: list[str] = [*_PYTHON, _AGENT]
RELAY_COMMAND: list[str] = [*_PYTHON, _RELAY]


def sources() -> dict[str, str]:
    folder = os.path.dirname(runner.agent.__file__)
    return {
        f"runner/agent/{name}": Path(f"{folder}/{name}").read_bytes().decode()
        for name in sorted(glob("**/*.py", root_dir=folder, recursive=True))
    }


@cache
def code_frame() -> bytes:
    parts = (part for path_and_source in sources().items() for part in path_and_source)
    return encode_code(zlib.compress("\0".join(parts).encode()))
