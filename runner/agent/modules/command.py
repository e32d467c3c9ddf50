"""Run a program, without a shell.

Check mode can predict it only by `creates` or `removes`, and skips it otherwise.
"""

import os
import shlex

from runner.agent.context import Context
from runner.agent.host.command_params import COMMAND_RETURNS, CommandParameters, execute
from runner.agent.result import Failure, Result
from runner.agent.spec import exclusive, one_of, param
from runner.agent.traits import Traits

TRAITS = Traits(runs_command=True, takes_command_line=True, may_change_anything=True)

EXAMPLE = """
- name: Make the host key once
  command: ssh-keygen -A
  args:
    creates: /etc/ssh/ssh_host_ed25519_key
"""
RETURNS = COMMAND_RETURNS


class Params(CommandParameters):
    cmd: str | None = param("The command line. It is split into words as a shell would split it.", None)
    argv: list[str] | None = param("The program and its arguments, as a list.", None)
    expand_argument_vars: bool = param("Expand `$VAR` and `~` in each argument.", True)
    executable: str | None = param("Gives a warning and has no effect, as in Ansible. Use `shell`.", None)

    rules = (one_of("cmd", "argv"), exclusive("cmd", "argv"))


def run(params: Params, context: Context) -> Result:
    if params.executable:
        context.warn("`command` runs no shell, so `executable` has no effect; use `shell`")
    try:
        words = params.argv or shlex.split(params.cmd or "")
    except ValueError as error:
        raise Failure(f"cannot split the command: {error}", "Balance its quotes, or use `argv`.") from None
    if not words:
        raise Failure("the command is empty", "See whether the variable that it comes from is set.", rc=256)
    argv = (
        [os.path.expanduser(os.path.expandvars(word)) for word in words]
        if params.expand_argument_vars
        else words
    )
    return execute(argv, words, params, context)
