"""Run a command line or a script in the node's shell.

Check mode can predict it only by `creates` or `removes`, and skips it otherwise.
"""

from runner.agent.context import Context
from runner.agent.host.command_params import COMMAND_RETURNS, CommandParameters, execute, satisfied_guard
from runner.agent.host.platform import PLATFORM, SHELL
from runner.agent.result import Failure, Result
from runner.agent.spec import HostPath, param
from runner.agent.traits import Traits

TRAITS = Traits(runs_command=True, runs_shell=True, takes_command_line=True, may_change_anything=True)

EXAMPLE = """
- name: Count the iSCSI sessions
  shell: iscsiadm -m session | wc -l
  register: sessions
  changed_when: false
"""
RETURNS = COMMAND_RETURNS


class Params(CommandParameters):
    cmd: str = param("What the shell runs.")
    executable: HostPath = param("The shell.", SHELL)


def run(params: Params, context: Context) -> Result:
    if not params.cmd.strip():
        raise Failure("the command is empty", "See whether the variable that it comes from is set.", rc=256)
    # A task that `creates` or `removes` passes over needs no shell.
    shell = SHELL if satisfied_guard(params) else PLATFORM.require_shell(params.executable)
    return execute([shell, "-c", params.cmd], params.cmd, params, context)
