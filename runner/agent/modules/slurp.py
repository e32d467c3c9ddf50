"""Return a file's content, in base64."""

from binascii import b2a_base64

from runner.agent.context import Context
from runner.agent.host.files.content import OnDisk
from runner.agent.host.files.operations import require_file
from runner.agent.result import Failure, Result
from runner.agent.spec import HostPath, Parameters, param

EXAMPLE = """
- name: Read the machine's id
  slurp:
    src: /etc/machine-id
  register: machine_id
"""
RETURNS = {"content": "The content; `b64decode` opens it.", "encoding": "`base64`.", "source": "The path."}
LARGEST = 32 * 1024 * 1024


class Params(Parameters):
    src: HostPath = param("The file to read.", aliases=("path",))


def run(params: Params, context: Context) -> Result:
    require_file(params.src)
    data = bytearray()
    for chunk in OnDisk(params.src).chunks():  # /proc/sys refuses a read as large as the limit.
        data += chunk
        if len(data) > LARGEST:
            raise Failure(
                f"{params.src} is over the limit of {LARGEST >> 20} MiB", "Use `fetch` for large files."
            )
    return Result(content=b2a_base64(data, newline=False).decode(), encoding="base64", source=params.src)
