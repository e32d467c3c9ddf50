"""The node's half of `fetch`: a file's checksums, or one piece of it."""

import os
from binascii import b2a_base64

from runner.agent.context import Context
from runner.agent.host.files.content import OnDisk
from runner.agent.host.files.operations import require_file
from runner.agent.result import Result
from runner.agent.spec import HostPath, Parameters, param

PIECE = 2 * 1024 * 1024


class Params(Parameters):
    src: HostPath = param("The file.")
    offset: int | None = param("Where the piece starts. Without it, the file is described.", None)


def run(params: Params, context: Context) -> Result:
    require_file(params.src)
    if params.offset is None:
        file = OnDisk(params.src)
        return Result(path=os.path.abspath(params.src), checksum=file.sha1, size=file.size)
    with open(params.src, "rb") as source:
        source.seek(params.offset)
        return Result(data=b2a_base64(source.read(PIECE), newline=False).decode())
