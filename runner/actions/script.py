"""Copy a script from the playbook or role to the node, and run it there.

Check mode can predict it only by `creates` or `removes`, and skips it otherwise.
"""

import io
import shlex

from runner.actions.support.context import CallContext
from runner.agent.host.command_params import OUTPUT_RETURNS
from runner.agent.result import Failure
from runner.agent.spec import Parameters, param
from runner.agent.traits import Traits
from runner.model.calls import ModuleCall

TRAITS = Traits(takes_command_line=True, may_change_anything=True, source_files=("cmd",))
EXAMPLE = """
- name: Partition the data disk
  script: partition.sh /dev/sdb
  args:
    creates: /dev/sdb1
"""
RETURNS = OUTPUT_RETURNS


class Params(Parameters):
    free_form = "cmd"

    cmd: str = param("The script, looked for in `files/`, then its arguments as the node's shell reads them.")
    executable: str | None = param("The interpreter, in place of the script's `#!` line.", None)
    chdir: str | None = param("The folder on the node to run in.", None)
    creates: str | None = param("Skip the task if this path exists on the node.", None)
    removes: str | None = param("Skip the task unless this path exists on the node.", None)
    decrypt: bool = param("Decrypt the script if it is a vault file.", True)


def prepare(params: Params, context: CallContext) -> ModuleCall:
    name, arguments = _split(params.cmd)
    path = context.find("files", name)
    if not path.is_file():
        raise Failure(f"{path} is not a file", "Name the script itself.")
    content = context.files.read_bytes(path) if params.decrypt and context.files.is_vault(path) else path
    options = {key: value for key, value in params.given.items() if key not in ("cmd", "decrypt")}
    return context.call_for(
        "_script", {"name": path.name, "arguments": arguments, **options}, {"script": content}
    )


def _split(line: str) -> tuple[str, str]:
    """The first word, and the rest as it was written."""
    stream = io.StringIO(line)
    words = shlex.shlex(stream, posix=True)
    words.whitespace_split, words.commenters = True, ""
    try:
        name = words.get_token()
    except ValueError as error:
        raise Failure(f"cannot read the script's name: {error}", "Balance its quotes.") from None
    if not name:
        raise Failure("no script given")
    # A folded or literal YAML block may put the arguments on lines of their own.
    return name, " ".join(stream.read().replace("\\\n", "").split("\n"))
